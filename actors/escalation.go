package actors

import (
	"fmt"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// A fault is stored first. It then goes from the agent that it is about to that
// actor's parent, the declared supervisor, whose inbox files it or hands it on
// to the next parent. What reaches the host has left the tree, and is the router's.

// catalogView is the snapshot that the tree was last built from. Only the host writes it.
type catalogView struct {
	fleet    *spec.Fleet
	settings spec.Settings
	flaws    []messages.Flaw
}

// assignment makes a supervisor, or with nil the operator, responsible for a fault.
func (c *catalogView) assignment(m messages.Unanswered, supervisor *spec.Agent) messages.Assignment {
	return messages.Assignment{
		Episode: m.Episode, Passed: m.Passed, Supervisor: supervisor,
		Patience: c.settings.EscalateAfter, Command: c.settings.OnEscalation,
	}
}

// escalate hands a fault from an agent to its parent.
func escalate(from spec.AgentID, m messages.Unanswered) messages.Effect {
	m.Passed = append(slices.Clip(m.Passed), from)
	return messages.TellParent{Of: messages.AgentActor(from), Message: m}
}

// supervise answers for a fault that has come up from a child.
func (a *agent) supervise(m messages.Unanswered) effects {
	self := declared(a.catalog.fleet, a.id)
	if self == nil || slices.Contains(m.Passed, a.id) {
		return effects{escalate(a.id, m)} // It had the fault before the graph changed.
	}
	return effects{tell(messages.InboxActor(a.id), a.catalog.assignment(m, self))}
}

// reportPanic is a parent's answer to the panic of a child. An agent's actor
// answers for itself; any other belongs to owner, if that is set.
func (p Plan) reportPanic(owner spec.AgentID, m messages.Panicked) effects {
	return effects{tell(messages.FaultKeeperActor, messages.Conditions{Raise: []messages.Fault{p.panicFault(owner, m)}})}
}

func (p Plan) panicFault(owner spec.AgentID, m messages.Panicked) messages.Fault {
	if m.Actor.Role == messages.AgentRole {
		owner = spec.AgentID(m.Actor.Name)
	}
	return p.subject(owner, "").Fault(messages.PanicKind,
		fmt.Sprintf("the supervisor on %s hit a bug", p.Host), m.String()+". It was reset, and no task was disturbed.")
}
