package ops

import (
	"context"
	"strings"

	"github.com/st2/st2/messages/bus"
)

// EmitRequest is an event for one agent, by default the actor.
type EmitRequest struct {
	To Ref
	bus.Event
	Draft
	Supersede bool
}

// EmitStatus says whether an event was new.
type EmitStatus string

// A repeated ID is deduplicated.
const (
	EventCreated      EmitStatus = "created"
	EventDeduplicated EmitStatus = "deduplicated"
)

// Emitted is an event that is durably in its agent's mail.
type Emitted struct {
	Status   EmitStatus `json:"status"`
	Filename bus.Name   `json:"filename"`
	// Recipient is the agent's bus identity.
	Recipient string `json:"recipient"`
}

// Emit puts an event of a declared stream in an inbox.
func (m Mail) Emit(ctx context.Context, r EmitRequest) (Emitted, error) {
	switch {
	case strings.TrimSpace(r.ID) == "":
		return Emitted{}, Invalid("--event-id cannot be empty")
	case r.To == (Ref{}) && m.actorName() == "":
		return Emitted{}, Invalid("name the agent: give its address or --id, or set $ST_AGENT")
	case r.To == (Ref{Name: string(m.actor.ID)}): // Adapters pass "$ST_AGENT", which is an ID.
		r.To = Ref{ID: m.actor.ID}
	}
	to, err := m.Mailbox(r.To)
	if err == nil {
		err = m.room.CheckStream(to, r.Stream)
	}
	if err != nil {
		return Emitted{}, err
	}
	message, err := r.message()
	if err != nil {
		return Emitted{}, err
	}
	message.Event = r.Event
	e, err := m.room.Emit(ctx, to, message, r.Supersede)
	status := EventDeduplicated
	if e.New {
		status = EventCreated
	}
	return Emitted{status, e.Name, to.Agent.BusIdentity()}, err
}
