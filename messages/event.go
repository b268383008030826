package messages

import "github.com/st2/st2/catalog/spec"

// EventKind says what sort of thing has happened.
type EventKind string

// The kinds of event.
const (
	LaunchedEvent EventKind = "launched"
	ExitedEvent   EventKind = "exited"
	StoppedEvent  EventKind = "stopped"
	ParkedEvent   EventKind = "parked"
	UnparkedEvent EventKind = "unparked"
	SleptEvent    EventKind = "slept"
	WokeEvent     EventKind = "woke"
	FaultEvent    EventKind = "fault"
	MailEvent     EventKind = "mail"
	TurnEvent     EventKind = "turn"
	RetryEvent    EventKind = "retry"
	EditEvent     EventKind = "edit"
	AnswerEvent   EventKind = "answer"
	JobEvent      EventKind = "job"
)

// EventKinds lists them all.
var EventKinds = []EventKind{
	LaunchedEvent, ExitedEvent, StoppedEvent, ParkedEvent, UnparkedEvent, SleptEvent, WokeEvent,
	FaultEvent, MailEvent, TurnEvent, RetryEvent, EditEvent, AnswerEvent, JobEvent,
}

// Event is one entry of the history. It holds no message body and no secret.
type Event struct {
	Kind  EventKind    `json:"kind"`
	Agent spec.AgentID `json:"agent"`
	// Address is the agent's at the time, if the writer knew it.
	Address spec.Address   `json:"address"`
	Task    spec.RuntimeID `json:"task,omitempty"`
	// Summary says what happened, with the agent as its subject.
	Summary string `json:"summary"`

	PID        int          `json:"pid,omitempty"`
	Generation GenerationID `json:"generation,omitempty"`
	ExitCode   *int         `json:"exitCode,omitempty"`
	Signal     int          `json:"signal,omitempty"`
	// Late marks an exit that no supervisor watched, whose time is when one found it.
	Late bool `json:"late,omitempty"`
	// Ref is the name of a message, or the ID of a fault or a job.
	Ref string `json:"ref,omitempty"`
	// From is the agent that sent a message or made an edit.
	From spec.AgentID `json:"from,omitempty"`
	// State is what a harness does, or where a job stands, from then on.
	State string `json:"state,omitempty"`
}

// EventOf starts an event about a declared agent.
func EventOf(kind EventKind, a *spec.Agent, summary string) Event {
	return Event{Kind: kind, Agent: a.ID, Address: a.Address, Summary: summary}
}
