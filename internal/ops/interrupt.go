package ops

import (
	"context"
	"fmt"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness"
)

// Interruption is what became of an agent's turn.
type Interruption struct {
	Agent   spec.AgentID `json:"agent"`
	Address string       `json:"address"`
	// Interrupted is false if no turn was running.
	Interrupted bool `json:"interrupted"`
}

// Interrupt ends an agent's running turn by its harness's own interface. Where there is none, the error names the way.
func (m Mail) Interrupt(ctx context.Context, agent Ref) (Interruption, error) {
	if agent == (Ref{}) {
		return Interruption{}, Invalid("name the agent to interrupt")
	}
	to, err := m.Mailbox(agent)
	if err != nil {
		return Interruption{}, err
	}
	a, name := to.Agent, to.Address
	if a != nil {
		name = string(a.Address)
	}
	switch {
	case a != nil && a.Host != m.room.Scope.Host:
		return Interruption{}, fmt.Errorf("cannot interrupt %s from here: run the command on host %s", name, a.Host)
	case a == nil || a.Harness == nil && a.Deliver == "" || a.Task(spec.MainTask) == nil:
		return Interruption{}, fmt.Errorf("cannot interrupt %s: it has no harness that st2 drives; use `st2 attach %[1]s`", name)
	}
	interrupted, err := harness.Interrupt(ctx, m.room.Scope, a.Task(spec.MainTask).RuntimeID)
	if err != nil {
		return Interruption{}, fmt.Errorf("cannot interrupt %s: %w; use `st2 attach %[1]s`", name, err)
	}
	return Interruption{to.ID, to.Address, interrupted}, nil
}
