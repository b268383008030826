package machine

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/fact"
)

// provider is the one that all the machine's harnesses use.
type provider struct {
	// until is when it answers again, and told whether it says so.
	until time.Duration
	told  bool
	// refused holds the launches that have had no answer since a refusal.
	refused map[spec.AgentID]*program
}

// Outage makes the provider refuse these agents, and everyone who tries for so long.
func (m *Machine) Outage(length time.Duration, told bool, agents ...spec.AgentID) {
	m.provider.until, m.provider.told = m.Now()+length, told
	for _, id := range agents {
		if p := m.latest[spec.RuntimeID(id)]; m.Runs(spec.RuntimeID(id)) && m.provider.refused[id] != p {
			m.answer(p)
		}
	}
}

// EndOutage lets the next try through.
func (m *Machine) EndOutage() { m.provider.until = min(m.provider.until, m.Now()) }

// LogOut is a driver's report that its login is refused.
func (m *Machine) LogOut(id spec.AgentID) {
	delete(m.provider.refused, id)
	m.Note(fact.Provided{Agent: id, Stage: fact.LoggedOut})
	m.tellOfTurn(id, bus.Observed{State: bus.HarnessLoggedOut})
	m.Note(fact.Unfit{Agent: id})
}

// Refused lists the running agents that still wait for their provider.
func (m *Machine) Refused() []spec.AgentID {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.provider.refused)), func(id spec.AgentID) bool { return !m.stillRuns(m.provider.refused[id]) })
}

func (m *Machine) stillRuns(p *program) bool {
	return p != nil && m.latest[p.Task] == p && m.Runs(p.Task)
}

// answer ends a harness's request, as its driver would report it.
func (m *Machine) answer(p *program) {
	left := m.provider.until - m.Now()
	if left <= 0 {
		delete(m.provider.refused, p.Agent)
		m.Note(fact.Provided{Agent: p.Agent, Stage: fact.Through})
		m.tellOfTurn(p.Agent, bus.Observed{State: bus.HarnessIdle})
		m.limitFault(p.Agent, true)
		return
	}
	record, f := bus.Observed{State: bus.HarnessRateLimited, Unanswered: true}, fact.Provided{Agent: p.Agent, Stage: fact.Refused}
	if m.provider.told {
		record.Until, f.Left = bus.Millis(m.Wall().Add(left).UnixMilli()), left
	}
	if m.provider.refused == nil {
		m.provider.refused = map[spec.AgentID]*program{}
	}
	m.provider.refused[p.Agent] = p
	m.Note(f)
	m.tellOfTurn(p.Agent, record)
	m.limitFault(p.Agent, false)
	m.After(time.Minute, func() { m.renew(p) })
}

// renew keeps a waiting driver's record fresh.
func (m *Machine) renew(p *program) {
	if m.provider.refused[p.Agent] == p && m.stillRuns(p) {
		_ = m.box(p.Agent).UpdateObserved(func(*bus.Observed) {}) // Its folder may be gone.
		m.After(time.Minute, func() { m.renew(p) })
	}
}

func (m *Machine) tellOfTurn(id spec.AgentID, record bus.Observed) {
	record.Agent = string(id)
	_ = m.box(id).SetObserved(record) // Its folder may be gone.
	if s := m.supervisor; m.Command() == fact.Up {
		s.event(func() { m.System.Tell(messages.HostActor, messages.Stirred{Agent: id}) })
	}
}

// nudge is an agent's courier being told to try again.
func (s *supervisor) nudge(id spec.AgentID) error {
	m := s.machine
	if err := s.fallible("nudge a courier"); err != nil {
		return err
	}
	p := m.provider.refused[id]
	m.Note(fact.Provided{Agent: id, Stage: fact.Nudged})
	if !m.stillRuns(p) {
		return errors.New("no courier waits")
	}
	m.Note(fact.Provided{Agent: id, Stage: fact.Trying})
	m.tellOfTurn(id, bus.Observed{State: bus.HarnessActive, Unanswered: true})
	m.After(time.Duration(100+m.Line.IntN(4000))*time.Millisecond, func() {
		if m.provider.refused[id] == p && m.stillRuns(p) {
			m.answer(p)
		}
	})
	return nil
}
