package main

import (
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view/progress"
)

type downCmd struct {
	scopeFlags
	Undeclared bool `help:"Stop only the tasks whose declaration is gone. The supervisor keeps running."`
	jsonFlag
}

func (*downCmd) Help() string {
	return `Stops this catalog's supervisor, then each of its tasks on this host, declared
or not, with all that they started. It exits 0 only if nothing is left.
Declarations, mail and logs stay.

Example: st2 down`
}

func (c *downCmd) Run(g *globals) error {
	place, err := c.place(g)
	if err != nil {
		return err
	}
	ctx, stop := despiteHangup()
	defer stop()
	line := progress.Start("stopping")
	pass, err := ops.Down(ctx, ops.DownRequest{Place: place, Undeclared: c.Undeclared})
	line.Stop()
	return printPass(c.jsonFlag, pass, err)
}
