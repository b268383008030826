package actors

import (
	"fmt"

	"github.com/st2/st2/messages"
)

// A task falls asleep by marking, looking once more, and stopping. It wakes by
// taking a place, unmarking, and launching. A mark beside a live task is removed.

// dozes reports whether this pass is to try the sleep that was asked for.
func (t *task) dozes() bool {
	return t.order.Want == messages.Run && t.order.Sleeps() && t.doze.Generation == t.order.Seen.Generation && !t.account.roused
}

func (t *task) markSleep() effects {
	seen := t.order.Seen
	t.phase = marking
	return effects{messages.MarkSleep{Subject: messages.Subject{
		Sighting: messages.Sighting{Target: t.order.Target, Life: seen.Life, Generation: seen.Generation}, Main: seen.Generation,
	}}}
}

func (t *task) marked(now messages.Instant, m messages.RestSeen) effects {
	if t.phase != marking {
		return nil
	}
	doze, rest := t.doze, m.Rest[0]
	if t.doze = (messages.Doze{}); rest.WhyAwake() != "" || rest.Idle() < doze.After || t.account.roused {
		t.order.Seen.Sleep = messages.Abandoned
		return t.decide(now)
	}
	t.order.Want = messages.Sleep
	return t.beginStop(doze.Reason)
}

// sleepsOn reports a task that is down, and that nothing has called.
func (t *task) sleepsOn() bool {
	order := t.order
	return order.Want == messages.Sleep || order.Want == messages.Run && order.Seen.Sleep == messages.Sleeping && !t.account.roused
}

// hasFalseMark reports a mark that stands for no sleep. That of an agent which
// is to wake stays until the launch, so that the wait is not taken for a crash.
func (t *task) hasFalseMark() bool {
	seen := t.order.Seen
	return seen.Sleep == messages.Abandoned || seen.Sleep != messages.Unmarked && t.order.Want == messages.Collect
}

func (t *task) unmarkSleep(p phase) effects {
	t.phase = p
	return effects{messages.UnmarkSleep{Agent: t.order.Agent}}
}

func (t *task) unmarked(now messages.Instant, err string) effects {
	if err != "" {
		t.outcome.Err = fmt.Sprintf("%s: %s", t.id, err)
	}
	if t.phase == waking && err != "" {
		return t.notLaunched(now, messages.NotLaunched{Reason: err})
	}
	called := t.order.Seen.Sleep == messages.Called
	if t.order.Seen.Sleep = messages.Unmarked; t.phase != waking {
		return t.decide(now)
	}
	what := "was woken on request"
	if called {
		what = "was woken by mail"
	}
	t.record(messages.WokeEvent, messages.Generation{}, what)
	t.woken = true
	return t.launch()
}

func (t *task) hasPlace(now messages.Instant) bool {
	return !t.order.Sleeps() || t.ledger.places.take(now, t.id, t.ledger.catalog.settings.MaxAwake)
}

func (t *task) awaitPlace() effects {
	return t.conclude(messages.NoPlace, fmt.Sprintf("it waits for another agent to fall asleep, since max-awake is %d", t.ledger.catalog.settings.MaxAwake))
}
