package actors

import (
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// flawPatience lets a save finish, or a slip be mended, before anybody is told.
const flawPatience = 2 * time.Second

// flawWatch raises a fault for each local agent that should run and whose
// declaration cannot launch it. The fault ends once its task is seen to run.
type flawWatch struct {
	plan    *Plan
	catalog *catalogView
	// since holds when each flaw was first seen.
	since map[spec.AgentID]messages.Instant
	alarm alarm
}

func (w *flawWatch) Step(now messages.Instant, m messages.Message) effects {
	switch m := m.(type) {
	case messages.PassEnded:
		return w.review(now)
	case messages.Due:
		if w.alarm.rings(m) {
			return w.review(now)
		}
	}
	return nil
}

func (w *flawWatch) review(now messages.Instant) (out effects) {
	var ripe []messages.Fault
	since, waiting := map[spec.AgentID]messages.Instant{}, false
	for _, fault := range w.plan.flawFaults(w.catalog.flaws) {
		first, known := w.since[fault.Agent]
		if !known {
			first = now
		}
		if since[fault.Agent] = first; at(first).lasted(now, flawPatience) {
			ripe = append(ripe, fault)
		} else {
			waiting = true
		}
	}
	if w.since = since; waiting {
		out = w.alarm.setFor(now, now.Add(flawPatience))
	}
	if len(ripe) > 0 {
		out = append(out, tell(messages.FaultKeeperActor, messages.Conditions{Raise: ripe}))
	}
	return out
}

func (p Plan) flawFaults(flaws []messages.Flaw) (faults []messages.Fault) {
	for _, flaw := range flaws {
		a := flaw.Agent
		if a.Host != p.Host || a.Desired.State != spec.Running {
			continue
		}
		faults = append(faults, p.subject(a.ID, standingTask(a)).Fault(messages.BadDeclarationKind,
			string(a.Host)+"."+string(a.Address)+" cannot be launched", flaw.Why+"\nWhat runs is left alone, but nothing will restart it."))
	}
	return faults
}

// standingTask is the task under which a fault of the whole agent is kept.
func standingTask(a *spec.Agent) spec.RuntimeID {
	if main := a.Task(spec.MainTask); main != nil {
		return main.RuntimeID
	} else if len(a.Tasks) > 0 {
		return a.Tasks[0].RuntimeID
	}
	return spec.RuntimeID(a.ID)
}
