package main

import (
	"context"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
)

type interruptCmd struct {
	Agent string `arg:"" optional:"" help:"The agent's address."`
	idFlag
	jsonFlag
	hostFlag
}

func (*interruptCmd) Help() string {
	return "Ends the running turn by the harness's own interface, and types nothing. The agent keeps running, with its conversation. " +
		"Claude Code has no such interface: attach and press Esc.\n\nExample: st2 interrupt dev"
}

func (c *interruptCmd) Run(g *globals) error {
	mail, err := (&busFlags{hostFlag: c.hostFlag}).open(g)
	if err != nil {
		return err
	}
	result, err := mail.Interrupt(context.Background(), ops.Ref{Name: c.Agent, ID: c.ID})
	return show(c.jsonFlag, result, err, view.Interruption)
}
