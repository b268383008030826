package ops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness/setup"
	"github.com/st2/st2/internal/setup/worktree"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
)

// NewAgentRequest is a draft whose workspace may be relative, or still to be made.
type NewAgentRequest struct {
	author.Draft
	// Worktree is a Git repository, in a new worktree and branch of which the agent is to work.
	Worktree string
	Setup    Setup
}

// Setup is a shell command that readies a new worktree.
type Setup struct {
	Command string
	// Output gets what it prints.
	Output *os.File
}

// NewAgent is a new declaration. Its JSON is that of the publication.
type NewAgent struct {
	Published
	// Notes say what else was done, and what is left to do. They hold even with an error.
	Notes []string `json:"-"`
}

func checkHarness(d spec.Driver) error {
	if !slices.Contains(spec.Drivers(), d) {
		return Invalid(fmt.Sprintf("unknown harness %q: use one of %v", d, spec.Drivers()))
	}
	return nil
}

func (r NewAgentRequest) plan(ctx context.Context) (d author.Draft, source worktree.Source, err error) {
	switch d = r.Draft; {
	case d.Harness == "" && len(d.Argv) == 0:
		err = Invalid("say what to run: either --harness with --prompt, or -- COMMAND")
	case d.Harness != "" && checkHarness(d.Harness) != nil:
		err = checkHarness(d.Harness)
	case d.AllowBus && d.Harness == "":
		err = Invalid("--allow-bus requires --harness")
	case d.Model != "" && d.Harness == "":
		err = Invalid("--model requires --harness")
	case d.Ding && d.Harness != "":
		err = Invalid("drop --ding: a harness gets its mail from its driver")
	case r.Setup.Command != "" && r.Worktree == "":
		err = Invalid("--setup requires --worktree")
	case r.Worktree != "":
		source, err = worktree.Find(ctx, r.Worktree)
		d.Workspace = source.Place(string(d.Identity))
	case d.Workspace != "":
		if info, err := os.Stat(d.Workspace); err != nil || !info.IsDir() {
			return d, source, fmt.Errorf("cannot work in %s: it is not a folder; create it first", d.Workspace)
		}
		d.Workspace, err = filepath.Abs(d.Workspace)
	}
	return d, source, err
}

// NewAgent declares an agent, and creates the catalog if there is none. After an error no new worktree is left.
func (c Catalog) NewAgent(ctx context.Context, r NewAgentRequest) (agent NewAgent, err error) {
	draft, source, err := r.plan(ctx)
	if err != nil {
		return agent, err
	}
	if err := fsys.MkdirAll(c.FS, c.Root, 0o700, true); err != nil {
		return agent, fmt.Errorf("cannot create the catalog: %w", err)
	}
	proposal, err := c.Propose(ctx, draft)
	if err != nil {
		return agent, err
	}
	if r.Worktree != "" {
		tree, failure := c.addWorktree(ctx, source, draft.Identity, r.Setup)
		if failure != nil {
			return agent, failure
		}
		defer func() {
			failure := err
			if declared, _ := fsys.Exists(c.FS, c.DeclarationPath(draft.Identity)); declared { // A publication can fail after its commit.
				failure = nil
			}
			notes, undone := settle(ctx, failure, tree)
			agent.Notes, err = append(notes, agent.Notes...), errors.Join(err, undone)
		}()
	}
	// Before the publication, at which a running supervisor launches it.
	if r.Harness != "" && setup.InstallHooks() {
		agent.Notes = append(agent.Notes, "installed st2's hooks")
	}
	if agent.Published, err = c.publish(ctx, proposal.Publication); err != nil {
		return agent, err
	}
	for _, other := range proposal.Sharing {
		agent.Notes = append(agent.Notes, fmt.Sprintf("notice: %s also works in %s; --worktree keeps agents apart", other.BusIdentity(), proposal.Workspace))
	}
	if r.Harness != "" {
		agent.Notes = append(agent.Notes, stillNeeded(r.Harness, proposal.Workspace)...)
	}
	return agent, nil
}

func stillNeeded(d spec.Driver, workspace string) (notes []string) {
	if _, err := proc.LookPath(string(d), "", os.Environ()); err != nil {
		notes = append(notes, fmt.Sprintf("notice: %s is not on PATH; install it and log in before the agent starts", d))
	}
	for _, step := range setup.Pending(d, workspace) {
		notes = append(notes, fmt.Sprintf("still needed: %s  # %s", step.Command, step.Why))
	}
	return notes
}

func (c Catalog) addWorktree(ctx context.Context, source worktree.Source, name spec.Identity, s Setup) (*worktree.Addition, error) {
	return source.Add(ctx, worktree.Order{Name: string(name), Owner: c.DeclarationPath(name), Setup: s.Command, Output: s.Output})
}

// settle keeps the worktrees and returns their notes, or after a failure undoes them.
func settle(ctx context.Context, failure error, trees ...*worktree.Addition) (notes []string, err error) {
	for _, tree := range trees {
		if failure != nil {
			err = errors.Join(err, tree.Undo(ctx))
			continue
		}
		tree.Keep()
		notes = append(notes, tree.Notes...)
	}
	return notes, err
}
