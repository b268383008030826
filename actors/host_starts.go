package actors

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

const (
	// bootPatience frees the place of a harness that never reports a state.
	bootPatience = 30 * time.Second
	bootPoll     = 100 * time.Millisecond
)

// starts limits how many harnesses boot at once, supervisors first: each
// takes a core for seconds, and a whole fleet of them starves the machine.
type starts struct {
	queue   map[spec.RuntimeID]waiter
	booting map[spec.AgentID]*boot
	// pass counts passes. A place is given only on this pass's evidence.
	pass  int
	alarm alarm
}

type waiter struct {
	messages.Target
	depth, pass int
}

type boot struct {
	agent *spec.Agent
	since moment
	// Until it is launched, and asked about after that, any report is its predecessor's.
	launched, asked bool
}

func newStarts() starts {
	return starts{queue: map[spec.RuntimeID]waiter{}, booting: map[spec.AgentID]*boot{}}
}

func (s *starts) beginPass() { s.pass++ }

func (s *starts) hear(o messages.Outcome, depth int) {
	if o.Agent == nil || !startsHarness(o.Target) {
		return
	}
	delete(s.queue, o.ID)
	switch o.Verdict {
	case messages.Adopted, messages.Started, messages.Restarted:
		if b := s.booting[o.Agent.ID]; b != nil {
			b.launched = true
		}
		return
	case messages.Queued:
		s.queue[o.ID] = waiter{Target: o.Target, depth: depth, pass: s.pass}
	}
	delete(s.booting, o.Agent.ID)
}

func (s *starts) booted(ids []spec.AgentID) {
	for _, id := range ids {
		if b := s.booting[id]; b != nil && b.asked {
			delete(s.booting, id)
		}
	}
}

func (s *starts) forget(gone func(messages.Target) bool) {
	maps.DeleteFunc(s.queue, func(_ spec.RuntimeID, w waiter) bool { return gone(w.Target) })
}

// next returns the waiters for which there is a place.
func (s *starts) next(now messages.Instant, most int) []waiter {
	if len(s.queue) == 0 {
		return nil
	}
	maps.DeleteFunc(s.booting, func(_ spec.AgentID, b *boot) bool { return b.since.lasted(now, bootPatience) })
	waiters := slices.SortedFunc(maps.Values(s.queue), func(a, b waiter) int {
		return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.ID, b.ID))
	})
	return waiters[:min(len(waiters), max(most-len(s.booting), 0))]
}

func (s *starts) admit(now messages.Instant, most int) effects {
	var out effects
	for _, w := range s.next(now, most) {
		if w.pass == s.pass {
			delete(s.queue, w.ID)
			s.booting[w.Agent.ID] = &boot{agent: w.Agent, since: at(now)}
			out = append(out, tell(messages.TaskActor(w.ID), messages.Proceed{}))
		}
	}
	return out
}

func (s *starts) due(m messages.Due) effects {
	if !s.alarm.rings(m) || len(s.queue) == 0 {
		return nil
	}
	var check messages.CheckBoot
	for _, id := range sortedKeys(s.booting) {
		if b := s.booting[id]; b.launched {
			check.Agents, b.asked = append(check.Agents, b.agent), true
		}
	}
	return effects{check}
}

func (h *host) mostStarting() int { return max(cmp.Or(h.settings.MaxStarting, h.plan.Cores), 1) }

// callQueued asks for a pass over the waiters that have a place, and keeps
// polling while any wait.
func (h *host) callQueued(now messages.Instant) effects {
	s := &h.starts
	for _, w := range s.next(now, h.mostStarting()) {
		h.next.add(messages.Wake{Tasks: []spec.RuntimeID{w.ID}})
	}
	if len(s.queue) == 0 || s.alarm.set {
		return nil
	}
	return s.alarm.setFor(now, now.Add(bootPoll))
}
