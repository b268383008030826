package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/messages/bus"
)

const (
	keys = "⏎ attach  m message  u unpark  s suspend  r replace  / search  n next  q quit"
	// chrome counts the heading, the column titles, the divider and the last line.
	chrome = 4
	// The widths of the columns that do not grow.
	stateWidth, presenceWidth, mailWidth, flagsWidth = 10, 12, 4, 13
)

// health is how much a state should catch the eye.
type health int

const (
	quiet health = iota
	good
	doubtful
	bad
)

func (h health) style() lipgloss.Style {
	s := lipgloss.NewStyle()
	return [...]lipgloss.Style{s.Faint(true), s.Foreground(lipgloss.Green), s.Foreground(lipgloss.Yellow), s.Foreground(lipgloss.Red).Bold(true)}[h]
}

// state is the worst that can be said of the agent's tasks.
func (a *agent) state() (string, health) {
	in := func(states ...fleet.RuntimeState) bool {
		return slices.ContainsFunc(a.tasks, func(t fleet.Task) bool { return slices.Contains(states, t.Runtime.State) })
	}
	switch {
	case in(fleet.Indeterminate):
		return "unknown", bad
	case a.Desired.State != spec.Running && in(fleet.Alive):
		return "stopping", doubtful
	case a.Desired.State != spec.Running:
		return string(a.Desired.State), quiet
	case a.life != nil && a.life.Silent:
		return "silent", bad
	case a.remote:
		return "remote", quiet
	case len(a.tasksThat(parked)) > 0:
		return "parked", bad
	case slices.ContainsFunc(a.tasks, func(t fleet.Task) bool { return t.Held != "" }):
		return "held", doubtful
	case !in(fleet.Alive):
		return "down", bad
	case slices.ContainsFunc(a.tasks, func(t fleet.Task) bool { return t.Stuck != nil }):
		return "stuck", bad
	case in(fleet.Exited, fleet.Vanished, fleet.Absent):
		return "partial", doubtful
	}
	return "running", good
}

func (a *agent) flags() string {
	var flags []string
	if len(a.faults) > 0 {
		flags = append(flags, "fault")
	}
	if len(a.tasksThat(drifted)) > 0 {
		flags = append(flags, "drifted")
	}
	return strings.Join(flags, " ")
}

func (a *agent) troubled() bool {
	_, h := a.state()
	return h >= doubtful || a.flags() != ""
}

// presence prefers what a driver has seen to what the agent says.
func presence(row fleet.Row) string {
	switch seen := row.ObservedState; {
	case seen == nil || seen.State == bus.HarnessEnded || seen.State == bus.HarnessUnknown || row.Status == bus.DND:
		return string(row.Status)
	case seen.Ask != bus.AskNone:
		return "needs you"
	default:
		return string(seen.State)
	}
}

// cell fits text to a width.
func cell(text string, width int) string {
	text = ansi.Truncate(text, width, "…")
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}

func (m *model) listHeight() int {
	room := m.height - chrome
	return max(min(room*3/5, len(m.fleet.agents)), 1)
}

func (m *model) View() tea.View {
	nameWidth := min(max(m.width/4, 12), 48)
	lines := []string{m.heading(), quiet.style().Render(
		cell("AGENT", nameWidth) + " " + cell("STATE", stateWidth) + cell("PRESENCE", presenceWidth) + "MAIL " + cell("", flagsWidth) + " STEP")}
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
		lines = append(lines, quiet.style().Render(keys))
	}
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, m.width, "…")
	}
	return tea.View{Content: strings.Join(lines, "\n"), AltScreen: true, Cursor: cursor}
}

func (m *model) heading() string {
	f := m.fleet
	parts := []string{lipgloss.NewStyle().Bold(true).Render("st2 on " + string(m.scope.Host)), fmt.Sprintf("%d agents", len(f.agents))}
	if m.search != "" {
		parts[1] = fmt.Sprintf("%d of %d match %q", len(m.rows), len(f.agents), m.search)
	}
	if f.troubled > 0 {
		parts = append(parts, doubtful.style().Render(fmt.Sprintf("attention: %d", f.troubled)))
	}
	if f.openFaults > 0 {
		parts = append(parts, bad.style().Render(fmt.Sprintf("open faults: %d", f.openFaults)))
	}
	if !f.supervised && !f.taken.IsZero() {
		parts = append(parts, bad.style().Render("no supervisor"))
	}
	if f.problem != "" {
		parts = append(parts, bad.style().Render(bus.OneLine(f.problem)))
	}
	return strings.Join(parts, " · ")
}

func (m *model) row(a *agent, nameWidth int, selected bool) string {
	name := string(a.Address)
	if a.remote {
		name = string(a.Host) + "." + name
	}
	// A deep branch gives way to the name.
	branch := ansi.TruncateLeft(a.branch, ansi.StringWidth(a.branch)-nameWidth/2, "")
	if m.search != "" {
		branch = ""
	}
	var seen, mail, step string
	if row, known := m.glance.states[a.ID]; known {
		if seen = presence(row); row.Mail != nil && row.Inbox > 0 {
			mail = fmt.Sprint(row.Inbox)
		}
		if act := row.Activity; act != nil {
			if step = bus.OneLine(*cmp.Or(act.Step, act.Status, act.Plan, new(string))); act.Stale {
				step = "(stale) " + step
			}
		}
	}
	state, h := a.state()
	first, middle := cell(branch+bus.OneLine(name), nameWidth)+" ", cell(seen, presenceWidth)+fmt.Sprintf("%*s ", mailWidth, mail)
	state, flags := cell(state, stateWidth), cell(a.flags(), flagsWidth)+" "
	if selected {
		return lipgloss.NewStyle().Reverse(true).Render(cell(first+state+middle+flags+step, m.width))
	}
	return first + h.style().Render(state) + middle + doubtful.style().Render(flags) + step
}

// detail is the divider, the selected agent's troubles, and the end of its screen.
func (m *model) detail(height int) []string {
	a, title := m.selected(), ""
	var notes, screen []string
	if a != nil {
		title = " " + bus.OneLine(strings.Join([]string{string(a.Address), a.Name, cmp.Or(a.Desired.Reason, a.Description)}, " ")) + " "
		if a.life != nil {
			title += fmt.Sprintf("· host %s: %s ", bus.OneLine(string(a.Host)), a.life.Describe(m.fleet.taken))
		}
		for _, e := range a.faults {
			notes = append(notes, bad.style().Render(bus.OneLine(string(e.Kind)+": "+e.Cause)))
		}
		for _, t := range a.tasks {
			if note := t.Note(); note != "" && t.Parked == nil && a.Desired.State == spec.Running {
				notes = append(notes, doubtful.style().Render(bus.OneLine(t.Task+": "+note)))
			}
		}
		if m.glance.of == a.ID {
			screen = strings.Split(strings.TrimRight(effects.PlainText(m.glance.preview), "\n"), "\n")
		}
	}
	lines := append([]string{quiet.style().Render(ansi.Truncate("──"+title+strings.Repeat("─", m.width), m.width, ""))}, notes[:min(len(notes), height/2)]...)
	for _, line := range screen[max(len(screen)-(height-len(lines)), 0):] {
		lines = append(lines, strings.ReplaceAll(line, "\t", "    "))
	}
	return append(lines, make([]string, height-len(lines))...)
}
