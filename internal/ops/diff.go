package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/setup/worktree"
	"github.com/st2/st2/internal/sys/fanout"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
)

// Branch is where the checkout that an agent works in stands.
type Branch struct {
	Agent spec.AgentID `json:"agentId"`
	Name  string       `json:"agent"`
	worktree.Standing
	// Error says why the standing is unknown.
	Error string `json:"error,omitempty"`
}

// Branches lists the host's agents that work in a Git checkout, or those of them in only.
// It runs Git a few times for each, so a view asks when a turn ends, and not for every frame.
func Branches(ctx context.Context, sc scope.Scope, only ...spec.AgentID) ([]Branch, error) {
	snapshot, err := catalog.Load(fsys.OS{}, sc.Catalog, sc.Host)
	if err != nil {
		return nil, err
	}
	agents := snapshot.Fleet.OnHost(sc.Host)
	paths, branches := catalog.ProcessContext(sc.Catalog, snapshot.Settings), make([]Branch, len(agents))
	fanout.Each(len(agents), func(i int) {
		if len(only) > 0 && !slices.Contains(only, agents[i].ID) {
			return
		}
		b, _, err := branchOf(ctx, agents[i], paths)
		if err != nil {
			b.Error = err.Error()
		}
		if !errors.Is(err, worktree.ErrNoCheckout) {
			branches[i] = b
		}
	})
	return slices.DeleteFunc(branches, func(b Branch) bool { return b.Agent == "" }), nil
}

func branchOf(ctx context.Context, a *spec.Agent, paths spec.Context) (b Branch, c worktree.Checkout, err error) {
	b = Branch{Agent: a.ID, Name: string(a.Address)}
	if a.Workspace == "" {
		return b, c, fmt.Errorf("cannot show the work of %s, which declares no workspace: %w", b.Name, worktree.ErrNoCheckout)
	}
	if c, err = worktree.Open(paths.Workspace(a)); err != nil {
		return b, c, fmt.Errorf("cannot show the work of %s, whose workspace is %q: %w", b.Name, paths.Workspace(a), err)
	}
	b.Standing, err = c.Standing(ctx)
	return b, c, err
}

// DiffRequest names one agent of the host.
type DiffRequest struct {
	Scope scope.Scope
	Agent Ref
	// Stat leaves out the patch.
	Stat bool
}

// AgentWork is what an agent has changed since it branched. Its texts are the agent's own.
type AgentWork struct {
	Branch
	worktree.Work
}

// Diff shows an agent's commits, edits and new files. It changes nothing.
func Diff(ctx context.Context, r DiffRequest) (w AgentWork, err error) {
	subject, err := fleet.Find(r.Scope, r.Agent.Name, r.Agent.ID)
	if err != nil {
		return w, err
	}
	var checkout worktree.Checkout
	if w.Branch, checkout, err = branchOf(ctx, subject.Agent, catalog.ProcessContext(r.Scope.Catalog, subject.Snapshot.Settings)); err == nil {
		w.Work, err = checkout.Work(ctx, w.Standing, !r.Stat)
	}
	return w, err
}
