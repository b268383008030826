package messages

import "github.com/st2/st2/catalog/spec"

// FaultClass says which part of the system failed.
type FaultClass string

// The fault classes.
const (
	LifecycleFault FaultClass = "lifecycle"
	HarnessFault   FaultClass = "harness"
	ProviderFault  FaultClass = "provider"
	TaskFault      FaultClass = "task"
	HookFault      FaultClass = "hook"
	DeliveryFault  FaultClass = "delivery"
)

// FaultKind is a short, stable word for what happened, such as "crash-loop".
// It is the tag of the fault's message.
type FaultKind string

// FaultKey names a condition. Raising it again while its episode lasts only
// counts a repeat; after the episode has ended it starts a new one.
type FaultKey struct {
	Agent spec.AgentID   `json:"agent"`
	Task  spec.RuntimeID `json:"task,omitempty"`
	Class FaultClass     `json:"class"`
	Kind  FaultKind      `json:"kind"`
}

// Fault is a failure, with what its supervisor needs to act on it.
type Fault struct {
	FaultKey
	// Summary is one line, the subject of the message.
	Summary string `json:"summary"`
	Cause   string `json:"cause"`
	// Output is the tail of what the task printed.
	Output string `json:"output,omitempty"`
	// Recovery is the argv of the command that would help.
	Recovery []string `json:"recovery,omitempty"`
}
