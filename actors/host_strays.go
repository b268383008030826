package actors

import (
	"fmt"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// orderStrays deals with live tasks whose declaration is gone. They are stopped
// only if somebody has asked, or their agent is not to run on this host.
func (h *host) orderStrays(strays []messages.Observation, departures []messages.Order) effects {
	out := h.tree.forgetStrays(h.stopping)
	departing := map[spec.RuntimeID]bool{}
	for _, order := range departures {
		departing[order.ID] = true
		out = append(out, h.tree.placeStray(order.ID, order.Seen.Owner), tell(messages.TaskActor(order.ID), order))
	}
	for _, seen := range strays {
		id := seen.Generation.Task
		order := messages.Order{Target: messages.Target{ID: id}, Seen: seen, Want: messages.Stop, Because: "it is no longer declared"}
		switch {
		case departing[id]:
		case h.stopsStrays() || h.withdrawn(seen.Owner) || seen.StopAsked && h.plan.resident() && !h.pass.partial:
			out = append(out, h.tree.placeStray(id, seen.Owner), tell(messages.TaskActor(id), order))
		case h.pass.full:
			h.report.warn(fmt.Sprintf("task '%s' still runs but is not declared; `st2 down --undeclared` stops it", id))
		}
	}
	return out
}

func (h *host) stopsStrays() bool { return h.plan.Undeclared || h.stopsAll() }

// stopsAll reports a run that ends whatever the scope has launched.
func (h *host) stopsAll() bool {
	return h.plan.Mode == Teardown && !h.plan.Undeclared && !h.plan.Shared
}

// withdrawn reports a local agent that is suspended or retired.
func (h *host) withdrawn(id spec.AgentID) bool {
	n := h.tree.agents[id]
	return n != nil && n.spec.Desired.State != spec.Running
}

// wakeOwner follows the stop of a stray, for which a retirement may be waiting.
func (h *host) wakeOwner(id spec.AgentID) {
	if !h.withdrawn(id) || h.plan.Mode == Teardown {
		return
	}
	tasks := h.tree.agents[id].spec.Tasks
	wake := messages.Wake{Full: len(tasks) == 0 && h.plan.resident()}
	for _, task := range tasks {
		wake.Tasks = append(wake.Tasks, task.RuntimeID)
	}
	h.next.add(wake)
}
