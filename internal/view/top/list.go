package top

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/view"
	"github.com/st2/st2/messages/bus"
)

// column is as wide as its widest cell, within a share of the screen, and is left out if all are empty.
type column struct {
	title string
	// from is the narrowest terminal that shows it.
	from int
	cell func(*agent) (words string, pen pen)
}

func (m *model) columns() []column {
	return []column{
		{"AGENT", 0, func(a *agent) (string, pen) {
			if m.search != "" {
				return bus.OneLine(a.Label()), ""
			}
			// A deep limb gives way to the name.
			return ansi.TruncateLeft(a.limb, ansi.StringWidth(a.limb)-m.width/8, "") + bus.OneLine(a.Label()), ""
		}},
		{"STATE", 0, func(a *agent) (string, pen) { return view.Paint(a.State.Urgency(), string(a.State)), "" }},
		{"PRESENCE", 80, func(a *agent) (string, pen) { return string(a.Status), faint }},
		{"MAIL", 0, func(a *agent) (string, pen) {
			if a.Mail == nil || a.Inbox == 0 {
				return "", ""
			}
			return fmt.Sprintf("%4d", a.Inbox), ""
		}},
		{"BRANCH", 100, func(a *agent) (string, pen) { return m.branches.name(a), "" }},
		{"GIT", 0, func(a *agent) (string, pen) { return m.branches.distance(a), accent }},
	}
}

func (a *agent) flags() string {
	var flags []string
	if len(a.Faults) > 0 {
		flags = append(flags, "fault")
	}
	if a.LoadError != "" {
		flags = append(flags, "broken")
	}
	if len(a.tasksThat(drifted)) > 0 {
		flags = append(flags, "drifted")
	}
	return strings.Join(flags, " ")
}

// doing is what is wrong with the agent, its job and its step.
func (a *agent) doing() string {
	var job string
	if a.Job != nil {
		job = accent.on("#"+a.Job.ID.String()) + " " + bus.OneLine(a.Job.Title)
	}
	return joined(warning.on(a.flags()), job, cmp.Or(bus.OneLine(a.LoadError), view.Step(a.Agent)))
}

func joined(parts ...string) (line string) {
	for _, part := range parts {
		if line != "" && part != "" {
			line += faint.on(" · ")
		}
		line += part
	}
	return line
}

func (m *model) listHeight() int {
	const titlesDividerAndKeys = 3
	room := m.height - headerHeight - m.stripHeight() - titlesDividerAndKeys - 2*m.gap()
	return max(min(room*3/5, len(m.agents)), 1)
}

func (m *model) visible() []*agent { return m.rows[m.top:min(m.top+m.listHeight(), len(m.rows))] }

// list is the column titles, and a row for each agent in view.
func (m *model) list() []string {
	agents, gap := m.visible(), " "
	if m.width >= 80 {
		gap = "  "
	}
	titles, rows := "", make([]string, len(agents))
	for _, c := range m.columns() {
		cells, width := make([]string, len(agents)), 0
		for i, a := range agents {
			words, pen := c.cell(a)
			cells[i], width = pen.on(words), max(width, ansi.StringWidth(words))
		}
		if width == 0 || m.width < c.from {
			continue
		}
		width = max(min(width, max(m.width/3, 12)), len(c.title))
		titles += cell(c.title, width) + gap
		for i := range rows {
			rows[i] += cell(cells[i], width) + gap
		}
	}
	for i, a := range agents {
		if rows[i] += a.doing(); a == m.selected() {
			rows[i] = reverse.on(cell(ansi.Strip(rows[i]), m.width))
		}
	}
	return append([]string{faint.on(titles + "JOB · STEP")}, rows...)
}

// detail is the divider, the selected agent's troubles, and the end of its screen.
func (m *model) detail(height int) []string {
	a := m.selected()
	if a == nil {
		return nil
	}
	title := joined(bold.on(bus.OneLine(string(a.Address))), m.branches.name(a), bus.OneLine(a.Spec.Name),
		bus.OneLine(cmp.Or(a.Spec.Desired.Reason, a.Spec.Description)))
	if a.Host != nil && a.Remote {
		title = joined(title, fmt.Sprintf("host %s: %s", bus.OneLine(string(a.Spec.Host)), a.Host.Describe(time.Now())))
	}
	var notes []string
	for _, p := range m.troubles(a) {
		notes = append(notes, p.rows(m.width)...)
	}
	lines := append([]string{rule(title, "", m.width)}, notes[:min(len(notes), max(height/2, 0))]...)
	return append(lines, m.screenOf(a, m.width, height-len(lines))...)
}

func (m *model) troubles(a *agent) (t text) {
	for _, e := range a.Faults {
		t = append(t, paragraph{words: bus.OneLine(string(e.Kind) + ": " + m.fleet.Names.Text(e.Cause)), pen: urgent})
	}
	if a.DesiredState != spec.Running {
		return t
	}
	if note := a.Note(); note != "" && len(a.Tasks) == 0 {
		t = append(t, paragraph{words: bus.OneLine(note), pen: warning})
	}
	for _, task := range a.Tasks {
		if note := task.Note(); note != "" && task.Parked == nil {
			if len(a.Tasks) > 1 {
				note = task.Task + ": " + note
			}
			t = append(t, paragraph{words: bus.OneLine(note), pen: warning})
		}
	}
	return t
}

// screenOf is the bottom left of an agent's screen, where its latest output is.
func (m *model) screenOf(a *agent, width, height int) (lines []string) {
	rows := m.screens[a.ID]
	for _, row := range rows[max(len(rows)-max(height, 0), 0):] {
		lines = append(lines, ansi.Truncate(strings.ReplaceAll(row, "\t", "    "), width, ""))
	}
	return lines
}
