package main

import (
	"fmt"
	"io"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
	"github.com/st2/st2/messages/bus"
)

type statusCmd struct {
	subjectArg
	Set *bus.Presence `help:"Declare offline, available, busy, away or dnd. Only dnd holds mail, for 15 minutes." placeholder:"WORD"`
	jsonFlag
	busFlags
}

func (statusCmd) Help() string { return "Example: st2 status --set busy" }

func (c *statusCmd) Run(g *globals) error {
	mail, err := c.open(g)
	if err != nil {
		return err
	}
	presence, err := mail.Presence(c.ref(), c.Set)
	return show(c.jsonFlag, presence, err, func(out io.Writer, p ops.Presence) {
		if c.Set != nil {
			fmt.Fprint(out, "status: ")
		}
		fmt.Fprintln(out, p.Status)
	})
}

type activityCmd struct {
	subjectArg
	Set   prose `xor:"set" help:"Say what the agent is doing." placeholder:"TEXT"`
	Plan  prose `xor:"plan" help:"Say what its plan is." placeholder:"TEXT"`
	Step  prose `xor:"step" help:"Say which step of the plan it is on." placeholder:"TEXT"`
	Clear bool  `xor:"set,plan,step" help:"Withdraw all three."`
	jsonFlag
	busFlags
}

func (activityCmd) Help() string {
	return "A field that is not given keeps its value.\n\nExample: st2 activity --set 'fixing the build' --plan 'release 2.1' --step '2 of 5'"
}

func (c *activityCmd) Run(g *globals) error {
	mail, err := c.open(g)
	if err != nil {
		return err
	}
	activity, err := mail.Activity(ops.ActivityRequest{
		Agent: c.ref(), Status: c.Set.optional(), Plan: c.Plan.optional(), Step: c.Step.optional(), Clear: c.Clear,
	})
	return show(c.jsonFlag, activity, err, view.Activity)
}
