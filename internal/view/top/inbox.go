package top

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/internal/view"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// steadyFor is how long an item is on the screen before a key answers it. A key that comes sooner was typed for something else.
const steadyFor = 500 * time.Millisecond

// openItem is the only item that a key can answer. Only a key opens another.
type openItem struct {
	fleet.Item
	// place is where it stands in the inbox, or last stood.
	place int
	// gone means that it has left the inbox, and answering that an answer is on its way or has been taken.
	gone, answering bool
	// steady means that the last of its waits is over. One begins when it opens, and one when it has been shown whole.
	steady, whole bool
	waits         int
}

type steadied struct {
	item *openItem
	wait int
}

func (m *model) steady() tea.Cmd {
	item := m.open
	if item == nil || item.waits > 0 && item.whole == m.pager.whole() {
		return nil
	}
	item.whole, item.steady = m.pager.whole(), false
	item.waits++
	done := steadied{item, item.waits}
	return tea.Tick(steadyFor, func(time.Time) tea.Msg { return done })
}

func placeOf(items []fleet.Item, id messages.ItemID) int {
	return slices.IndexFunc(items, func(i fleet.Item) bool { return i.ID == id })
}

func (m *model) takeItems(items []fleet.Item) {
	known := map[messages.ItemID]bool{}
	for _, i := range m.items {
		known[i.ID] = true
	}
	if i := slices.IndexFunc(items, func(i fleet.Item) bool { return !known[i.ID] }); i >= 0 && m.items != nil {
		m.arrival = &items[i]
	} else if m.arrival != nil && placeOf(items, m.arrival.ID) < 0 {
		m.arrival = nil
	}
	if m.items = items; m.open == nil {
		return
	}
	place := placeOf(items, m.open.ID)
	if m.open.gone = place < 0; m.open.gone {
		return
	}
	if now := items[place]; now.Detail != m.open.Detail || now.How != m.open.How {
		m.openAt(place) // It has to be read again.
	}
	m.open.place = place
}

// openInbox opens the item that was just announced, or else the most urgent.
func (m *model) openInbox(arrival *fleet.Item) {
	if len(m.items) == 0 {
		m.notice = "nothing waits for you"
	} else if arrival == nil {
		m.openAt(0)
	} else {
		m.openAt(placeOf(m.items, arrival.ID))
	}
}

func (m *model) openAt(place int) {
	m.turnTo(inboxPage)
	m.open = &openItem{Item: m.items[place], place: place}
	m.pager.set(itemText(m.open.Item))
}

func (m *model) stepItem(by int) {
	if len(m.items) == 0 {
		m.turnTo(fleetPage)
		return
	}
	if m.open.gone && by > 0 {
		by = 0 // The next has taken its place.
	}
	m.openAt((m.open.place + by + len(m.items)) % len(m.items))
}

func itemText(i fleet.Item) text {
	from := fmt.Sprintf("%s on %s, %s", cmp.Or(string(i.Address), "st2"), i.Host, human.Time(i.Since, time.Now()))
	t := text{{lead: faint.on("from    "), words: from, exact: true}}
	if i.Tool != "" {
		t = append(t, paragraph{lead: faint.on("tool    "), words: i.Tool, pen: bold, exact: true})
	}
	if subject := i.Stored[0].Subject; subject != "" && len(i.Stored) == 1 {
		t = append(t, paragraph{lead: faint.on("subject "), words: bus.OneLine(human.Visible(subject)), pen: bold})
	}
	t = append(t, quoted(cmp.Or(i.Detail, i.Summary), i.Kind == messages.PermissionItem)...)
	if len(i.Actions) == 0 || i.Stored[0].Fault != "" {
		t = append(t, paragraph{lead: faint.on("answer  "), words: i.How})
	}
	return t
}

// itemAnswers gives each action its key. No item has both of those on d.
var itemAnswers = []struct {
	key    string
	action fleet.Action
}{{"y", fleet.Approve}, {"d", fleet.Deny}, {"m", fleet.Reply}, {"d", fleet.Done}}

// refusal says why an action cannot be taken yet, or any more.
func (i *openItem) refusal(action fleet.Action) string {
	switch {
	case i.gone || i.answering:
		return "this item no longer waits"
	case action == fleet.Approve && !i.whole:
		return "not approved: scroll through every line first"
	case !i.steady:
		return "not answered: the key came before the item could be read"
	}
	return ""
}

func (m *model) itemHints() (hints []hint) {
	if m.pager.top < m.pager.lastTop() {
		hints = append(hints, hint{"space", "read on"})
	} else if !m.open.whole && m.pager.top > 0 {
		hints = append(hints, hint{"g", "read what was skipped"})
	}
	for _, a := range itemAnswers {
		if slices.Contains(m.open.Actions, a.action) && m.open.refusal(a.action) == "" {
			hints = append(hints, hint{a.key, string(a.action)})
		}
	}
	return hints
}

func (m *model) itemKey(key string) tea.Cmd {
	item := m.open
	switch {
	case key == "n" || key == "tab":
		m.stepItem(1)
	case sideways(key) != 0:
		m.stepItem(sideways(key))
	case (key == "enter" || key == "a") && m.withID(item.Agent) != nil:
		return m.attach(m.withID(item.Agent))
	}
	for _, a := range itemAnswers {
		if a.key != key || !slices.Contains(item.Actions, a.action) {
			continue
		}
		if m.notice = item.refusal(a.action); m.notice != "" {
			return nil
		}
		send := func(words string) tea.Cmd { return m.answerItem(item, a.action, words) }
		switch a.action {
		case fleet.Deny:
			return m.compose(&question{prompt: "deny, and say why if you like: ", entered: send, mayBeEmpty: true})
		case fleet.Reply:
			return m.compose(&question{prompt: fmt.Sprintf("to %s: ", item.Address), entered: send})
		}
		return send("")
	}
	return nil
}

func (m *model) answerItem(item *openItem, action fleet.Action, words string) tea.Cmd {
	item.answering = true
	answer := m.do(func(ctx context.Context, out io.Writer) error {
		answered, err := m.inbox.Answer(ctx, item.ID, action, words)
		if err == nil {
			var warnings strings.Builder
			view.Answered(out, &warnings, answered)
			fmt.Fprint(out, &warnings)
		}
		return err
	})
	return func() tea.Msg {
		outcome, _ := answer().(acted)
		outcome.item = item
		return outcome
	}
}

// inboxHeight counts the rows that list items: few, so that a phone keeps room for the rest.
func (m *model) inboxHeight() int { return min(len(m.items), max(m.height/6, 1)) }

// inboxRows lists the most urgent items, or those around the open one.
func (m *model) inboxRows() []string {
	height, first := m.inboxHeight(), 0
	if m.open != nil {
		first = max(min(m.open.place-height/2, len(m.items)-height), 0)
	}
	items, nameWidth := m.items[first:first+height], 0
	for _, i := range items {
		nameWidth = min(max(nameWidth, ansi.StringWidth(string(i.Address))), m.width/5)
	}
	var more string
	if len(m.items) > height {
		more = fmt.Sprintf("%d-%d of %d", first+1, first+height, len(m.items))
	}
	rows := []string{rule(bold.on("inbox"), more, m.width)}
	for _, i := range items {
		kind, rest := cell(string(i.Kind), 11), cell(string(i.Address), nameWidth)+"  "+i.Summary
		if m.open != nil && m.open.ID == i.ID {
			rows = append(rows, reverse.on(cell(kind+rest, m.width)))
		} else {
			rows = append(rows, kindPen(i.Kind).on(kind)+rest)
		}
	}
	return rows
}

func kindPen(kind messages.ItemKind) pen {
	if kind == messages.MessageItem {
		return accent
	}
	return urgent
}

func (m *model) itemTitle() string {
	title := kindPen(m.open.Kind).on(string(m.open.Kind)) + " " + string(m.open.ID)
	if m.open.gone {
		title += warning.on(" no longer waits")
	}
	return title
}
