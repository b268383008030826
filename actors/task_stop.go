package actors

import (
	"cmp"
	"fmt"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

const (
	// stopGrace is the time between asking a group to end and killing it.
	stopGrace = 5 * time.Second
	// killPatience is how long a killed group may last before the stop has failed.
	killPatience = 5 * time.Second
	// A group's end raises no event, so it is checked at growing intervals.
	firstCheck, slowestCheck = 2 * time.Millisecond, 250 * time.Millisecond
)

// stop is a stop in progress.
type stop struct {
	generation messages.Generation
	reason     string
	// tearsDown is false when only the remains of an ended task are swept away.
	tearsDown bool
	sleeps    bool
	// sweeps is false after a crash, whose relaunch must not wait, and in a teardown, which sweeps once for all.
	sweeps   bool
	deadline messages.Instant
	pause    time.Duration
	checking bool
}

// WhyNotReplace says why a task, as seen, cannot be replaced. meant, if set, is
// the only generation that may be stopped.
func WhyNotReplace(t messages.Target, seen messages.Observation, meant messages.GenerationID) string {
	switch {
	case t.Task == nil:
		return "it is not declared on this host"
	case t.Agent.Desired.State != spec.Running:
		return "its agent is " + string(t.Agent.Desired.State)
	case t.Task.Lifecycle == spec.AdoptOnly:
		return "it is adopt-only"
	case seen.Life == messages.Unproven:
		return "its state cannot be proved: " + seen.Reason
	case seen.Life != messages.Alive:
		return "it is not running"
	case meant != "" && meant != seen.Generation.ID():
		return "another generation of it is running now"
	}
	return ""
}

// whyNotReplace adds what only a pass knows.
func (t *task) whyNotReplace() string {
	switch order := t.order; {
	case order.Task != nil && order.Want != messages.Run:
		return order.Because
	case t.phase == stopping || t.phase == killing:
		return "it is not running"
	default:
		return cmp.Or(WhyNotReplace(order.Target, order.Seen, order.Replace.Generation), order.Refusal.Reason)
	}
}

func (t *task) beginStop(reason string) effects {
	seen := t.order.Seen
	t.phase = askingToStop
	t.stop = &stop{generation: seen.Generation, reason: reason, tearsDown: t.order.Want != messages.Run}
	t.stop.sleeps = t.order.Want == messages.Sleep
	t.stop.sweeps = t.plan.Mode != Teardown && (t.stop.tearsDown || seen.Life == messages.Alive)
	if t.order.Replace.Task != "" && t.outcome.NotReplaced == "" {
		t.account.replaced = seen.Generation
	}
	return effects{messages.AskToStop{Generation: seen.Generation}}
}

func (t *task) stopAsked(now messages.Instant, err string) effects {
	if err != "" {
		return t.stopFailed(now, err)
	}
	t.phase, t.stop.deadline = stopping, now.Add(stopGrace)
	return append(t.announce(messages.Stopping, t.stop.reason), t.checkLater(now)...)
}

func (t *task) checkLater(now messages.Instant) effects {
	t.stop.pause = longer(t.stop.pause, firstCheck, slowestCheck)
	return t.alarm.setFor(now, now.Add(t.stop.pause))
}

func (t *task) check(now messages.Instant) effects {
	if t.stop.checking {
		return nil
	}
	if t.phase == stopping && now >= t.stop.deadline {
		t.phase, t.stop.deadline, t.stop.pause = killing, now.Add(killPatience), 0
	}
	t.stop.checking = true
	return effects{messages.CheckGone{Generation: t.stop.generation, Kill: t.phase == killing, Sweep: t.stop.sweeps}}
}

func (t *task) checked(now messages.Instant, m messages.Checked) effects {
	if t.stop == nil || !t.stop.checking || m.Generation != t.stop.generation {
		return nil
	}
	t.stop.checking = false
	switch {
	case m.Gone:
		return t.stopped()
	case t.phase == killing && now >= t.stop.deadline:
		t.outcome.Late = true
		return t.stopFailed(now, "its processes outlive SIGKILL")
	}
	return t.checkLater(now)
}

func (t *task) stopped() effects {
	t.recordStop()
	t.alarm, t.pause, t.outcome.Late = alarm{}, 0, true
	verdict := messages.Waiting
	if t.stop.sleeps {
		verdict = messages.Asleep
	} else if t.stop.tearsDown {
		verdict = messages.Stopped
	}
	out := t.conclude(verdict, t.stop.reason)
	if t.plan.resident() || t.order.Want == messages.Run {
		out = append(out, t.wake()...)
	}
	return out
}

func (t *task) stopFailed(now messages.Instant, why string) effects {
	t.outcome.Err = fmt.Sprintf("kill %s: %s", t.id, why)
	return t.retry(now, messages.StopFailed, "it cannot be stopped: "+why)
}
