package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
)

type contextCmd struct {
	busFlags
	Write  contextWriteCmd  `cmd:"" help:"Replace the working state."`
	Append contextAppendCmd `cmd:"" help:"Log a decision and its reason."`
	Read   contextReadCmd   `cmd:"" help:"Print the working state or the decisions."`
}

func (contextCmd) Help() string { return "Example: st2 context read --full" }

type contextWriteCmd struct {
	subjectArg
	Message prose `short:"m" help:"The working state. Default: standard input." placeholder:"TEXT"`
}

func (contextWriteCmd) Help() string {
	return "The version before it is kept, for `context read --previous`.\n\nExample: st2 context write < notes.md"
}

func (c *contextWriteCmd) Run(g *globals, parent *contextCmd) error {
	mail, err := parent.open(g)
	state, stateErr := c.Message.orStdin()
	if err := cmp.Or(err, stateErr); err != nil {
		return err
	}
	size, err := mail.WriteContext(c.ref(), state)
	if err == nil {
		fmt.Fprintf(os.Stderr, "context: wrote now.md (%d bytes)\n", size)
	}
	return err
}

type contextAppendCmd struct {
	subjectArg
	Decision prose `required:"" help:"What was decided, in one line." placeholder:"TEXT"`
	Why      prose `required:"" help:"The reason, in one line." placeholder:"TEXT"`
}

func (contextAppendCmd) Help() string {
	return "Example: st2 context append --decision 'Use SQLite' --why 'there is one writer'"
}

func (c *contextAppendCmd) Run(g *globals, parent *contextCmd) error {
	mail, err := parent.open(g)
	if err != nil {
		return err
	}
	return printLine(mail.AppendDecision(c.ref(), c.Decision.line(), c.Why.line()))
}

type contextReadCmd struct {
	subjectArg
	Decisions   bool    `xor:"part" help:"Print only the decisions."`
	Full        bool    `xor:"part" help:"Print the working state, then the decisions."`
	Previous    bool    `xor:"part" help:"Print the working state that the last write replaced."`
	FreshWithin *uint32 `xor:"part" help:"Print nothing unless the state is younger than this." placeholder:"SECONDS"`
	jsonFlag
}

func (contextReadCmd) Help() string { return "Example: st2 context read reviewer --full" }

func (c *contextReadCmd) Run(g *globals, parent *contextCmd) error {
	mail, err := parent.open(g)
	if err != nil {
		return err
	}
	r := ops.ContextRequest{Agent: c.ref(), Decisions: c.Decisions, Full: c.Full, Previous: c.Previous}
	if c.FreshWithin != nil {
		r.FreshWithin = new(time.Duration(*c.FreshWithin) * time.Second)
	}
	written, err := mail.ReadContext(r)
	return show(c.jsonFlag, written, err, func(out io.Writer, written ops.Context) { view.Context(out, written, c.Full) })
}
