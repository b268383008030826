package main

import (
	"context"
	"fmt"
	"os"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
)

type agentNewCmd struct {
	Name       spec.Identity `arg:"" help:"The agent's identity, which is also its first address."`
	Command    []string      `arg:"" optional:"" help:"The program to run and its arguments, after --."`
	Supervisor string        `help:"Its supervisor. Default: this host's root." placeholder:"REF"`
	Workspace  string        `xor:"place" help:"The folder to work in." placeholder:"DIR"`
	Worktree   string        `xor:"place" help:"Work in a new worktree and branch of this Git repository." placeholder:"REPO"`
	Harness    spec.Driver   `and:"harness" help:"Run claude, codex, pi, opencode or omp." placeholder:"NAME"`
	Prompt     prose         `and:"harness" help:"The harness's first prompt." placeholder:"TEXT"`
	AllowBus   bool          `help:"Let the harness run st2's mail and state commands without asking."`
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
	agent, err := cat.NewAgent(context.Background(), ops.NewAgentRequest{Worktree: c.Worktree, Draft: author.Draft{
		Identity: c.Name, Supervisor: c.Supervisor, Workspace: c.Workspace, Harness: c.Harness, Prompt: c.Prompt.line(),
		Argv: c.Command, Ding: c.Ding, AllowBus: c.AllowBus,
	}})
	err = showReceipt(c.receiptFlag, agent.Published, err, view.Published)
	for _, note := range agent.Notes {
		fmt.Fprintln(os.Stderr, note)
	}
	return err
}
