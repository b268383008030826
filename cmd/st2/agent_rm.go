package main

import (
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/view"
)

type agentRmCmd struct {
	Agent string `arg:"" optional:"" help:"The agent's address. Leave it out with --id."`
	idFlag
	hostFlag
	receiptFlag
}

func (agentRmCmd) Help() string {
	return "It retires the agent, waits for its tasks to end, and archives it with its mail. Its worktree and branch go too, " +
		"unless they hold work that is not merged or not committed.\n\nExample: st2 agent rm worker-3"
}

func (c *agentRmCmd) Run(g *globals) error {
	if (c.Agent == "") == (c.ID == "") {
		return usageError("name one agent, or pass --id; `st2 agents` lists them")
	}
	proc.Disown() // It may stop the task that it was started from.
	cat, err := g.author("", c.hostFlag)
	if err != nil {
		return err
	}
	ctx, stop := untilSignalled()
	defer stop()
	removed, err := cat.RemoveAgent(ctx, ops.Ref{Name: c.Agent, ID: c.ID})
	return showReceipt(c.receiptFlag, removed, err, view.Removed)
}
