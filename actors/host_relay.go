package actors

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// relay is the whole pass of a Relay: it builds the tree, and looks at the
// supervisors that the fault may climb to.
func (h *host) relay() effects {
	growth := h.tree.update(h.fleet, h.tree.everyone(h.fleet), true)
	var above []*spec.Agent
	if a := declared(h.fleet, h.plan.Episode.Agent); a != nil {
		above = h.fleet.Chain(a).Ancestors
	} else {
		above = h.fleet.OnHost(h.plan.Host) // Its file does not load, so it has no place in the tree.
	}
	for _, a := range above {
		h.pass.targets = append(h.pass.targets, h.tree.targets(a, nil)...)
	}
	h.stage = relaying
	return append(growth.effects, messages.Observe{Targets: h.pass.targets})
}

// relayObserved tells each of them what was seen. If nothing was, none is passed over.
func (h *host) relayObserved(m messages.Observed) effects {
	h.stage = idle
	out := effects{messages.ClosePass{}}
	for i, seen := range m.Targets {
		if t := h.pass.targets[i]; m.Err == "" {
			out = append(out, tell(messages.AgentActor(t.Agent.ID), messages.Sighting{Target: t, Life: seen.Life}))
		}
	}
	return append(out, tell(messages.FaultKeeperActor, messages.EpisodeOpened{Episode: h.plan.Episode}))
}

// sighted takes a task's state for its verdict, in a run that gives no orders.
func (a *agent) sighted(m messages.Sighting) effects {
	if a.spec != m.Agent {
		a.spec, a.verdicts = m.Agent, make([]messages.Verdict, len(m.Agent.Tasks))
	}
	if m.Life != messages.Alive && m.Life != messages.Unproven {
		a.verdicts[a.index(m.Task)] = messages.Held
	}
	return effects{tell(messages.InboxActor(a.id), messages.Fitness{Unable: a.whyUnable()})}
}
