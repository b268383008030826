package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness/setup"
	"github.com/st2/st2/internal/setup/worktree"
	"github.com/st2/st2/internal/sys/fsys"
)

type agentNewCmd struct {
	Name       spec.Identity `arg:"" help:"The agent's identity, which is also its first address."`
	Command    []string      `arg:"" optional:"" help:"The program to run and its arguments, after --."`
	Supervisor string        `help:"Its supervisor. Default: this host's root." placeholder:"REF"`
	Workspace  string        `xor:"place" help:"The folder to work in." placeholder:"DIR"`
	Worktree   string        `xor:"place" help:"Work in a new worktree and branch of this Git repository." placeholder:"REPO"`
	Harness    spec.Driver   `and:"harness" help:"Run claude, codex, pi, opencode or omp." placeholder:"NAME"`
	Prompt     string        `and:"harness" help:"The harness's first prompt." placeholder:"TEXT"`
	AllowBus   bool          `help:"Let the harness run st2's mail and state commands without asking."`
	Ding       bool          `help:"Type a notice at the program for each new message. Not for a shell, which would run it."`
	hostFlag
	receiptFlag
}

func (agentNewCmd) Help() string {
	return "It runs a coding harness, or the program after --. A running st2 up starts it at once.\n\n" +
		"Example: st2 agent new fixer --worktree ~/project --harness claude --prompt 'Fix the build.' --allow-bus"
}

func (c *agentNewCmd) draft() (d author.Draft, tree worktree.Worktree, err error) {
	d = author.Draft{Identity: c.Name, Supervisor: c.Supervisor, Harness: c.Harness, Prompt: c.Prompt, Argv: c.Command, Ding: c.Ding, AllowBus: c.AllowBus}
	switch {
	case (c.Harness == "") == (len(c.Command) == 0):
		return d, tree, usageError("say what to run: either --harness with --prompt, or -- COMMAND")
	case c.Harness != "" && !slices.Contains(spec.Drivers(), c.Harness):
		return d, tree, usageError(fmt.Sprintf("unknown harness %q: use one of %v", c.Harness, spec.Drivers()))
	case c.AllowBus && c.Harness == "":
		return d, tree, usageError("--allow-bus requires --harness")
	case c.Ding && c.Harness != "":
		return d, tree, usageError("drop --ding: a harness gets its mail from its driver")
	case c.Worktree != "":
		tree, err = worktree.Plan(c.Worktree, string(c.Name))
		d.Workspace = tree.Dir
	case c.Workspace != "":
		if info, err := os.Stat(c.Workspace); err != nil || !info.IsDir() {
			return d, tree, fmt.Errorf("cannot work in %s: it is not a folder; create it first", c.Workspace)
		}
		d.Workspace, err = filepath.Abs(c.Workspace)
	}
	return d, tree, err
}

func (c *agentNewCmd) Run(g *globals) error {
	draft, tree, err := c.draft()
	if err != nil {
		return err
	}
	cat, err := g.author(c.hostFlag)
	if err != nil {
		return err
	}
	if err := fsys.MkdirAll(cat.FS, cat.Root, 0o700, true); err != nil {
		return fmt.Errorf("cannot create the catalog: %w", err)
	}
	proposal, err := cat.Propose(context.Background(), draft)
	if err != nil {
		return err
	}
	if c.Worktree != "" {
		if err := tree.Add(); err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "added the worktree %s on the branch %s\n", tree.Dir, tree.Branch)
	}
	r, err := cat.Publish(context.Background(), proposal.Publication)
	if err != nil {
		return err
	}
	err = printPublished(c.receiptFlag, r)
	for _, other := range proposal.Sharing {
		fmt.Fprintf(os.Stderr, "notice: %s also works in %s; --worktree keeps agents apart\n", other.BusIdentity(), proposal.Workspace)
	}
	if c.Harness != "" {
		for _, step := range setup.Pending(c.Harness, proposal.Workspace) {
			fmt.Fprintf(os.Stderr, "still needed: %s  # %s\n", step.Command, step.Why)
		}
	}
	return err
}
