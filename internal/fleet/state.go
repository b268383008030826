package fleet

import (
	"cmp"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// State is the one word that every view prints for an agent or a task.
type State string

// The states. docs/operating.md gives their meanings.
const (
	NeedsYou   State = "needs-you"
	Parked     State = "parked"
	Failed     State = "failed"
	Stuck      State = "stuck"
	Unknown    State = "unknown"
	Limited    State = "limited"
	Restarting State = "restarting"
	Stopped    State = "stopped"
	Starting   State = "starting"
	Working    State = "working"
	Idle       State = "idle"
	Running    State = "running"
	Asleep     State = "asleep"
	Finished   State = "finished"
	Suspended  State = "suspended"
	Retired    State = "retired"
)

// States lists them all, the most urgent first.
var States = []State{
	NeedsYou, Parked, Failed, Stuck, Unknown, Limited, Restarting, Stopped,
	Starting, Working, Idle, Running, Asleep, Finished, Suspended, Retired,
}

// Urgency is how much a state should catch the eye.
type Urgency int

// From Doubtful on, the operator should look.
const (
	AtRest Urgency = iota
	Well
	Doubtful
	Urgent
)

// Urgency ranks the state.
func (s State) Urgency() Urgency {
	switch s {
	case NeedsYou, Parked, Failed, Stuck:
		return Urgent
	case Unknown, Limited, Restarting, Stopped:
		return Doubtful
	case Starting, Working, Idle, Running:
		return Well
	}
	return AtRest
}

// Status is a state with its cause. Cause holds no age, and may be empty.
type Status struct {
	State State
	Cause string
}

func (s Status) String() string {
	if s.Cause == "" {
		return string(s.State)
	}
	return string(s.State) + ": " + s.Cause
}

// Facts is all that a state depends on. An agent's are those of the task that stands for it.
type Facts struct {
	Desired spec.Desired
	// Unlaunchable says why the declaration can start nothing.
	Unlaunchable    string
	Keep, AdoptOnly bool

	// Seen is the process. Of another host's, it is what the bus lets one infer.
	Seen   messages.Observation
	Remote bool
	// Frozen means that its terminal's holder has been stopped by a signal.
	Frozen bool

	// Mute means that there is a supervisor, and it did not answer.
	Supervised, Mute bool
	Parked, Asleep   bool
	// Sleeps means that a stop may have been for sleep, so that the next launch is no restart.
	Sleeps bool
	// Verdict and Reason are the supervisor's latest decision, if it has made one.
	Verdict messages.Verdict
	Reason  string
	// Held says why an agent that has moved to this host is not launched yet.
	Held string

	// Harness is zero unless a driver has reported on this launch. Driven means
	// that one should, and Overdue that it has given up waiting for its harness.
	Harness         bus.Observed
	Driven, Overdue bool
	Stuck           *messages.Stuck
	// OverBudget says which budget keeps it from starting a turn.
	OverBudget string
}

// StateOf is the only place where a state is worked out.
func StateOf(f Facts) Status {
	switch declared := f.Desired.State; {
	case f.Seen.Life == messages.Unproven && (declared == spec.Running || !f.Remote):
		return Status{Unknown, f.Seen.Reason}
	case declared == spec.Suspended:
		return Status{Suspended, f.Desired.Reason}
	case declared == spec.Retired:
		return Status{Retired, f.Desired.Reason}
	case f.Seen.Life == messages.Alive:
		return whileAlive(f)
	}
	return whileDown(f)
}

func whileAlive(f Facts) Status {
	switch h := f.Harness; {
	case f.Frozen:
		return Status{Unknown, "its terminal's holder has been stopped by a signal"}
	case h.State == bus.HarnessLoggedOut:
		return Status{NeedsYou, "it is logged out"}
	case f.OverBudget != "" && h.State != bus.HarnessActive && h.State != bus.HarnessUnknown:
		return Status{Limited, f.OverBudget}
	case h.State == bus.HarnessRateLimited && h.Until != 0:
		return Status{Limited, "until " + h.Until.Time().Local().Format("Mon 15:04") + ", " + h.Reason}
	case h.State == bus.HarnessRateLimited:
		return Status{Limited, cmp.Or(h.Reason, "its provider's rate limit")}
	case h.State == bus.HarnessFailed:
		return Status{Failed, cmp.Or(h.Reason, "its last turn failed")}
	case h.State == bus.HarnessUnknown && f.Driven:
		return Status{Unknown, "its driver has stopped reporting"}
	case h.State != bus.HarnessUnknown && h.Ask != "" && h.Ask != bus.AskNone:
		return Status{NeedsYou, messages.Stuck{Reason: messages.StuckAtPrompt, Ask: messages.Prompt(bus.OneLine(string(h.Ask)))}.String()}
	case f.Overdue && h.State == "":
		return Status{NeedsYou, "it has not come up, and may be at a login or trust dialog"}
	case f.Stuck != nil:
		return Status{Stuck, f.Stuck.String()}
	case h.State == bus.HarnessActive:
		return Status{State: Working}
	case h.State == bus.HarnessIdle:
		return Status{State: Idle}
	case f.Driven && h.State == "":
		return Status{State: Starting}
	}
	return Status{State: Running}
}

func whileDown(f Facts) Status {
	var exit string
	if f.Seen.Exit.Known && !f.Seen.StopAsked {
		exit = "it " + f.Seen.Exit.String()
	}
	switch {
	case f.AdoptOnly:
		return Status{Finished, cmp.Or(exit, "it is adopt-only")}
	case f.Keep && f.Seen.Life != messages.Absent:
		return Status{Finished, exit}
	case f.Unlaunchable != "":
		return Status{Failed, f.Unlaunchable}
	case f.Parked:
		return Status{Parked, exit}
	case f.Asleep:
		return Status{State: Asleep}
	case !f.Supervised:
		return Status{Stopped, exit}
	case f.Mute:
		return Status{Unknown, "it is not seen running, and the supervisor does not answer"}
	case f.Held != "":
		return Status{Starting, f.Held}
	case f.Verdict == messages.LaunchFailed || f.Verdict == messages.Refused:
		return Status{Failed, f.Reason}
	case f.Verdict == messages.NoPlace:
		return Status{Starting, f.Reason}
	case f.Sleeps && f.Seen.StopAsked:
		return Status{State: Starting}
	case f.Seen.Generation.Exists() || f.Verdict == messages.Waiting || runs(f.Verdict):
		return Status{Restarting, exit}
	}
	return Status{Starting, f.Reason}
}

// runs reports a verdict that left its task running.
func runs(v messages.Verdict) bool {
	return v == messages.Adopted || v == messages.Started || v == messages.Restarted
}
