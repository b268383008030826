package messages

import (
	"fmt"
	"time"

	"github.com/st2/st2/catalog/spec"
)

// SleepState is what an agent's sleep mark means, given its task and its inbox.
type SleepState int

// Only a task that Sleeps has another state than Unmarked.
const (
	Unmarked SleepState = iota
	// Sleeping is stopped for being idle, and Called the same with mail waiting.
	Sleeping
	Called
	// Abandoned is the mark of a sleep whose stop never came.
	Abandoned
)

// Sleeps reports whether this is the task that its agent's sleep stops.
func (t Target) Sleeps() bool { return t.Agent != nil && t.Task != nil && t.Agent.Sleeper() == t.Task }

// Rest is the evidence on whether a live agent may be put to sleep.
type Rest struct {
	Signs
	// Err says what could not be examined.
	Err string
	// Mail means a message that it has not been told of. Told is when it last took one in.
	Mail bool
	Told time.Time
	// Work describes a process that it has started for its work.
	Work string
}

// WhyAwake says what keeps the agent from sleeping. It is "" only if nothing could be lost.
func (r Rest) WhyAwake() string {
	switch {
	case r.Err != "":
		return r.Err
	case r.Prompt != "":
		return fmt.Sprintf("it waits at a %s prompt", r.Prompt)
	case r.reported() && r.Turn != TurnIdle && r.Turn != TurnActive:
		return "its harness is " + string(r.Turn)
	case r.Pulse.Viewers > 0:
		return "somebody is attached to its terminal"
	case r.Work != "" && r.Turn != TurnActive && r.Turn != TurnUnknown:
		return "it has started " + r.Work + ", which still runs"
	case r.WhyNotIdle() != "":
		return r.WhyNotIdle()
	case r.Pulse.Terminal && r.At.Sub(r.Pulse.LastOutput) < quietFor: // Only that shows a subagent at work between turns.
		return "it is printing"
	case r.Mail:
		return "it has mail that it has not been told of"
	case !r.Pulse.Known || r.Started.IsZero():
		return "when it last did anything is unknown"
	}
	return ""
}

// Idle is the time since its last turn, output or mail, by the wall clock.
func (r Rest) Idle() time.Duration {
	return r.At.Sub(later(later(r.Started, r.Since), later(r.Pulse.LastOutput, r.Told)))
}

// What a sleeper's task is told outside a pass.
type (
	// Doze asks that generation to sleep, if it has still been idle for After.
	Doze struct {
		Generation Generation
		After      time.Duration
		// Reason completes "it fell asleep".
		Reason string
	}
	// Rouse wakes it, though it has no mail.
	Rouse struct{}
)

// The steps of falling asleep and waking.
type (
	// MarkSleep writes the mark, which holds back the agent's courier, and then
	// looks. So whatever mail the look misses is not announced. Answer: RestSeen.
	MarkSleep struct {
		passTask
		Subject Subject
	}
	// UnmarkSleep removes the mark. Answer: Done.
	UnmarkSleep struct {
		passTask
		Agent *spec.Agent
	}
)

// The sleep service's messages and effects.
type (
	// LookAtRest examines live agents. Answer: RestSeen.
	LookAtRest struct {
		task
		At []Subject
	}
	// RestSeen has the evidence on each subject, in order.
	RestSeen struct {
		At   []Subject
		Rest []Rest
	}
	// WatchSleepers watches the inboxes of these agents. With Only, it stops
	// watching all others. Answer: SleepersWatched.
	WatchSleepers struct {
		task
		Targets []Target
		Only    bool
	}
	// SleepersWatched gives each one's inbox, and those whose mail came before the watch.
	SleepersWatched struct {
		Inboxes map[string]spec.RuntimeID
		Only    bool
		Called  []spec.RuntimeID
	}
	// MailCame lists new files in those inboxes.
	MailCame struct{ Paths []string }
)

func (Doze) message()            {}
func (Rouse) message()           {}
func (RestSeen) message()        {}
func (SleepersWatched) message() {}
func (MailCame) message()        {}
