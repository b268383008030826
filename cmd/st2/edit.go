package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
)

// editArgs is "(REF | --id ID) [VALUE]". One list of words would not let flags stand between the two.
type editArgs struct {
	First  *string `arg:"" optional:"" name:"agent" help:"The agent's identity or host.identity. Leave it out with --id."`
	Second *string `arg:"" optional:"" name:"value" help:"The new value."`
	idFlag
	hostFlag
	receiptFlag
}

func (a editArgs) split(wantValue bool, usage string) (author.Target, *string, error) {
	t := author.Target{ID: a.ID, Actor: spec.AgentID(os.Getenv(spec.EnvAgent))}
	switch {
	case a.ID != "" && a.Second == nil && (a.First != nil) == wantValue:
		return t, a.First, nil
	case a.ID == "" && a.First != nil && (a.Second != nil) == wantValue:
		t.Ref = *a.First
		return t, a.Second, nil
	}
	return t, nil, usageError("expected an agent or --id, then " + usage)
}

// editRefusal is the receipt of an edit that was refused.
type editRefusal struct {
	Result       string            `json:"result"`
	Code         author.Code       `json:"code"`
	Identity     string            `json:"identity"`
	Field        author.Field      `json:"field,omitempty"`
	DesiredState spec.DesiredState `json:"desiredState,omitempty"`
	Error        string            `json:"error"`
}

func (a editArgs) refused(r editRefusal, t author.Target, selected *spec.Agent, err error) error {
	if !a.JSON {
		return err
	}
	r.Result, r.Code, r.Identity, r.Error = "error", author.CodeOf(err), cmp.Or(string(t.ID), t.Ref), err.Error()
	if selected != nil {
		r.Identity = selected.BusIdentity()
	}
	return errors.Join(err, printJSON(r))
}

// textEdit sets or clears one text.
type textEdit struct {
	editArgs
	Clear bool `help:"Remove the value."`
}

func (c textEdit) set(g *globals, field author.Field) (edited author.Edited, value *string, err error) {
	t, value, err := c.split(!c.Clear, "either the "+string(field)+" or --clear")
	if err != nil {
		return edited, nil, err
	}
	cat, err := g.author(c.hostFlag)
	if err != nil {
		return edited, nil, err
	}
	if edited, err = cat.Set(context.Background(), t, field, value); err != nil {
		return edited, nil, c.refused(editRefusal{Field: field}, t, edited.Agent, err)
	}
	return edited, value, nil
}

func outcome(status author.Status, value *string) string {
	switch {
	case value == nil && status == author.Changed:
		return "cleared"
	case value == nil:
		return "already clear"
	case status == author.Changed:
		return "set to " + kdl.Quote(*value)
	}
	return "already " + kdl.Quote(*value)
}

func (c textEdit) present(g *globals, field author.Field) error {
	e, value, err := c.set(g, field)
	if err != nil {
		return err
	}
	if !c.JSON {
		fmt.Printf("%s %s: %s\n", e.Agent.BusIdentity(), field, outcome(e.Status, value))
		return nil
	}
	return printJSON(struct {
		Result   author.Status `json:"result"`
		Identity string        `json:"identity"`
		Field    author.Field  `json:"field"`
		Value    *string       `json:"value"`
		Retired  bool          `json:"retired"`
	}{e.Status, e.Agent.BusIdentity(), field, value, e.Agent.Desired.State == spec.Retired})
}

type renameCmd struct{ textEdit }

func (renameCmd) Help() string {
	return "The name is a label for people. Mail goes by address.\n\nExample: st2 rename worker 'Build fixer'"
}

func (c *renameCmd) Run(g *globals) error { return c.present(g, author.Name) }

type describeCmd struct{ textEdit }

func (describeCmd) Help() string { return "Example: st2 describe worker 'Keeps the build green.'" }

func (c *describeCmd) Run(g *globals) error { return c.present(g, author.Description) }

type addressCmd struct{ textEdit }

func (addressCmd) Help() string {
	return "The old address stops working at once. Tasks and mail stay.\n\nExample: st2 agent address worker builder"
}

func (c *addressCmd) Run(g *globals) error {
	e, value, err := c.set(g, author.Address)
	if err != nil {
		return err
	}
	a := e.Agent
	if !c.JSON {
		fmt.Printf("%s address: %s (bus address %s)\n", a.ID, outcome(e.Status, value), cmp.Or(a.BusAddress(), "none while retired"))
		return nil
	}
	return printJSON(struct {
		Result     author.Status `json:"result"`
		ID         spec.AgentID  `json:"id"`
		Identity   string        `json:"identity"`
		Address    *string       `json:"address"`
		BusAddress *string       `json:"busAddress"`
		Retired    bool          `json:"retired"`
	}{e.Status, a.ID, a.BusIdentity(), value, fleet.OrNull(a.BusAddress()), a.Desired.State == spec.Retired})
}

// managedByFlag is embedded by the commands that a generator may use.
type managedByFlag struct {
	ManagedBy *string `help:"Assert the declaration's ownership marker, such as nix." placeholder:"MARKER"`
}

type desiredStateCmd struct {
	editArgs
	Reason string `help:"Why. Required for suspended and retired." placeholder:"TEXT"`
	managedByFlag
}

func (desiredStateCmd) Help() string {
	return "The value is running, suspended or retired. The supervisor then stops or starts the tasks.\n\n" +
		"Example: st2 agent desired-state worker suspended --reason 'Waiting for review'"
}

func (c *desiredStateCmd) Run(g *globals) error {
	const states = "running, suspended or retired"
	t, state, err := c.split(true, states)
	if err != nil {
		return err
	}
	want := spec.Desired{State: spec.DesiredState(*state), Reason: c.Reason}
	if want.State != spec.Running && want.State != spec.Suspended && want.State != spec.Retired {
		return usageError(fmt.Sprintf("unknown state %q: use %s", want.State, states))
	}
	cat, err := g.author(c.hostFlag)
	if err != nil {
		return err
	}
	e, err := cat.SetDesiredState(context.Background(), t, want, c.ManagedBy)
	if err != nil {
		return c.refused(editRefusal{DesiredState: want.State}, t, e.Agent, err)
	}
	if c.JSON {
		return printJSON(struct {
			Result       author.Status     `json:"result"`
			Identity     string            `json:"identity"`
			DesiredState spec.DesiredState `json:"desired_state"`
			Reason       *string           `json:"reason"`
			ManagedBy    *string           `json:"managed_by"`
		}{e.Status, e.Agent.BusIdentity(), want.State, fleet.OrNull(want.Reason), c.ManagedBy})
	}
	line := fmt.Sprintf("%s desired-state %s", e.Agent.BusIdentity(), want.State)
	if want.Reason != "" {
		line += " reason=" + kdl.Quote(want.Reason)
	}
	if c.ManagedBy != nil {
		line += " managed-by=" + kdl.Quote(*c.ManagedBy)
	}
	fmt.Printf("%s (%s)\n", line, e.Status)
	return nil
}
