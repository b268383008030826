package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/messages/bus"
)

const (
	// headerHeight counts the heading and the tabs.
	headerHeight = 2
	// longestNotice is in rows.
	longestNotice = 4
	// From roomyHeight on, an empty row parts the sections.
	roomyHeight = 30
)

func (m *model) View() tea.View {
	footer := m.footer()
	height := m.height - headerHeight - len(footer)
	lines := slices.Concat([]string{m.heading(), m.tabs()}, fill(m.body(height), height), footer)
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, m.width, "…")
	}
	var cursor *tea.Cursor
	if m.question != nil && m.question.confirmed == nil {
		if cursor = m.input.Cursor(); cursor != nil {
			cursor.Y = len(lines) - 1
		}
	}
	return tea.View{Content: strings.Join(lines, "\n"), AltScreen: true, Cursor: cursor}
}

func (m *model) body(height int) []string {
	if m.page == gridPage {
		return m.grid(max(height, 0))
	}
	var lines []string
	if m.stripHeight() > 0 {
		lines = fill(m.inboxRows(), m.stripHeight())
	}
	title := bold.on(string(m.page))
	switch a := m.selected(); {
	case m.page == fleetPage:
		lines = append(lines, fill(m.list(), 1+m.listHeight()+m.gap())...)
		return append(lines, m.detail(height-len(lines))...)
	case m.page == inboxPage:
		title = m.itemTitle()
	case m.page.isOfOneAgent() && a != nil:
		title = bold.on(bus.OneLine(a.Label())) + " " + string(m.page)
	}
	return slices.Concat(lines, []string{rule(title, m.pager.place(), m.width)}, m.pager.visible())
}

// stripHeight is the room that the inbox takes at the top of this page.
func (m *model) stripHeight() int {
	if len(m.items) == 0 || m.page != fleetPage && m.page != inboxPage {
		return 0
	}
	return 1 + m.inboxHeight() + m.gap()
}

func (m *model) gap() int { return min(m.height/roomyHeight, 1) }

func (m *model) pagerHeight() int {
	return max(m.height-headerHeight-m.stripHeight()-1-len(m.footer()), 0)
}

// heading has what is wrong first, since a narrow terminal loses the end.
func (m *model) heading() string {
	f := m.fleet
	parts := []string{bold.on("st2 on " + string(m.scope.Host)), human.Count(len(m.agents), "agent")}
	if m.search != "" {
		parts[1] = fmt.Sprintf("%d of %d match %q", len(m.rows), len(m.agents), m.search)
	}
	if f.Advice() != "" {
		parts = append(parts, urgent.on("no supervisor: run st2 up"))
	}
	if len(f.Faults) > 0 {
		parts = append(parts, urgent.on(fmt.Sprintf("open faults: %d", len(f.Faults))))
	}
	if m.troubled > 0 {
		parts = append(parts, warning.on(fmt.Sprintf("attention: %d", m.troubled)))
	}
	if len(f.Errors) > 0 {
		parts = append(parts, urgent.on(bus.OneLine(f.Errors[0])))
	}
	if len(f.Jobs) > 0 {
		parts = append(parts, human.Count(len(f.Jobs), "job"))
	}
	return strings.Join(parts, faint.on(" · "))
}

func (m *model) tabs() string {
	tab := func(key string, p page, name string) string {
		if p == m.page {
			return pen("1;4;36").on(key + " " + name)
		}
		return accent.on(key) + " " + name
	}
	inbox := "inbox"
	if len(m.items) > 0 {
		inbox = urgent.on(fmt.Sprintf("inbox(%d)", len(m.items)))
	}
	tabs, gap := []string{tab("i", inboxPage, inbox)}, "  "
	for i, p := range numbered {
		tabs = append(tabs, tab(fmt.Sprint(i+1), p, cmp.Or(string(p), "fleet")))
	}
	if ansi.StringWidth(strings.Join(tabs, gap)) > m.width {
		gap = " "
	}
	return strings.Join(tabs, gap)
}

// footer is the notice or the news, and then the question or the keys.
func (m *model) footer() (lines []string) {
	if m.notice == "" && m.arrival == nil {
		lines = fill(nil, m.gap())
	} else if m.notice != "" {
		lines = paragraph{words: m.notice, pen: bold}.rows(m.width)
		if len(lines) > longestNotice {
			lines = slices.Concat(lines[:1], []string{"…"}, lines[len(lines)-longestNotice+2:])
		}
	}
	if i := m.arrival; i != nil {
		lines = append(lines, kindPen(i.Kind).on(fmt.Sprintf("new %s from %s: ", i.Kind, cmp.Or(string(i.Address), "st2")))+i.Summary)
	}
	switch {
	case m.question == nil:
		return append(lines, m.keyLine())
	case m.question.confirmed != nil:
		return append(lines, paragraph{words: m.question.prompt, pen: bold}.rows(m.width)...)
	}
	return append(lines, m.input.View())
}

// keyLine has as many hints as fit, and always those that lead to the rest and out.
func (m *model) keyLine() string {
	draw := func(h hint) string { return accent.on(h.key) + " " + faint.on(h.does) }
	line, end := "", draw(hint{"?", "keys"})+"  "+draw(hint{"q", "quit"})
	for _, h := range m.hints() {
		longer := line + draw(h) + "  "
		if ansi.StringWidth(longer+end) > m.width && line != "" {
			break
		}
		line = longer
	}
	return line + end
}
