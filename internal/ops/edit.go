package ops

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
)

// EditRefusal is the error of an edit that was refused, and its receipt.
type EditRefusal struct {
	Result       string            `json:"result"`
	Code         author.Code       `json:"code"`
	Identity     string            `json:"identity"`
	Field        author.Field      `json:"field,omitempty"`
	DesiredState spec.DesiredState `json:"desiredState,omitempty"`
	Message      string            `json:"error"`
}

func (r *EditRefusal) Error() string { return r.Message }

func (r EditRefusal) because(err error, asked Ref, selected *spec.Agent) error {
	r.Result, r.Code, r.Identity, r.Message = "error", author.CodeOf(err), cmp.Or(string(asked.ID), asked.Name), err.Error()
	if selected != nil {
		r.Identity = selected.BusIdentity()
	}
	return &r
}

func (c Catalog) target(agent Ref) author.Target {
	return author.Target{ID: agent.ID, Ref: agent.Name}
}

// TextEdit is the receipt of setting a name or a description.
type TextEdit struct {
	Result   author.Status `json:"result"`
	Identity string        `json:"identity"`
	Field    author.Field  `json:"field"`
	Value    *string       `json:"value"`
	Retired  bool          `json:"retired"`
}

// SetText sets an agent's name or description, or with nil clears it.
func (c Catalog) SetText(ctx context.Context, agent Ref, field author.Field, value *string) (TextEdit, error) {
	e, err := c.Set(ctx, c.target(agent), field, value)
	if err != nil {
		return TextEdit{}, EditRefusal{Field: field}.because(err, agent, e.Agent)
	}
	c.recordEdit(e, fmt.Sprintf("its %s was changed", field))
	return TextEdit{e.Status, e.Agent.BusIdentity(), field, value, e.Agent.Desired.State == spec.Retired}, nil
}

// AddressEdit is the receipt of setting an address.
type AddressEdit struct {
	Result     author.Status `json:"result"`
	ID         spec.AgentID  `json:"id"`
	Identity   string        `json:"identity"`
	Address    *string       `json:"address"`
	BusAddress *string       `json:"busAddress"`
	Retired    bool          `json:"retired"`
}

// SetAddress sets an agent's address, or with nil clears it.
func (c Catalog) SetAddress(ctx context.Context, agent Ref, address *string) (AddressEdit, error) {
	e, err := c.Set(ctx, c.target(agent), author.Address, address)
	if err != nil {
		return AddressEdit{}, EditRefusal{Field: author.Address}.because(err, agent, e.Agent)
	}
	c.recordEdit(e, "its address was changed")
	a := e.Agent
	return AddressEdit{e.Status, a.ID, a.BusIdentity(), address, orNull(a.BusAddress()), a.Desired.State == spec.Retired}, nil
}

// StateRequest suspends, retires or resumes an agent.
type StateRequest struct {
	Agent Ref
	spec.Desired
	// ManagedBy asserts the declaration's ownership marker.
	ManagedBy *string
}

// StateEdit is the receipt of a StateRequest.
type StateEdit struct {
	Result       author.Status     `json:"result"`
	Identity     string            `json:"identity"`
	DesiredState spec.DesiredState `json:"desired_state"`
	Reason       *string           `json:"reason"`
	ManagedBy    *string           `json:"managed_by"`
}

// SetDesiredState edits the declaration. The supervisor then stops or starts the tasks.
func (c Catalog) SetDesiredState(ctx context.Context, r StateRequest) (StateEdit, error) {
	if r.State != spec.Running && r.State != spec.Suspended && r.State != spec.Retired {
		return StateEdit{}, Invalid(fmt.Sprintf("unknown state %q: use running, suspended or retired", r.State))
	}
	e, err := c.Catalog.SetDesiredState(ctx, c.target(r.Agent), r.Desired, r.ManagedBy)
	if err != nil {
		return StateEdit{}, EditRefusal{DesiredState: r.State}.because(err, r.Agent, e.Agent)
	}
	c.recordEdit(e, strings.TrimSuffix(fmt.Sprintf("declared %s: %s", r.State, r.Reason), ": "))
	return StateEdit{e.Status, e.Agent.BusIdentity(), r.State, orNull(r.Reason), r.ManagedBy}, nil
}
