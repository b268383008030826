package top

import (
	"math"
	"slices"
	"strconv"

	tea "charm.land/bubbletea/v2"
)

// page is what fills the screen.
type page string

const (
	fleetPage   page = ""
	gridPage    page = "grid"
	mailPage    page = "mail"
	historyPage page = "history"
	diffPage    page = "diff"
	jobsPage    page = "jobs"
	inboxPage   page = "inbox"
	helpPage    page = "keys"
)

// numbered holds the pages that the digits open, from 1.
var numbered = []page{fleetPage, gridPage, mailPage, historyPage, diffPage, jobsPage}

// listsAgents tells the pages on which the cursor moves from those that scroll.
func (p page) listsAgents() bool { return p == fleetPage || p == gridPage }

func (p page) isOfOneAgent() bool { return p == mailPage || p == historyPage || p == diffPage }

func (m *model) turnTo(p page) {
	m.page, m.open, m.shown, m.pager = p, nil, "", pager{}
	m.filter()
	switch p {
	case jobsPage:
		m.pager.set(jobsText(m.fleet))
	case helpPage:
		m.pager.set(helpText())
	}
}

func (m *model) key(key string) tea.Cmd {
	arrival := m.arrival
	m.notice, m.arrival = "", nil
	if digit, _ := strconv.Atoi(key); digit >= 1 && digit <= len(numbered) {
		m.turnTo(numbered[digit-1])
		return nil
	}
	switch {
	case key == "q" || key == "ctrl+c":
		return tea.Quit
	case key == "?":
		m.turnTo(helpPage)
	case key == "i":
		m.openInbox(arrival)
	case key == "esc" && m.page == fleetPage:
		m.searchFor("")
	case key == "esc":
		m.turnTo(fleetPage)
	case m.travel(key):
	case m.page == inboxPage:
		return m.itemKey(key)
	case m.page != jobsPage && m.page != helpPage:
		return m.agentKey(key)
	}
	return nil
}

// travel moves the cursor or the text, and reports whether the key is for that.
func (m *model) travel(key string) bool {
	move, screenful := m.pager.scroll, m.pagerHeight()
	switch m.page {
	case fleetPage:
		move, screenful = m.move, m.listHeight()
	case gridPage:
		columns, rows := m.gridShape()
		move, screenful = m.move, columns*rows
	}
	by, found := map[string]int{
		"down": 1, "j": 1, "up": -1, "k": -1, "pgdown": screenful, "space": screenful, "pgup": -screenful,
		"end": math.MaxInt32, "G": math.MaxInt32, "home": -math.MaxInt32, "g": -math.MaxInt32,
	}[key]
	move(by)
	return found
}

// sideways is the step to the next or the previous agent or item.
func sideways(key string) int {
	if slices.Contains([]string{"right", "l"}, key) {
		return 1
	} else if slices.Contains([]string{"left", "h"}, key) {
		return -1
	}
	return 0
}

func (m *model) agentKey(key string) tea.Cmd {
	switch a := m.selected(); {
	case key == "/":
		return m.ask(&question{prompt: "search: ", typed: m.searchFor}, m.search)
	case key == "n" || key == "tab":
		m.nextTroubled()
	case key == "y" || key == "d":
		m.notice = "open the item first, with i"
	case sideways(key) != 0:
		m.move(sideways(key))
	case a != nil:
		return m.act(key, a)
	}
	return nil
}

// hint is a key, and what it does.
type hint struct{ key, does string }

// hints lists the page's keys, the most useful first.
func (m *model) hints() []hint {
	switch {
	case m.page == inboxPage:
		return append(m.itemHints(), hint{"n", "next"}, hint{"esc", "back"}, hint{"⏎", "attach"})
	case m.page.listsAgents():
		return []hint{
			{"i", "inbox"}, {"⏎", "attach"}, {"m", "message"}, {"x", "interrupt"}, {"/", "search"}, {"n", "next"},
			{"u", "unpark"}, {"s", "suspend"}, {"r", "replace"},
		}
	case m.page.isOfOneAgent():
		return []hint{{"↑↓", "scroll"}, {"←→", "agent"}, {"m", "message"}, {"esc", "back"}, {"⏎", "attach"}, {"i", "inbox"}}
	}
	return []hint{{"↑↓", "scroll"}, {"esc", "back"}, {"i", "inbox"}}
}

func helpText() (t text) {
	for _, h := range []hint{
		{"", "Anywhere"},
		{"1 to 6", "the fleet, a grid of screens, an agent's mail, history or diff, the jobs"},
		{"i", "the inbox"}, {"↑ ↓ k j", "move or scroll; also space, PgUp, PgDn, g and G"},
		{"← → h l", "the previous or next agent or item"}, {"esc", "back to the fleet, then end the search"}, {"q", "quit"},
		{"", "On an agent"},
		{"⏎ a", `attach; Ctrl+\ comes back`}, {"m", "send a message; the reply comes to the inbox"}, {"x", "interrupt its turn"},
		{"u", "unpark"}, {"s", "suspend or resume"}, {"r", "replace"}, {"/", "search"}, {"n tab", "the next that needs attention"},
		{"", "In the inbox"},
		{"y", "approve, once every line has been shown"}, {"d", "deny a permission, or be done with a message or a fault"},
		{"m", "reply"}, {"n tab", "the next item"}, {"⏎ a", "attach to its agent"},
	} {
		if h.key == "" {
			t = append(t, paragraph{words: h.does, pen: bold})
		} else {
			t = append(t, paragraph{lead: " " + accent.on(cell(h.key, 9)), words: h.does})
		}
	}
	return t
}
