package top

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/view"
	"github.com/st2/st2/messages/bus"
)

const (
	keys = "⏎ attach  m message  u unpark  s suspend  r replace  / search  n next  q quit"
	// chrome counts the heading, the column titles, the divider and the last line.
	chrome = 4
	// The widths of the columns that do not grow.
	stateWidth, presenceWidth, mailWidth, flagsWidth = 11, 10, 4, 13
)

func (a *agent) flags() string {
	var flags []string
	if len(a.now.Faults) > 0 {
		flags = append(flags, "fault")
	}
	if a.now.LoadError != "" {
		flags = append(flags, "broken")
	}
	if len(a.tasksThat(drifted)) > 0 {
		flags = append(flags, "drifted")
	}
	return strings.Join(flags, " ")
}

// cell fits text to a width.
func cell(text string, width int) string {
	text = ansi.Truncate(text, width, "…")
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}

func (m *model) listHeight() int {
	room := m.height - chrome
	return max(min(room*3/5, len(m.agents)), 1)
}

func (m *model) View() tea.View {
	nameWidth := min(max(m.width/4, 12), 48)
	lines := []string{m.heading(), view.Paint(fleet.AtRest,
		cell("AGENT", nameWidth)+" "+cell("STATE", stateWidth)+cell("PRESENCE", presenceWidth)+"MAIL "+cell("", flagsWidth)+" STEP")}
	for i, a := range m.visible() {
		lines = append(lines, m.row(a, nameWidth, m.top+i == m.cursor))
	}
	lines = append(lines, make([]string, m.listHeight()-len(m.visible()))...)
	lines = append(lines, m.detail(max(m.height-1-len(lines), 1))...)
	var cursor *tea.Cursor
	switch {
	case m.question != nil:
		lines = append(lines, m.input.View())
		if cursor = m.input.Cursor(); cursor != nil {
			cursor.Y = len(lines) - 1
		}
	case m.notice != "":
		lines = append(lines, m.notice)
	default:
		lines = append(lines, view.Paint(fleet.AtRest, keys))
	}
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, m.width, "…")
	}
	return tea.View{Content: strings.Join(lines, "\n"), AltScreen: true, Cursor: cursor}
}

func (m *model) heading() string {
	f := m.fleet
	parts := []string{lipgloss.NewStyle().Bold(true).Render("st2 on " + string(m.scope.Host)), fmt.Sprintf("%d agents", len(m.agents))}
	if m.search != "" {
		parts[1] = fmt.Sprintf("%d of %d match %q", len(m.rows), len(m.agents), m.search)
	}
	if m.troubled > 0 {
		parts = append(parts, view.Paint(fleet.Doubtful, fmt.Sprintf("attention: %d", m.troubled)))
	}
	if len(f.Faults) > 0 {
		parts = append(parts, view.Paint(fleet.Urgent, fmt.Sprintf("open faults: %d", len(f.Faults))))
	}
	if f.Advice() != "" {
		parts = append(parts, view.Paint(fleet.Urgent, "no supervisor: run st2 up"))
	}
	if len(f.Errors) > 0 {
		parts = append(parts, view.Paint(fleet.Urgent, bus.OneLine(f.Errors[0])))
	}
	return strings.Join(parts, " · ")
}

func (m *model) row(a *agent, nameWidth int, selected bool) string {
	// A deep branch gives way to the name.
	branch := ansi.TruncateLeft(a.branch, ansi.StringWidth(a.branch)-nameWidth/2, "")
	if m.search != "" {
		branch = ""
	}
	var mail string
	if a.now.Mail != nil && a.now.Inbox > 0 {
		mail = fmt.Sprint(a.now.Inbox)
	}
	step := cmp.Or(bus.OneLine(a.now.LoadError), view.Step(a.now))
	first, middle := cell(branch+bus.OneLine(a.now.Label()), nameWidth)+" ", cell(string(a.now.Status), presenceWidth)+fmt.Sprintf("%*s ", mailWidth, mail)
	state, flags := cell(string(a.now.State), stateWidth), cell(a.flags(), flagsWidth)+" "
	if selected {
		return lipgloss.NewStyle().Reverse(true).Render(cell(first+state+middle+flags+step, m.width))
	}
	return first + view.Paint(a.now.State.Urgency(), state) + middle + view.Paint(fleet.Doubtful, flags) + step
}

// detail is the divider, the selected agent's troubles, and the end of its screen.
func (m *model) detail(height int) []string {
	a, title := m.selected(), ""
	var notes, screen []string
	if a != nil {
		title = " " + bus.OneLine(strings.Join([]string{string(a.Address), a.Name, cmp.Or(a.Desired.Reason, a.Description)}, " ")) + " "
		if a.now.Host != nil && a.now.Remote {
			title += fmt.Sprintf("· host %s: %s ", bus.OneLine(string(a.Host)), a.now.Host.Describe(time.Now()))
		}
		for _, e := range a.now.Faults {
			notes = append(notes, view.Paint(fleet.Urgent, bus.OneLine(string(e.Kind)+": "+m.fleet.Names.Text(e.Cause))))
		}
		if note := a.now.Note(); note != "" && len(a.tasks) == 0 && a.Desired.State == spec.Running {
			notes = append(notes, view.Paint(fleet.Doubtful, bus.OneLine(note)))
		}
		for _, t := range a.tasks {
			if note := t.Note(); note != "" && t.Parked == nil && a.Desired.State == spec.Running {
				notes = append(notes, view.Paint(fleet.Doubtful, bus.OneLine(t.Task+": "+note)))
			}
		}
		if m.preview.of == a.ID {
			screen = strings.Split(strings.TrimRight(m.preview.text, "\n"), "\n")
		}
	}
	lines := append([]string{view.Paint(fleet.AtRest, ansi.Truncate("──"+title+strings.Repeat("─", m.width), m.width, ""))}, notes[:min(len(notes), height/2)]...)
	for _, line := range screen[max(len(screen)-(height-len(lines)), 0):] {
		lines = append(lines, strings.ReplaceAll(line, "\t", "    "))
	}
	return append(lines, make([]string, height-len(lines))...)
}
