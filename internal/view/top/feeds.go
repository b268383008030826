package top

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

const (
	screenPause = 200 * time.Millisecond
	// A page holds so many of the latest.
	shownLetters, shownEvents = 100, 500
)

// reader runs beside the view, and sends what it finds until ctx ends.
type reader func(ctx context.Context, send func(tea.Msg))

// fed is what a reader has sent.
type fed struct {
	ended <-chan struct{}
	news  tea.Msg
}

func (f fed) outdated() bool {
	select {
	case <-f.ended:
		return true
	default:
		return false
	}
}

// feed names a reader, which starts again when any part of the name changes.
type feed struct {
	of spec.AgentID
	// page is empty for a screen, which is of one launch.
	page    page
	launch  messages.Generation
	alive   bool
	changed mark
}

type screen struct {
	of   spec.AgentID
	rows []string
}

type diff struct {
	ops.Branch
	text text
}

func (m *model) followFleet(ctx context.Context, send func(tea.Msg)) {
	for s := range fleet.Follow(ctx, m.scope, fleet.Query{Mail: true, Launches: true, Jobs: true}) {
		send(s)
	}
}

func (m *model) followInbox(ctx context.Context, send func(tea.Msg)) {
	if err := m.inbox.Follow(ctx, func(items []fleet.Item, _ error) error { send(items); return nil }); err != nil {
		send(acted{said: "Error: " + bus.OneLine(err.Error())})
	}
}

// follow runs a reader for each thing on the screen, and no other.
func (m *model) follow() {
	wanted, s := map[feed]reader{}, m.fleet
	watched := m.watched()
	for _, a := range watched {
		if t := a.Foremost(); t != nil {
			wanted[feed{of: a.ID, launch: t.Seen.Generation, alive: alive(t)}] = func(ctx context.Context, send func(tea.Msg)) {
				s.FollowScreen(ctx, t, screenPause, func(rows []string) { send(screen{a.ID, rows}) })
			}
		}
	}
	for id := range m.screens {
		if !slices.ContainsFunc(watched, func(a *agent) bool { return a.ID == id }) {
			delete(m.screens, id)
		}
	}
	if a := m.selected(); m.page.isOfOneAgent() && a == nil {
		m.shown, m.pager = "", pager{}
	} else if m.page.isOfOneAgent() {
		name, read := m.pageFeed(a)
		if m.shown != a.ID {
			m.shown, m.pager = a.ID, pager{atEnd: m.page != diffPage}
			m.stopFeed(name) // To open a page again is to read it again.
		}
		wanted[name] = read
	}
	for name := range m.feeds {
		if wanted[name] == nil {
			m.stopFeed(name)
		}
	}
	for name, read := range wanted {
		if m.feeds[name] == nil {
			m.feeds[name] = m.start(read)
		}
	}
}

func (m *model) stopFeed(name feed) {
	if cancel := m.feeds[name]; cancel != nil {
		cancel()
		delete(m.feeds, name)
	}
}

// watched lists the agents whose screens are shown.
func (m *model) watched() []*agent {
	if m.page == gridPage {
		return m.tiles()
	} else if a := m.selected(); a != nil && m.page == fleetPage {
		return []*agent{a}
	}
	return nil
}

func (m *model) pageFeed(a *agent) (feed, reader) {
	name := feed{of: a.ID, page: m.page}
	switch m.page {
	case diffPage:
		name.changed = a.progress()
		return name, func(ctx context.Context, send func(tea.Msg)) {
			if work, err := ops.Diff(ctx, ops.DiffRequest{Scope: m.scope, Agent: ops.Ref{ID: a.ID}}); err != nil {
				send(errorText(err))
			} else {
				send(diff{work.Branch, diffText(work)})
			}
		}
	case mailPage:
		if a.Mail != nil && a.LastActivity != nil {
			name.changed = mark(*a.LastActivity)
		}
		return name, func(ctx context.Context, send func(tea.Msg)) { m.followMail(ctx, a, send) }
	}
	return name, func(ctx context.Context, send func(tea.Msg)) {
		var events []ops.Happening
		err := ops.FollowHistory(ctx, m.scope, ops.HistoryRequest{Agent: a.Label(), Limit: shownEvents}, func(more []ops.Happening) error {
			events = append(events, more...)
			events = events[max(len(events)-shownEvents, 0):]
			send(historyText(events))
			return nil
		})
		if err != nil {
			send(errorText(err))
		}
	}
}

// followMail hears from the history of what the agent sends, which changes nothing in its own inbox.
func (m *model) followMail(ctx context.Context, a *agent, send func(tea.Msg)) {
	read := func() {
		conversations, older, err := m.mail().Conversations(ops.Ref{ID: a.ID}, shownLetters)
		send(append(mailText(conversations, older), errorText(err)...))
	}
	request, first := ops.HistoryRequest{Kinds: []messages.EventKind{messages.MailEvent}, Since: time.Now(), Limit: 1}, true
	if err := ops.FollowHistory(ctx, m.scope, request, func(events []ops.Happening) error {
		if first || slices.ContainsFunc(events, func(e ops.Happening) bool { return e.From == a.ID || e.Agent == a.ID }) {
			first = false
			read()
		}
		return nil
	}); err != nil {
		read()
	}
}
