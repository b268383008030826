package actors

import (
	"cmp"
	"fmt"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

const (
	// firstRetry starts the growing pause after evidence or an effect has failed.
	firstRetry = 100 * time.Millisecond
	// doubtPatience is how long evidence may stay unproven before it is a fault.
	doubtPatience = 10 * time.Second
)

// phase names what a task is waiting for.
type phase int

const (
	// resting waits for the next Order.
	resting phase = iota
	raising
	showingPark
	withdrawingStop
	collecting
	queued
	clearing
	launching
	// marking tries to fall asleep, unmarking gives that up, and waking precedes a launch.
	marking
	unmarking
	waking
	askingToStop
	// stopping and killing wait, outside any pass, for the group to end.
	stopping
	killing
)

// task is the state machine of one process. It starts an effect only on an
// Order or on the answer to its last effect, so one is in flight at most.
type task struct {
	plan    *Plan
	id      spec.RuntimeID
	account *account
	ledger  *Ledger

	phase phase
	order messages.Order
	// outcome gathers the facts for this pass's verdict.
	outcome messages.Outcome
	alarm   alarm
	// watched is the generation whose exit the machine will report.
	watched messages.Generation
	// pause is the last of the growing pauses between retries.
	pause time.Duration
	// doubtSince starts the present run of unproven observations.
	doubtSince moment
	doubtTold  bool
	failure    launchFailure
	// stop is the latest, and nil before the first.
	stop *stop
	// doze is a request for the next pass.
	doze messages.Doze
	// woken means that this pass has ended its agent's sleep.
	woken bool
}

func (t *task) Step(now messages.Instant, m messages.Message) effects {
	switch m := m.(type) {
	case messages.Order:
		return t.obey(now, m)
	case messages.Exited:
		return t.exited(now, m.Generation)
	case messages.Due:
		return t.due(now, m)
	case messages.Checked:
		return t.checked(now, m)
	case messages.EpisodeOpened:
		return t.raised(now, m)
	case messages.Done:
		return t.done(now, m.Err)
	case messages.Doze:
		t.doze = m
		return t.wake()
	case messages.Rouse:
		t.account.roused = true
		return t.wake()
	case messages.RestSeen:
		return t.marked(now, m)
	case messages.Proceed:
		if t.phase == queued {
			return t.launch()
		}
	default:
		if t.phase == launching {
			return t.launchStep(now, m)
		}
	}
	return nil
}

func (t *task) obey(now messages.Instant, order messages.Order) effects {
	t.order, t.outcome, t.woken = order, messages.Outcome{}, false
	if order.Replace.Task != "" {
		t.outcome.NotReplaced = t.whyNotReplace()
	}
	if t.phase == stopping || t.phase == killing {
		if order.Afresh {
			t.startAfresh(now) // Only this order says so, and the launch comes in a later pass.
		}
		return t.announce(messages.Stopping, t.stop.reason)
	}
	t.alarm, t.failure.inThisPass = alarm{}, false
	t.countUnheardLaunch(now)
	switch order.Seen.Life {
	case messages.Unproven:
		t.account.loseSight()
		t.doubt(now)
	case messages.Alive:
		t.doubtSince = moment{}
		t.adopt(now)
	default:
		t.doubtSince = moment{}
		t.countExit(now)
	}
	if order.Afresh {
		t.startAfresh(now)
	}
	return t.decide(now)
}

// decide takes the next step towards the Order, or gives the verdict.
func (t *task) decide(now messages.Instant) effects {
	switch a := t.account; {
	case a.owed != nil:
		t.phase = raising
		return effects{*a.owed}
	case a.parked != a.parkShown && t.outcome.Err == "":
		t.phase = showingPark
		return effects{messages.ShowPark{Task: t.id, Parked: a.parked}}
	case t.hasFalseMark():
		return t.unmarkSleep(unmarking)
	}
	switch t.order.Seen.Life {
	case messages.Unproven:
		t.outcome.Err = fmt.Sprintf("cannot tell whether %s runs: %s", t.id, t.order.Seen.Reason)
		return t.retry(now, messages.Unknown, "its state cannot be proved, so st2 waits: "+t.order.Seen.Reason)
	case messages.Alive:
		return t.whileAlive(now)
	}
	return t.whileDown(now)
}

func (t *task) whileAlive(now messages.Instant) effects {
	seen := t.order.Seen
	switch {
	case t.order.Want == messages.Stop || t.order.Want == messages.Collect || t.order.Want == messages.Sleep:
		return t.beginStop(t.order.Because)
	case t.order.Replace.Task != "" && t.outcome.NotReplaced == "":
		// The operator asked for this launch, so it starts a new budget.
		t.account.budget = budget{}
		return t.beginStop("it is being replaced")
	case seen.StopAsked && t.account.upSince.lasted(now, stopGrace):
		t.phase = withdrawingStop
		return effects{messages.WithdrawStop{Generation: seen.Generation}}
	case t.dozes():
		return t.markSleep()
	}
	t.pause, t.failure, t.doze, t.account.roused = 0, launchFailure{}, messages.Doze{}, false
	out := append(t.conclude(messages.Adopted, "it is running"), t.awaitRecovery(now)...)
	if t.plan.resident() && t.watched != seen.Generation {
		t.watched = seen.Generation
		out = append(out, messages.WatchExit{Generation: seen.Generation})
	}
	return out
}

func (t *task) whileDown(now messages.Instant) effects {
	order := t.order
	hasRecord := order.Seen.Life != messages.Absent
	switch {
	case order.Want == messages.AsIs:
		return t.conclude(messages.Held, order.Because)
	case order.Want == messages.Run && order.Task.Lifecycle == spec.AdoptOnly:
		return t.conclude(messages.Held, "it is adopt-only, so st2 never launches it")
	case order.Want == messages.Run && order.Task.Keep && hasRecord && order.Seen.Generation != t.account.replaced:
		return t.conclude(messages.Kept, "it has ended, and `keep` protects its record from a relaunch")
	case order.Seen.Life == messages.Lingering:
		return t.beginStop("it has ended, but processes of its group are left")
	case t.sleepsOn():
		return t.conclude(messages.Asleep, cmp.Or(order.Because, "it is asleep; mail, `st2 attach` and `st2 nudge` wake it"))
	case order.Want == messages.Run:
		return t.considerLaunch(now)
	case order.Want == messages.Collect && hasRecord:
		t.phase = collecting
		return effects{messages.ClearRecord{Generation: order.Seen.Generation}}
	}
	return t.conclude(messages.Down, order.Because)
}

func (t *task) done(now messages.Instant, err string) effects {
	switch t.phase {
	case showingPark:
		if err == "" {
			t.account.parkShown = t.account.parked
		} else {
			t.outcome.Err = fmt.Sprintf("cannot publish the park of %s: %s", t.id, err)
		}
		return t.decide(now)
	case withdrawingStop:
		t.order.Seen.StopAsked = false
		return t.decide(now)
	case collecting:
		if err != "" {
			t.outcome.Err = fmt.Sprintf("rm %s: %s", t.id, err)
			return t.retry(now, messages.Down, t.order.Because)
		}
		return t.conclude(messages.Collected, t.order.Because)
	case clearing:
		if err != "" {
			return t.notLaunched(now, messages.NotLaunched{Reason: err})
		}
		return t.start()
	case unmarking, waking:
		return t.unmarked(now, err)
	case askingToStop:
		return t.stopAsked(now, err)
	}
	return nil
}

func (t *task) exited(now messages.Instant, gen messages.Generation) effects {
	switch {
	case t.phase == stopping || t.phase == killing:
		return t.check(now)
	case gen == t.watched && gen == t.account.live:
		// The watch was unbroken, so the task was alive until now.
		t.watched = messages.Generation{}
		t.sight(now)
	case t.phase != launching:
		return nil // Late or repeated.
	}
	if !t.plan.resident() {
		return nil
	}
	return t.wake()
}

func (t *task) due(now messages.Instant, m messages.Due) effects {
	switch {
	case !t.alarm.rings(m):
		return nil
	case t.phase == stopping || t.phase == killing:
		return t.check(now)
	}
	return t.wake()
}

func (t *task) wake() effects {
	return effects{tell(messages.HostActor, messages.Wake{Tasks: []spec.RuntimeID{t.id}})}
}

// conclude ends the task's part in a pass.
func (t *task) conclude(verdict messages.Verdict, reason string) effects {
	t.phase = resting
	return t.announce(verdict, reason)
}

// retry is conclude, with another pass after a growing pause.
func (t *task) retry(now messages.Instant, verdict messages.Verdict, reason string) effects {
	t.pause = longer(t.pause, firstRetry, t.plan.Audit)
	return t.concludeUntil(now, now.Add(t.pause), verdict, reason)
}

func (t *task) concludeUntil(now, until messages.Instant, verdict messages.Verdict, reason string) effects {
	out := t.conclude(verdict, reason)
	if t.plan.resident() {
		out = append(out, t.alarm.setFor(now, until)...)
	}
	return out
}

func (t *task) announce(verdict messages.Verdict, reason string) effects {
	o := t.outcome
	o.Target, o.Verdict, o.Reason = t.order.Target, verdict, reason
	t.outcome, t.account.latest = messages.Outcome{}, decision{o.Agent, verdict, reason}
	t.ledger.places.follow(t.id, verdict)
	out := effects{tell(messages.HostActor, o)}
	if o.Agent != nil {
		out = append(out, tell(messages.AgentActor(o.Agent.ID), o))
	}
	return out
}
