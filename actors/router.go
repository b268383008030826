package actors

import (
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// router takes a fault where the tree ends: to a supervisor on another host,
// back from one, or to the operator. Their inboxes are its children.
type router struct {
	plan    *Plan
	catalog *catalogView
}

func (r *router) Step(_ messages.Instant, m messages.Message) effects {
	switch m := m.(type) {
	case messages.Unanswered:
		return r.deliver(r.catalog.assignment(m, r.next(m.Passed)))
	case messages.Assignment:
		return r.deliver(m)
	case messages.Panicked:
		return r.plan.reportPanic("", m)
	}
	return nil
}

// next returns the supervisor beyond the tree, or nil for the operator.
func (r *router) next(passed []spec.AgentID) *spec.Agent {
	fleet, here := r.catalog.fleet, r.plan.Host
	id := passed[len(passed)-1]
	below := declared(fleet, id)
	if below == nil { // The tree has no place for an agent whose file does not load.
		if i := slices.IndexFunc(r.catalog.flaws, func(f messages.Flaw) bool { return f.Agent.ID == id }); i >= 0 && len(passed) == 1 {
			return supervisorOf(fleet, r.catalog.flaws[i].Agent)
		}
		return nil
	}
	switch above := supervisorOf(fleet, below); {
	case above == nil || slices.Contains(passed, above.ID):
		return nil
	case above.Host != here || below.Host != here:
		return above
	case slices.Contains([]spec.ChainFault{spec.SupervisorCycle, spec.SupervisorDepth}, fleet.Chain(below).Fault):
		return above // No tree can hold a loop, and a slip in the graph must lose no fault.
	}
	return nil
}

func (r *router) deliver(m messages.Assignment) effects {
	to := messages.InboxActor(messages.Operator)
	if m.Supervisor != nil {
		to = messages.InboxActor(m.Supervisor.ID)
	}
	return effects{messages.Spawn{Actor: to, Under: messages.RouterActor}, tell(to, m)}
}
