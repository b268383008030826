package main

import (
	"fmt"
	"os"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
)

type agentNewCmd struct {
	Name       spec.Identity `arg:"" help:"The agent's identity, which is also its first address."`
	Command    []string      `arg:"" optional:"" help:"After --: the program to run and its arguments, or with --harness that harness's arguments."`
	Supervisor string        `help:"Its supervisor. Default: this host's root." placeholder:"REF"`
	Workspace  string        `xor:"place" help:"The folder to work in." placeholder:"DIR"`
	Worktree   string        `xor:"place" help:"Work in a new worktree and branch of this Git repository." placeholder:"REPO"`
	Setup      string        `help:"A shell command to run once in the new worktree, such as npm ci." placeholder:"COMMAND"`
	Role       string        `help:"Its role, by which it gets jobs." placeholder:"ROLE"`
	SleepAfter string        `help:"Stop it once idle for this long, such as 10m. Mail wakes it." placeholder:"DURATION"`
	Harness    spec.Driver   `and:"harness" help:"Run claude, codex, pi, opencode or omp." placeholder:"NAME"`
	Prompt     prose         `and:"harness" help:"The harness's first prompt." placeholder:"TEXT"`
	Model      string        `help:"The harness's model." placeholder:"NAME"`
	AllowBus   bool          `help:"Let the harness run st2's mail, state and job commands without asking."`
	Ding       bool          `help:"Type a notice at the program for each new message. Not for a shell, which would run it."`
	hostFlag
	receiptFlag
}

func (agentNewCmd) Help() string {
	return "It runs a coding harness, or the program after --. A running st2 up starts it at once.\n\n" +
		"Example: st2 agent new fixer --worktree ~/project --harness claude --prompt 'Fix the build.' --allow-bus"
}

func (c *agentNewCmd) Run(g *globals) error {
	cat, err := g.author("", c.hostFlag)
	if err != nil {
		return err
	}
	ctx, stop := untilSignalled()
	defer stop()
	agent, err := cat.NewAgent(ctx, ops.NewAgentRequest{Worktree: c.Worktree, Setup: ops.Setup{Command: c.Setup, Output: os.Stderr}, Draft: author.Draft{
		Identity: c.Name, Supervisor: c.Supervisor, Workspace: c.Workspace, Harness: c.Harness, Prompt: c.Prompt.line(),
		Argv: c.Command, Ding: c.Ding, AllowBus: c.AllowBus, Role: c.Role, Model: c.Model, SleepAfter: c.SleepAfter,
	}})
	err = showReceipt(c.receiptFlag, agent.Published, err, view.Published)
	for _, note := range agent.Notes {
		fmt.Fprintln(os.Stderr, note)
	}
	return err
}
