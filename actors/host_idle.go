package actors

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// idleChecks holds the replacements that are to cost no work. One pass finds the
// task, a look outside any pass proves it idle, and the next pass stops that generation.
type idleChecks struct {
	looking map[spec.RuntimeID]messages.Replace
	proved  map[spec.RuntimeID]messages.Generation
}

// mainTasks returns the main tasks of the agents concerned, to be observed after the pass's own targets.
func (h *host) mainTasks() (mains []messages.Target) {
	for _, id := range sortedKeys(h.pass.replace) {
		if a := h.tree.tasks[id].Agent; a != nil && h.pass.replace[id].WhenIdle {
			if main := a.Task(spec.MainTask); main != nil && main.RuntimeID != id {
				mains = append(mains, h.tree.targets(a, []spec.RuntimeID{main.RuntimeID})...)
			}
		}
	}
	return mains
}

// holdUnlessIdle takes out of the pass each such request whose task is not yet proved idle.
func (h *host) holdUnlessIdle(seen []messages.Observation) effects {
	if len(h.pass.replace) == 0 {
		return nil
	}
	alive := map[spec.RuntimeID]messages.Generation{}
	for _, o := range seen {
		if o.Life == messages.Alive {
			alive[o.Generation.Task] = o.Generation
		}
	}
	look := messages.Look{Pulse: true}
	for _, id := range sortedKeys(h.pass.replace) {
		r, t, proved := h.pass.replace[id], h.tree.tasks[id], h.idle.proved[id]
		delete(h.idle.proved, id)
		if gen := alive[id]; r.WhenIdle && t.Agent != nil && gen.Exists() && gen != proved {
			s := messages.Subject{Sighting: messages.Sighting{Target: t, Life: messages.Alive, Generation: gen}}
			if main := t.Agent.Task(spec.MainTask); main != nil {
				s.Main = alive[main.RuntimeID]
			}
			look.At, h.idle.looking[id] = append(look.At, s), r
			delete(h.pass.replace, id)
		}
	}
	if len(look.At) == 0 {
		return nil
	}
	return effects{look}
}

func (h *host) looked(m messages.Looked) (out effects) {
	for i, s := range m.At {
		r := h.idle.looking[s.ID]
		delete(h.idle.looking, s.ID)
		if why := m.Signs[i].WhyNotIdle(); why != "" {
			out = append(out, messages.AnswerReplace{Request: r, Refusal: why, NotIdle: true})
			continue
		}
		out = append(out, h.askReplace(r)...)
		h.idle.proved[s.ID] = s.Generation
	}
	return out
}
