package actors

import (
	"cmp"
	"maps"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// places keeps max-awake. A sleeper's task holds one while it may be running,
// and through a relaunch. It is in the ledger, so that no panic frees a place.
type places struct {
	held map[spec.RuntimeID]struct{}
	// waiting holds since when each task has wanted one.
	waiting map[spec.RuntimeID]messages.Instant
	// movedAt is when a waiting task last got one.
	movedAt messages.Instant
}

func newPlaces() places {
	return places{held: map[spec.RuntimeID]struct{}{}, waiting: map[spec.RuntimeID]messages.Instant{}}
}

// see takes in a pass's evidence, before any task acts on it.
func (p *places) see(t messages.Target, life messages.Life) {
	switch {
	case !t.Sleeps():
		p.leave(t.ID)
	case life != messages.Dead && life != messages.Absent:
		p.held[t.ID] = struct{}{}
		delete(p.waiting, t.ID)
	}
}

// take gives a task a place unless earlier waiters need all that are free.
func (p *places) take(now messages.Instant, id spec.RuntimeID, most int) bool {
	// An edit, or a task whose state was unknown, can leave more held than there are.
	if _, holds := p.held[id]; most > 0 && (!holds || len(p.held) > most) {
		delete(p.held, id)
		if _, waits := p.waiting[id]; !waits {
			p.waiting[id] = now
		}
		if !slices.Contains(p.next(most), id) {
			return false
		}
		p.movedAt = now
	}
	p.held[id] = struct{}{}
	delete(p.waiting, id)
	return true
}

// follow frees the place of a task that is not about to run.
func (p *places) follow(id spec.RuntimeID, v messages.Verdict) {
	switch v {
	case messages.Asleep, messages.Down, messages.Stopped, messages.Collected, messages.Held, messages.Kept,
		messages.Parked, messages.Refused:
		p.leave(id)
	case messages.NoPlace:
	default:
		delete(p.waiting, id)
	}
}

func (p *places) leave(id spec.RuntimeID) {
	delete(p.held, id)
	delete(p.waiting, id)
}

// keepOnly forgets the tasks that are no longer declared as sleepers.
func (p *places) keepOnly(placed map[spec.RuntimeID]messages.Target) {
	maps.DeleteFunc(p.held, func(id spec.RuntimeID, _ struct{}) bool { return !placed[id].Sleeps() })
	maps.DeleteFunc(p.waiting, func(id spec.RuntimeID, _ messages.Instant) bool { return !placed[id].Sleeps() })
}

// next returns the waiters for which there is a place.
func (p *places) next(most int) []spec.RuntimeID {
	if most == 0 {
		return p.first(len(p.waiting))
	}
	return p.first(most - len(p.held))
}

// first returns the n that have waited longest.
func (p *places) first(n int) []spec.RuntimeID {
	if n <= 0 || len(p.waiting) == 0 {
		return nil
	}
	line := slices.SortedFunc(maps.Keys(p.waiting), func(a, b spec.RuntimeID) int {
		return cmp.Or(cmp.Compare(p.waiting[a], p.waiting[b]), cmp.Compare(a, b))
	})
	return line[:min(n, len(line))]
}

// lacking is how many must fall asleep for the bound to hold with every waiter awake.
func (p *places) lacking(most int) int {
	if most == 0 {
		return 0
	}
	return max(len(p.held)+len(p.waiting)-most, 0)
}

// Asleep reports whether an agent is stopped for being idle, and nothing has called it since.
func (l *Ledger) Asleep(a *spec.Agent) bool {
	main := a.Sleeper()
	return main != nil && l.verdict(main.RuntimeID) == messages.Asleep
}

func (l *Ledger) verdict(id spec.RuntimeID) messages.Verdict {
	if a := l.accounts[id]; a != nil {
		return a.latest.verdict
	}
	return ""
}

// callWaiters asks for a pass over the sleepers that can have a place.
func (h *host) callWaiters() {
	if ids := h.ledger.places.next(h.settings.MaxAwake); len(ids) > 0 {
		h.next.add(messages.Wake{Tasks: ids})
	}
}
