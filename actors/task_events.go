package actors

import (
	"fmt"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// record adds an event to the task's next verdict, which takes it to the history.
func (t *task) record(kind messages.EventKind, gen messages.Generation, what string) *messages.Event {
	e := taskEvent(kind, t.order.Target, what)
	if e.Agent == "" {
		e.Agent = t.order.Seen.Owner
	}
	if gen.Exists() {
		e.PID, e.Generation = gen.PID, gen.ID()
	}
	t.outcome.Events = append(t.outcome.Events, e)
	return &t.outcome.Events[len(t.outcome.Events)-1]
}

func taskEvent(kind messages.EventKind, t messages.Target, what string) messages.Event {
	if t.Agent == nil {
		return messages.Event{Kind: kind, Task: t.ID, Summary: fmt.Sprintf("the undeclared task %s %s", t.ID, what)}
	}
	if t.Task.Name != spec.MainTask {
		what = fmt.Sprintf("task '%s' %s", t.Task.Name, what)
	}
	e := messages.EventOf(kind, t.Agent, what)
	e.Task = t.ID
	return e
}

// recordExit says so if the time of the event is not that of the exit.
func (t *task) recordExit(gen messages.Generation, exit messages.Exit, seenAlive bool) {
	what := exit.String()
	if !seenAlive {
		what += ", while no supervisor watched it"
	}
	e := t.record(messages.ExitedEvent, gen, what)
	e.Late = !seenAlive
	if e.Signal = exit.Signal; exit.Known && exit.Signal == 0 {
		e.ExitCode = &exit.Code
	}
}

// recordStop records the end of a stop, unless the task had ended by itself before.
func (t *task) recordStop() {
	if gen := t.stop.generation; gen != t.account.exitCounted {
		t.account.stopRecorded = gen
		if t.stop.sleeps && t.order.Sleeps() {
			t.record(messages.SleptEvent, gen, "fell asleep: "+t.stop.reason)
		} else {
			t.record(messages.StoppedEvent, gen, "was stopped: "+t.stop.reason)
		}
	}
}
