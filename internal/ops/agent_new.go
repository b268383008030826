package ops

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

// NewAgentRequest is a draft whose workspace may be relative, or still to be made.
type NewAgentRequest struct {
	author.Draft
	// Worktree is a Git repository, in a new worktree and branch of which the agent is to work.
	Worktree string
}

// NewAgent is a new declaration. Its JSON is that of the publication.
type NewAgent struct {
	Published
	// Notes say what else was done, and what is left to do. They hold even with an error.
	Notes []string `json:"-"`
}

func (r NewAgentRequest) plan() (d author.Draft, tree worktree.Worktree, err error) {
	switch d = r.Draft; {
	case (d.Harness == "") == (len(d.Argv) == 0):
		err = Invalid("say what to run: either --harness with --prompt, or -- COMMAND")
	case d.Harness != "" && !slices.Contains(spec.Drivers(), d.Harness):
		err = Invalid(fmt.Sprintf("unknown harness %q: use one of %v", d.Harness, spec.Drivers()))
	case d.AllowBus && d.Harness == "":
		err = Invalid("--allow-bus requires --harness")
	case d.Ding && d.Harness != "":
		err = Invalid("drop --ding: a harness gets its mail from its driver")
	case r.Worktree != "":
		tree, err = worktree.Plan(r.Worktree, string(d.Identity))
		d.Workspace = tree.Dir
	case d.Workspace != "":
		if info, err := os.Stat(d.Workspace); err != nil || !info.IsDir() {
			return d, tree, fmt.Errorf("cannot work in %s: it is not a folder; create it first", d.Workspace)
		}
		d.Workspace, err = filepath.Abs(d.Workspace)
	}
	return d, tree, err
}

// NewAgent declares an agent, and creates the catalog if there is none.
func (c Catalog) NewAgent(ctx context.Context, r NewAgentRequest) (agent NewAgent, err error) {
	draft, tree, err := r.plan()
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
	note := func(format string, args ...any) { agent.Notes = append(agent.Notes, fmt.Sprintf(format, args...)) }
	if r.Worktree != "" {
		if err := tree.Add(); err != nil {
			return agent, err
		}
		note("added the worktree %s on the branch %s", tree.Dir, tree.Branch)
	}
	// Before the publication, at which a running supervisor launches it.
	if r.Harness != "" && setup.InstallHooks() {
		note("installed st2's hooks")
	}
	if agent.Published, err = c.publish(ctx, proposal.Publication); err != nil {
		return agent, err
	}
	for _, other := range proposal.Sharing {
		note("notice: %s also works in %s; --worktree keeps agents apart", other.BusIdentity(), proposal.Workspace)
	}
	if r.Harness != "" {
		for _, step := range setup.Pending(r.Harness, proposal.Workspace) {
			note("still needed: %s  # %s", step.Command, step.Why)
		}
	}
	return agent, nil
}
