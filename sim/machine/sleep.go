package machine

import (
	"context"
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/fact"
)

// Occupy takes a running task up with something for a while, unless it already is.
func (m *Machine) Occupy(id spec.RuntimeID, with fact.Occupation, d time.Duration) {
	p := m.latest[id]
	if p == nil || !p.running || p.occupation != fact.Unoccupied {
		return
	}
	var end func()
	switch {
	case with == fact.Viewed && p.Kind == spec.PTY:
		end = func() {}
	case with == fact.HasAChild && (p.Kind == spec.Exec || !m.Foreign):
		m.detach(p)
		child := m.daemons[len(m.daemons)-1]
		end = func() { m.endDaemon(child) }
	case (with == fact.InATurn || with == fact.AtAPrompt) && p.harness:
		ask := map[bool]bus.Ask{true: bus.AskQuestion}[with == fact.AtAPrompt]
		must(m.box(p.Agent).SetObserved(bus.Observed{Agent: string(p.Agent), State: bus.HarnessActive, Ask: ask}))
		end = func() { m.report(p.Agent, bus.HarnessIdle) }
	default:
		return
	}
	p.occupation = with
	m.Note(fact.Occupied{Program: p.Program, With: with})
	m.After(d, func() {
		if p.occupation = fact.Unoccupied; p.running {
			end()
			m.Note(fact.Occupied{Program: p.Program})
		}
	})
}

// Rouse is `st2 nudge` or `st2 attach`.
func (m *Machine) Rouse(id spec.RuntimeID) {
	if m.Command() == fact.Up {
		m.Note(fact.Roused{Task: id})
		m.supervisor.tell(messages.TaskActor(id), messages.Rouse{})
	}
}

// Announce is one round of a running task's courier. It lists and checks as a
// real one does, and the notice and its receipt each take a step more.
func (m *Machine) Announce(id spec.RuntimeID) {
	p := m.latest[id]
	if p == nil || !p.running || p.announcing {
		return
	}
	perform := func(e messages.Effect) messages.Message {
		post := delivery.Post{Locate: func() (bus.Box, error) { return m.box(p.Agent), nil }, Transport: typist{}}
		return post.Perform(context.Background(), e)
	}
	waiting := perform(messages.ListInbox{}).(messages.InboxListed).Waiting
	if len(waiting) == 0 {
		return
	}
	again := func() {
		p.announcing = false
		m.Announce(id)
	}
	p.announcing = true
	notice := messages.Notice{Kind: messages.MailNotice, Name: slices.Min(waiting)}
	if checked := perform(messages.CheckNotice{Notice: notice}).(messages.NoticeChecked); checked.Hold != "" || checked.Gone {
		m.After(time.Second, again)
		return
	}
	m.After(m.pause(), func() {
		if p.running {
			m.Note(fact.Announced{Program: p.Program, Name: string(notice.Name)})
			perform(messages.WriteReceipt{Name: notice.Name, Proof: "typed"})
		}
		again()
	})
}

// typist only signs the receipts.
type typist struct{ delivery.Transport }

func (typist) Name() string { return "ding" }
