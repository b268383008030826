package messages

import "github.com/st2/st2/catalog/spec"

// Reconcile hands an agent its part of a pass: one Order for each covered
// task. It carries all that the agent needs, so a new actor needs no history.
type Reconcile struct {
	Agent  *spec.Agent
	Orders []Order
	// Halt stops the tasks whatever the agent's desired state.
	Halt bool
	// Strays means that a task which it no longer declares may still run.
	Strays bool
	// Hold, if set, says why no task may be launched on this host yet.
	Hold string
}

// Want is the state that a task should be brought to.
type Want int

// The agent actor chooses one for each task.
const (
	// AsIs neither starts nor stops.
	AsIs Want = iota
	Run
	Stop
	// Collect is Stop, and on a later pass the removal of the dead record.
	Collect
	// Sleep is Stop for an idle agent's main task and companions.
	Sleep
)

// Order hands a task its part of a pass.
type Order struct {
	Target
	Seen Observation
	Want Want
	// Because says why the task is not wanted running.
	Because string
	// Afresh gives a companion a new budget, because its agent has just been launched.
	Afresh bool
	// Refusal, if it has a Reason, forbids a launch.
	Refusal Refusal
	// Replace, if it names the task, asks for a new generation.
	Replace Replace
}

// Verdict is a task's decision in a pass, and the state that it leaves it in.
type Verdict string

// The verdicts.
const (
	Adopted   Verdict = "running"
	Started   Verdict = "launched"
	Restarted Verdict = "restarted"
	// Queued waits for one of the host's places for starting harnesses.
	Queued Verdict = "queued"
	// Waiting has a launch scheduled.
	Waiting      Verdict = "waiting"
	LaunchFailed Verdict = "launch failed"
	Refused      Verdict = "refused"
	Parked       Verdict = "parked"
	// Held is not running, and is not this supervisor's to launch.
	Held Verdict = "held"
	// Kept is dead, with a record that `keep` protects.
	Kept       Verdict = "kept"
	Stopping   Verdict = "stopping"
	Stopped    Verdict = "torn down"
	StopFailed Verdict = "stop failed"
	Collected  Verdict = "collected"
	// Asleep is stopped for being idle. NoPlace would be launched, but for max-awake.
	Asleep  Verdict = "asleep"
	NoPlace Verdict = "no place"
	// Down is not running, as wanted.
	Down    Verdict = "down"
	Unknown Verdict = "unknown"
)

// Outcome is a task's verdict, told to its agent and to the host.
type Outcome struct {
	Target
	Verdict Verdict
	// Reason is the verdict in a sentence.
	Reason string
	// Err is set when the verdict is a failure of st2's.
	Err string
	// Refusal goes with the verdict Refused.
	Refusal Refusal
	// Late marks the end of a wait, which comes outside any pass.
	Late bool
	// Exit is set once for each generation that ended unasked.
	Exit *Exit
	// GaveUp marks the pass in which the task was parked.
	GaveUp bool
	// Lasting is a fault that still holds. It is raised again if its episode has ended.
	Lasting *Fault
	// Recovered means that it has stayed up for its restart interval.
	Recovered bool
	// NotReplaced says why the Order's Replace was refused.
	NotReplaced string
	// Events are what has happened to the task since its last verdict.
	Events []Event
}

// Proceed gives a Queued task its place.
type Proceed struct{}

func (Reconcile) message() {}
func (Order) message()     {}
func (Outcome) message()   {}
func (Proceed) message()   {}
