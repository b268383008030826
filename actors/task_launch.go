package actors

import (
	"fmt"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// launchFailure is the last launch that started nothing. It spends no budget,
// and holds back the next attempt only while the declaration stays the same.
type launchFailure struct {
	agent   *spec.Agent
	reason  string
	retryAt messages.Instant
	// inThisPass holds it back too, since storing the fault can outlast the pause.
	inThisPass bool
}

func (t *task) considerLaunch(now messages.Instant) effects {
	a, order := t.account, t.order
	policy := order.Agent.Restart
	if order.Seen.Sleep != messages.Unmarked {
		a.last = moment{} // A wake is no restart, so it waits for no delay.
	}
	earliest, allowed := a.earliest(now, policy)
	switch {
	case a.parked:
		t.outcome.GaveUp, a.parkTold = !a.parkTold, true
		if !t.outcome.GaveUp {
			// The park may have outlasted its fault, which a suspension or a deleted file ends.
			fault := t.crashLoop()
			t.outcome.Lasting = &fault
		}
		return t.conclude(messages.Parked, "it kept dying, and is parked until it is unparked")
	case !allowed:
		t.park(now)
		return t.decide(now)
	case order.Refusal.Reason != "":
		t.outcome.Refusal = order.Refusal
		return t.conclude(messages.Refused, order.Refusal.Reason)
	case t.failure.agent == order.Agent && (t.failure.inThisPass || now < t.failure.retryAt):
		t.outcome.Err = fmt.Sprintf("launch %s: %s", t.id, t.failure.reason)
		return t.concludeUntil(now, max(now, t.failure.retryAt), messages.LaunchFailed, "it cannot be launched: "+t.failure.reason)
	case now < earliest:
		// The reason is quoted for as long as the wait lasts, so it does not count from now.
		wait := earliest.Sub(a.lastLaunch()).Round(time.Millisecond)
		return t.concludeUntil(now, earliest, messages.Waiting, fmt.Sprintf("its restart policy puts the next launch off until %s after the last", spec.FormatDuration(wait)))
	case !t.hasPlace(now):
		return t.awaitPlace()
	case startsHarness(order.Target):
		t.phase = queued
		return t.announce(messages.Queued, "it waits for other harnesses to finish starting")
	}
	return t.launch()
}

func startsHarness(t messages.Target) bool {
	return t.Task.Harness != nil
}

func (t *task) launch() effects {
	if t.order.Seen.Sleep != messages.Unmarked {
		return t.unmarkSleep(waking)
	}
	if t.order.Seen.Life == messages.Absent {
		return t.start()
	}
	t.phase = clearing
	return effects{messages.ClearRecord{Generation: t.order.Seen.Generation, Relaunch: true}}
}

func (t *task) start() effects {
	t.phase, t.account.starting = launching, true
	if t.order.Task.Kind == spec.PTY {
		return effects{messages.StartTerminal{Target: t.order.Target}}
	}
	return effects{messages.SpawnGate{Target: t.order.Target}}
}

func (t *task) launchStep(now messages.Instant, m messages.Message) effects {
	switch m := m.(type) {
	case messages.Spawned:
		return effects{messages.RecordGate{Target: t.order.Target}}
	case messages.Recorded:
		return effects{messages.OpenGate{Target: t.order.Target}}
	case messages.NotLaunched:
		t.account.starting = false
		return t.notLaunched(now, m)
	case messages.Launched:
		t.account.starting = false
		t.account.spend(now, t.order.Agent.Restart)
		t.account.live, t.account.charged, t.watched = m.Generation, m.Generation, m.Generation
		t.record(messages.LaunchedEvent, m.Generation, fmt.Sprintf("launched as PID %d", m.Generation.PID))
		t.pause, t.failure, t.account.roused = 0, launchFailure{}, false
		verdict := messages.Started
		if t.order.Seen.Generation.Exists() && !t.woken {
			verdict = messages.Restarted
		}
		return append(t.conclude(verdict, "it is running"), t.awaitRecovery(now)...)
	}
	return nil
}

func (t *task) notLaunched(now messages.Instant, m messages.NotLaunched) effects {
	first := t.pause == 0
	t.pause = longer(t.pause, firstRetry, t.plan.Audit)
	if m.Taken && first {
		// A holder started by an earlier supervisor got there first: look again.
		return append(t.conclude(messages.Unknown, m.Reason), t.wake()...)
	}
	t.failure = launchFailure{agent: t.order.Agent, reason: m.Reason, retryAt: now.Add(t.pause), inThisPass: true}
	t.owe(t.fault(messages.LaunchFailedKind, "cannot be launched", m.Reason), messages.Generation{})
	return t.decide(now)
}
