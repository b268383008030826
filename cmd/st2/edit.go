package main

import (
	"context"
	"errors"
	"io"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
)

// editArgs is "(REF | --id ID) [VALUE]". One list of words would not let flags stand between the two.
type editArgs struct {
	First  *string `arg:"" optional:"" name:"agent" help:"The agent's identity or host.identity. Leave it out with --id."`
	Second *string `arg:"" optional:"" name:"value" help:"The new value, or - for standard input."`
	idFlag
	hostFlag
	receiptFlag
}

func (a editArgs) open(g *globals, wantValue bool, usage string) (cat ops.Catalog, agent ops.Ref, value *string, err error) {
	switch {
	case a.ID != "" && a.Second == nil && (a.First != nil) == wantValue:
		agent, value = ops.Ref{ID: a.ID}, a.First
	case a.ID == "" && a.First != nil && (a.Second != nil) == wantValue:
		agent, value = ops.Ref{Name: *a.First}, a.Second
	default:
		return cat, agent, nil, usageError("expected an agent or --id, then " + usage)
	}
	if cat, err = g.author("", a.hostFlag); err != nil || value == nil {
		return cat, agent, nil, err
	}
	text, err := readProse(*value)
	return cat, agent, text.optional(), err
}

// showEdit is show, with a receipt for a refusal too.
func showEdit[T any](f receiptFlag, receipt T, err error, text func(io.Writer, T)) error {
	if refusal, refused := errors.AsType[*ops.EditRefusal](err); refused && f.JSON {
		return errors.Join(err, printJSON(refusal))
	}
	return show(jsonFlag(f), receipt, err, text)
}

// textEdit sets or clears one text.
type textEdit struct {
	editArgs
	Clear bool `help:"Remove the value."`
}

func (c textEdit) present(g *globals, field author.Field) error {
	cat, agent, value, err := c.open(g, !c.Clear, "either the "+string(field)+" or --clear")
	if err != nil {
		return err
	}
	edit, err := cat.SetText(context.Background(), agent, field, value)
	return showEdit(c.receiptFlag, edit, err, view.TextEdit)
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
	cat, agent, value, err := c.open(g, !c.Clear, "either the address or --clear")
	if err != nil {
		return err
	}
	edit, err := cat.SetAddress(context.Background(), agent, value)
	return showEdit(c.receiptFlag, edit, err, view.AddressEdit)
}

// managedByFlag is embedded by the commands that a generator may use.
type managedByFlag struct {
	ManagedBy *string `help:"Assert the declaration's ownership marker, such as nix." placeholder:"MARKER"`
}

type desiredStateCmd struct {
	editArgs
	Reason prose `help:"Why. Required for suspended and retired." placeholder:"TEXT"`
	managedByFlag
}

func (desiredStateCmd) Help() string {
	return "The value is running, suspended or retired. The supervisor then stops or starts the tasks.\n\n" +
		"Example: st2 agent desired-state worker suspended --reason 'Waiting for review'"
}

func (c *desiredStateCmd) Run(g *globals) error {
	cat, agent, state, err := c.open(g, true, "running, suspended or retired")
	if err != nil {
		return err
	}
	want := spec.Desired{State: spec.DesiredState(*state), Reason: c.Reason.line()}
	edit, err := cat.SetDesiredState(context.Background(), ops.StateRequest{Agent: agent, Desired: want, ManagedBy: c.ManagedBy})
	return showEdit(c.receiptFlag, edit, err, view.StateEdit)
}
