package main

import (
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
)

type unparkCmd struct {
	Tasks []string `arg:"" optional:"" name:"task" help:"Parked tasks: agents' addresses, or runtime IDs."`
	All   bool     `help:"Unpark every parked task."`
	jsonFlag
	hostFlag
}

func (*unparkCmd) Help() string {
	return `Gives a parked task a new restart budget, and launches it at once.

Example: st2 unpark --all`
}

func (c *unparkCmd) Run(g *globals) error {
	scope, err := g.scope("", c.hostFlag)
	if err != nil {
		return err
	}
	result, err := ops.Unpark(ops.UnparkRequest{Scope: scope, Tasks: c.Tasks, All: c.All})
	return showPartial(c.jsonFlag, result, len(result.Tasks), err, view.Unparked)
}
