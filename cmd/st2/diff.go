package main

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
)

type workDiffCmd struct {
	Agent string `arg:"" optional:"" help:"The agent's address. Without one, list each agent's branch."`
	Stat  bool   `help:"List the commits and files, without the patch."`
	idFlag
	hostFlag
	jsonFlag
}

func (*workDiffCmd) Help() string {
	return "Shows the commits, edits and new files of an agent since it branched. It changes nothing: merge with Git.\n\n" +
		"Example: st2 diff worker-1 --stat"
}

func (c *workDiffCmd) Run(g *globals) error {
	if c.Agent != "" && c.ID != "" {
		return usageError("name the agent once: drop --id or the address")
	}
	scope, err := g.scope("", c.hostFlag)
	if err != nil {
		return err
	}
	ctx, stop := untilSignalled()
	defer stop()
	if c.Agent == "" && c.ID == "" {
		branches, err := ops.Branches(ctx, scope)
		return show(c.jsonFlag, branches, err, view.Branches)
	}
	work, err := ops.Diff(ctx, ops.DiffRequest{Scope: scope, Agent: ops.Ref{Name: c.Agent, ID: c.ID}, Stat: c.Stat})
	if term.IsTerminal(int(os.Stdout.Fd())) {
		return show(c.jsonFlag, work, err, func(out io.Writer, w ops.AgentWork) { view.WorkOnTerminal(out, w, wantsColour()) })
	}
	return show(c.jsonFlag, work, err, view.Work)
}
