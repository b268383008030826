package actors

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

const (
	// leastIdle is how long an agent must have been idle to make room for another.
	leastIdle = 5 * time.Second
	// An agent's viewers, drafts and processes end unannounced, so one that is
	// kept awake is looked at again: within these bounds, four times in its sleep-after.
	soonestLook, latestLook = 250 * time.Millisecond, 30 * time.Second
	// crowdedLook is the pause between looks while another agent waits for a place.
	crowdedLook = 2 * time.Second
)

// sleepWatch chooses the agents that are to fall asleep: those idle for their
// sleep-after, and the longest idle when places are lacking. Each task checks
// for itself before it stops. A host on which all sleep leaves it nothing to do.
type sleepWatch struct {
	plan    *Plan
	ledger  *Ledger
	awake   map[spec.RuntimeID]*wakeful
	looking bool
	alarm   alarm
	// crowdedAt is the last look at everybody for lack of a place.
	crowdedAt moment
	// overdue is the waiter for which a fault has been raised.
	overdue spec.RuntimeID
	// waiters holds the declaration of each task that has been seen waiting.
	waiters map[spec.RuntimeID]messages.Target
}

// wakeful is a live agent that may sleep.
type wakeful struct {
	messages.Subject
	// freeSince is unset while something keeps it awake. It guards against a step of the wall clock.
	freeSince moment
	lookAt    messages.Instant
	// dozing means that its task has been asked to sleep, and no pass has covered it since.
	dozing bool
}

func newSleepWatch(p *Plan, l *Ledger) Actor {
	return &sleepWatch{plan: p, ledger: l, awake: map[spec.RuntimeID]*wakeful{}, waiters: map[spec.RuntimeID]messages.Target{}}
}

func (w *sleepWatch) Step(now messages.Instant, m messages.Message) effects {
	var out effects
	switch m := m.(type) {
	case messages.PassEnded:
		w.follow(now, m)
	case messages.RestSeen:
		w.looking = false
		out = w.judge(now, m)
	case messages.Due:
		if !w.alarm.rings(m) {
			return nil
		}
	default:
		return nil
	}
	return slices.Concat(out, w.reportWait(now), w.lookOrWait(now))
}

// follow notes who is awake after a pass.
func (w *sleepWatch) follow(now messages.Instant, m messages.PassEnded) {
	for _, s := range m.Seen {
		account, known := w.ledger.accounts[s.ID], w.awake[s.ID]
		delete(w.waiters, s.ID)
		switch {
		case account == nil || !s.Sleeps() || !runs(account.latest.verdict):
			if delete(w.awake, s.ID); w.ledger.verdict(s.ID) == messages.NoPlace {
				w.waiters[s.ID] = s.Target
			}
		case known == nil || known.Generation != account.live:
			s.Life, s.Generation = messages.Alive, account.live
			w.awake[s.ID] = &wakeful{Subject: messages.Subject{Sighting: s, Main: s.Generation}, freeSince: at(now), lookAt: now.Add(s.Agent.SleepAfter)}
		case known.Agent != s.Agent:
			known.Target, known.dozing, known.lookAt = s.Target, false, now
		default:
			known.dozing = false
		}
	}
	if m.Full || m.Changed {
		places := &w.ledger.places
		maps.DeleteFunc(w.awake, func(id spec.RuntimeID, _ *wakeful) bool { _, holds := places.held[id]; return !holds })
		maps.DeleteFunc(w.waiters, func(id spec.RuntimeID, _ messages.Target) bool { _, waits := places.waiting[id]; return !waits })
	}
}

func runs(v messages.Verdict) bool {
	return v == messages.Adopted || v == messages.Started || v == messages.Restarted
}

// lacking is how many more must be asked to sleep.
func (w *sleepWatch) lacking() int {
	n := w.ledger.places.lacking(w.ledger.catalog.settings.MaxAwake)
	if n == 0 {
		return 0
	}
	for id := range w.ledger.places.held {
		if a := w.awake[id]; a != nil && a.dozing || w.ledger.verdict(id) == messages.Stopping {
			n--
		}
	}
	return max(n, 0)
}

func (w *sleepWatch) lookOrWait(now messages.Instant) effects {
	if w.looking {
		return nil
	}
	var next moment
	sooner := func(t messages.Instant) {
		if !next.set || t < next.at {
			next = at(t)
		}
	}
	crowded := w.lacking() > 0
	all := crowded && (!w.crowdedAt.set || w.crowdedAt.lasted(now, crowdedLook))
	if all {
		w.crowdedAt = at(now)
	}
	if crowded {
		sooner(w.crowdedAt.at.Add(crowdedLook))
	}
	var look messages.LookAtRest
	for _, a := range w.awake {
		if all || a.lookAt <= now {
			look.At = append(look.At, a.Subject)
		}
		sooner(a.lookAt)
	}
	if len(look.At) > 0 {
		slices.SortFunc(look.At, func(a, b messages.Subject) int { return cmp.Compare(a.ID, b.ID) })
		w.looking = true
		return effects{look}
	}
	if !next.set || w.alarm.set && w.alarm.at <= next.at {
		return nil
	}
	return w.alarm.setFor(now, next.at)
}

type idler struct {
	*wakeful
	idle time.Duration
}

func (w *sleepWatch) judge(now messages.Instant, m messages.RestSeen) (out effects) {
	var spare []idler
	for i, s := range m.At {
		a := w.awake[s.ID]
		if a == nil || a.Generation != s.Generation {
			continue
		}
		after := a.Agent.SleepAfter
		if a.lookAt = now.Add(min(max(after/4, soonestLook), latestLook)); m.Rest[i].WhyAwake() != "" {
			a.freeSince = moment{}
			continue
		}
		if !a.freeSince.set {
			a.freeSince = at(now)
		}
		idle := max(min(m.Rest[i].Idle(), now.Sub(a.freeSince.at)), 0)
		if idle >= after {
			out = append(out, a.doze(after, "it has been idle for "+spec.FormatDuration(after)))
			continue
		}
		if a.lookAt = now.Add(after - idle); idle >= leastIdle && !a.dozing {
			spare = append(spare, idler{a, idle})
		}
	}
	if len(m.At) < len(w.awake) {
		return out // The longest idle may be another.
	}
	slices.SortStableFunc(spare, func(a, b idler) int { return cmp.Compare(b.idle, a.idle) })
	for _, a := range spare[:min(len(spare), w.lacking())] {
		out = append(out, a.doze(leastIdle, "it is the longest idle, and max-awake leaves no room"))
	}
	return out
}

func (a *wakeful) doze(after time.Duration, reason string) messages.Effect {
	a.dozing = true
	return tell(messages.TaskActor(a.ID), messages.Doze{Generation: a.Generation, After: after, Reason: reason})
}

// reportWait raises a fault for the first in line, once the line has stood still for stuck-after.
func (w *sleepWatch) reportWait(now messages.Instant) effects {
	places, settings := &w.ledger.places, w.ledger.catalog.settings
	if _, waits := places.waiting[w.overdue]; waits {
		return nil
	}
	if w.overdue = ""; now.Sub(places.movedAt) < settings.StuckAfter {
		return nil
	}
	for _, id := range places.first(1) {
		if t, known := w.waiters[id]; known && now.Sub(places.waiting[id]) >= settings.StuckAfter {
			w.overdue = id
			return report(messages.Conditions{Raise: []messages.Fault{w.plan.fault(t, messages.NoPlaceKind, "cannot be woken", fmt.Sprintf(
				"max-awake is %d, and none of the agents that are awake has been idle for long enough in %s. `st2 why` says what keeps each awake. Raise max-awake, or suspend one.",
				settings.MaxAwake, spec.FormatDuration(settings.StuckAfter)))}})
		}
	}
	return nil
}
