package actors

import (
	"fmt"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// countUnheardLaunch spends the budget for a launch whose answer a panic has swallowed.
func (t *task) countUnheardLaunch(now messages.Instant) {
	a, seen := t.account, t.order.Seen
	if !a.starting || seen.Life == messages.Unproven || t.order.Agent == nil {
		return
	}
	if a.starting = false; seen.Generation.Exists() && seen.Generation != a.exitCounted {
		a.spend(now, t.order.Agent.Restart)
		a.charged = seen.Generation
	}
}

// adopt accounts for a live generation, whoever started it.
func (t *task) adopt(now messages.Instant) {
	if gen := t.order.Seen.Generation; t.account.live != gen {
		t.account.live = gen
		t.account.loseSight()
	}
	t.sight(now)
}

func (t *task) sight(now messages.Instant) {
	if t.order.Agent != nil && t.account.sight(now, t.order.Agent.Restart) {
		t.outcome.Recovered, t.account.troubled = true, false
	}
}

// countExit accounts for an exit, once for each generation.
func (t *task) countExit(now messages.Instant) {
	a, seen := t.account, t.order.Seen
	gen := seen.Generation
	if !gen.Exists() {
		gen = a.live
	}
	seenAlive := a.live == gen
	a.live = messages.Generation{}
	a.loseSight()
	if !gen.Exists() || gen == a.exitCounted {
		return
	}
	a.exitCounted = gen
	if seen.StopAsked {
		if gen == a.charged {
			a.refund()
		}
		if seenAlive && gen != a.stopRecorded {
			t.record(messages.StoppedEvent, gen, "was stopped on request")
		}
		return
	}
	t.recordExit(gen, seen.Exit, seenAlive)
	t.outcome.Exit = &seen.Exit
	if t.isCrash(now, seen.Exit) {
		what := seen.Exit.String()
		if name := t.order.Task.Name; name != spec.MainTask && len(t.order.Agent.Tasks) > 1 {
			what = fmt.Sprintf("task '%s' %s", name, what) // The agent itself may be well.
		}
		t.owe(t.fault(messages.CrashKind, what, fmt.Sprintf("PID %d %s.", gen.PID, seen.Exit)), gen)
	}
	if !seen.Exit.Known {
		a.lastUnknown = at(now)
	}
}

// startAfresh forgives a companion, which ends whenever its agent does.
func (t *task) startAfresh(now messages.Instant) {
	a := t.account
	if a.parked {
		t.record(messages.UnparkedEvent, messages.Generation{}, "was unparked with its agent")
		t.outcome.Recovered, a.troubled = true, false
	}
	a.budget = budget{}
}

// isCrash reports whether an exit is worth a supervisor's attention.
func (t *task) isCrash(now messages.Instant, exit messages.Exit) bool {
	order := t.order
	if !t.plan.resident() || order.Want != messages.Run || exit.Clean() {
		return false
	}
	policy, last := order.Agent.Restart, t.account.lastUnknown
	if !exit.Known && (!last.set || last.lasted(now, policy.Interval)) {
		return false
	}
	// In fail mode only the park is mailed, unless no relaunch can lead to one.
	return policy.Mode == spec.Delay || order.Task.Keep || order.Task.Lifecycle == spec.AdoptOnly
}

func (t *task) park(now messages.Instant) {
	a, seen := t.account, t.order.Seen
	a.parked, a.parkTold = true, false
	t.record(messages.ParkedEvent, messages.Generation{}, "was parked: its restart budget is spent")
	policy := t.order.Agent.Restart
	a.parkCause = fmt.Sprintf("It was launched %d times without staying up for %s, and last %s. It stays down until `st2 unpark %s`.",
		a.unrecovered, spec.FormatDuration(policy.Interval), seen.Exit, t.id)
	t.owe(t.crashLoop(), seen.Generation)
}

func (t *task) crashLoop() messages.Fault {
	return t.fault(messages.CrashLoopKind, "parked", t.account.parkCause)
}

func (t *task) fault(kind messages.FaultKind, what, cause string) messages.Fault {
	return t.plan.fault(t.order.Target, kind, what, cause)
}

func (t *task) doubt(now messages.Instant) {
	if !t.doubtSince.set {
		t.doubtSince, t.doubtTold = at(now), false
	}
	if t.order.Agent != nil && !t.doubtTold && t.doubtSince.lasted(now, doubtPatience) {
		t.doubtTold = true
		t.owe(t.fault(messages.IndeterminateKind, "is in an unknown state", t.order.Seen.Reason), messages.Generation{})
	}
}

// owe notes a fault. It is stored before the task does anything else, because
// a relaunch would clear the evidence for it.
func (t *task) owe(fault messages.Fault, tail messages.Generation) {
	t.account.troubled = true
	t.account.owed = &messages.OpenEpisode{Fault: fault, Tail: tail, Declared: t.order.Target}
}

func (t *task) raised(now messages.Instant, m messages.EpisodeOpened) effects {
	if t.phase != raising {
		return nil
	}
	t.account.owed = nil
	return append(effects{tell(messages.FaultKeeperActor, m)}, t.decide(now)...)
}

// awaitRecovery asks for the pass that will end a crash's episode, so that a
// later crash is told as a new one.
func (t *task) awaitRecovery(now messages.Instant) effects {
	a := t.account
	if !t.plan.resident() || !a.troubled || !a.upSince.set || t.order.Agent == nil {
		return nil
	}
	return t.alarm.setFor(now, max(now, a.upSince.at.Add(t.order.Agent.Restart.Interval)))
}
