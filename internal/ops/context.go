package ops

import (
	"fmt"
	"io"
	"time"

	"github.com/st2/st2/messages/bus"
)

// WriteContext replaces an agent's working state, and keeps the version before it.
func (m Mail) WriteContext(agent Ref, state io.Reader) (bytes int, err error) {
	owner, err := m.Declared(agent)
	if err != nil {
		return 0, err
	}
	text, err := readBody(state)
	if err != nil {
		return 0, err
	}
	if err := bus.CheckText(text); err != nil {
		return 0, fmt.Errorf("cannot write the context: %w", err)
	}
	return len(text), owner.Box.WriteContext(text)
}

// AppendDecision logs a decision and its reason, and returns the name of its file.
func (m Mail) AppendDecision(agent Ref, decision, why string) (bus.Name, error) {
	owner, err := m.Declared(agent)
	if err != nil {
		return "", err
	}
	return owner.Box.AppendDecision(decision, why)
}

// ContextRequest reads the working state, or with one of the other fields set something else.
type ContextRequest struct {
	Agent Ref
	// Decisions reads only the log, Full both, and Previous the state that the last write replaced.
	Decisions, Full, Previous bool
	// FreshWithin reads nothing unless the state is younger.
	FreshWithin *time.Duration
}

// Context is what an agent has written down. A part that was not asked for is empty.
type Context struct {
	State     string `json:"state"`
	Decisions string `json:"decisions"`
}

// ReadContext finds nothing, and no error, if the agent has written nothing.
func (m Mail) ReadContext(r ContextRequest) (Context, error) {
	owner, err := m.Declared(r.Agent)
	var state, log []byte
	switch {
	case err != nil || r.Decisions:
	case r.Previous:
		state, err = owner.Box.PreviousContext()
	default:
		var written time.Time
		if state, written, err = owner.Box.Context(); r.FreshWithin != nil && time.Since(written) >= *r.FreshWithin {
			state = nil
		}
	}
	if err == nil && (r.Decisions || r.Full) {
		log, err = owner.Box.Decisions()
	}
	return Context{string(state), string(log)}, err
}
