package messages

import (
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
)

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
	// AtPrompt marks an agent that is stuck because it waits for a person.
	AtPrompt bool `json:"atPrompt,omitempty"`
}

// ForPerson reports a fault that no model can cure, which skips the supervisors.
func (f Fault) ForPerson() bool {
	return f.AtPrompt || f.Kind == LoggedOutKind || f.Kind == NotReadyKind || f.Kind == BudgetLowKind || f.Kind == BudgetSpentKind
}

// Operator stands for the person above the root agent, who has no agent ID.
const Operator spec.AgentID = ""

// EpisodeID is the short name by which a person acknowledges a fault.
type EpisodeID string

// Closure says why an episode needs no more attention.
type Closure string

// An episode without a closure is open.
const (
	// Answered: the supervisor archived the message.
	Answered Closure = "answered"
	// Acknowledged: somebody ran `st2 faults ack`.
	Acknowledged Closure = "acknowledged"
	// Resolved: the condition ended before anybody answered.
	Resolved Closure = "resolved"
)

// Episode is a fault from its first occurrence until its condition ends.
type Episode struct {
	ID EpisodeID `json:"id"`
	Fault
	RaisedAt time.Time `json:"raisedAt"`
	LastAt   time.Time `json:"lastAt"`
	Count    int       `json:"count"`
	// Hops lists who was told, in order.
	Hops    []Hop   `json:"hops"`
	Closure Closure `json:"closure,omitempty"`
	// Ended means that the condition is over.
	Ended bool `json:"ended,omitempty"`
	// Address is the agent's when the episode passed the root, so that the inbox reads no declaration.
	Address spec.Address `json:"address,omitempty"`
	// Unheard means that it has passed the root, and on-escalation has failed.
	Unheard bool `json:"unheard,omitempty"`
	// Waited is the age of the last hop when the episode was read.
	Waited time.Duration `json:"-"`
}

// Hop is one telling of a fault. The message's name is stored before the
// message is written, so whoever finishes an interrupted hop cannot repeat it.
type Hop struct {
	To      spec.AgentID `json:"to"`
	Message string       `json:"message,omitempty"`
	At      time.Time    `json:"at"`
	Filed   bool         `json:"filed"`
}

// LastHop returns the latest hop, if there is one.
func (e Episode) LastHop() (Hop, bool) {
	if len(e.Hops) == 0 {
		return Hop{}, false
	}
	return e.Hops[len(e.Hops)-1], true
}

// Told reports whether anybody has been handed the fault.
func (e Episode) Told() bool {
	return slices.ContainsFunc(e.Hops, func(h Hop) bool { return h.Filed })
}

// Settled reports that the episode has nowhere further to go. A fault that
// resolved by itself is still told once.
func (e Episode) Settled() bool {
	return e.Closure != "" && (e.Closure != Resolved || e.Told())
}

// PassedRoot reports whether the episode has come to the operator.
func (e Episode) PassedRoot() bool {
	hop, told := e.LastHop()
	return e.Unheard || told && hop.To == Operator
}
