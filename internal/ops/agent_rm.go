package ops

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/daemon/store/jobs"
	"github.com/st2/st2/internal/setup/worktree"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

const (
	// stopPatience is how long a removal waits for the agent's tasks to end.
	stopPatience = time.Minute
	stopPoll     = 50 * time.Millisecond
)

// Removed is an agent that is in the archive.
type Removed struct {
	// Result is unchanged if it was there already.
	Result   author.Status `json:"result"`
	Identity string        `json:"identity"`
	// Archive is the folder that holds its declaration and mail.
	Archive  string           `json:"archive"`
	Worktree *RemovedWorktree `json:"worktree"`
	// Jobs are the open ones that no other agent can take.
	Jobs []messages.JobID `json:"jobs,omitempty"`
}

// RemovedWorktree is what became of the worktree and branch that st2 made for an agent.
type RemovedWorktree struct {
	Dir     string `json:"directory"`
	Branch  string `json:"branch"`
	Removed bool   `json:"removed"`
	// Kept says why both stay.
	Kept []string `json:"keptBecause,omitempty"`
}

// RemoveAgent retires an agent, waits for its tasks to end, removes its worktree
// if that holds no work, and archives it. The declaration goes last, so that a
// second call can finish what a killed one began.
func (c Catalog) RemoveAgent(ctx context.Context, agent Ref) (r Removed, err error) {
	plan, err := c.PlanDismissal(ctx, c.target(agent))
	if err != nil {
		return r, err
	}
	a := plan.Agent
	if a == nil {
		return Removed{Result: author.Unchanged, Identity: plan.Gone.BusIdentity, Archive: filepath.Join(c.Root, plan.Gone.Folder)}, nil
	}
	if a.Desired.State != spec.Retired {
		if _, err := c.SetDesiredState(ctx, StateRequest{Agent: Ref{ID: a.ID}, Desired: spec.Desired{State: spec.Retired, Reason: "Removed"}}); err != nil {
			return r, err
		}
	}
	r = Removed{Result: author.Changed, Identity: a.BusIdentity()}
	if err = c.awaitStop(ctx, a); err == nil { // A resident may not get to the inbox before it is moved.
		_, err = bus.Real().Agent(a.Source.Dir).Settle()
	}
	queue := jobs.Open(bus.Real(), scope.NewScope(c.Root, c.Host))
	if err == nil {
		err = refuseWhileChecked(queue, a.ID)
	}
	if err == nil {
		r.Worktree, err = removeWorktree(ctx, plan)
	}
	var receipt author.ArchiveReceipt
	if err == nil {
		receipt, err = c.Archive(ctx, ArchiveRequest{Identities: []spec.Identity{a.Identity}})
	}
	if err != nil {
		return r, fmt.Errorf("%s is retired, but not removed; run this again to finish: %w", r.Identity, err)
	}
	r.Archive = filepath.Join(c.Root, receipt.Archived[0].To)
	open, _ := queue.List(false) // The agent is removed all the same.
	for _, j := range open {
		if j.To == a.ID {
			r.Jobs = append(r.Jobs, j.ID)
		}
	}
	return r, nil
}

// awaitStop returns once nothing is left of a retired agent's tasks. With no resident supervisor, it ends them itself.
func (c Catalog) awaitStop(ctx context.Context, a *spec.Agent) error {
	o := daemon.Options{Scope: scope.NewScope(c.Root, c.Host)}
	o.Mode, o.Leaving = actors.Once, a.ID
	for _, task := range a.Tasks {
		o.Only = append(o.Only, task.RuntimeID)
	}
	if len(o.Only) == 0 { // An empty list would mean every task.
		o.Only = []spec.RuntimeID{spec.RuntimeID(a.ID)}
	}
	var trouble error
	for deadline, pause := time.Now().Add(stopPatience), stopPoll; ; pause = min(2*pause, time.Second) {
		_, err := control.Ask(o.Scope, control.Request{Op: control.Wake}, control.Prompt)
		if errors.Is(err, control.ErrNoSupervisor) {
			_, trouble = daemon.Once(ctx, o)
		}
		present, err := daemon.HasRecord(o.Scope)(a)
		if err == nil && !present {
			return nil
		} else if time.Now().After(deadline) {
			return errors.Join(errors.New("its tasks have not all ended; `st2 tasks` shows them"), err, trouble)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// refuseWhileChecked keeps a stopped agent until its job's check has ended. Without its
// folder the check would fail, and without its declaration the work would be done again.
func refuseWhileChecked(queue jobs.Store, agent spec.AgentID) error {
	held, _ := queue.Held() // A job that cannot be read is not checked.
	for _, j := range held {
		if j.Holder == agent && j.State == messages.JobChecking {
			return fmt.Errorf("job %v is being checked in its folder; first run `st2 job wait %[1]v` or `st2 job cancel %[1]v`", j.ID)
		}
	}
	return nil
}

// removeWorktree returns nil for a workspace that is not the worktree which st2 makes for that agent.
func removeWorktree(ctx context.Context, plan author.Dismissal) (_ *RemovedWorktree, err error) {
	tree, _ := worktree.Open(plan.Workspace)
	if !tree.Ours() || filepath.Base(tree.Dir) != string(plan.Agent.Identity) {
		return nil, nil
	}
	r := &RemovedWorktree{Dir: tree.Dir, Branch: tree.Branch()}
	for _, other := range plan.Sharing {
		r.Kept = append(r.Kept, other.BusIdentity()+" works there")
	}
	if r.Kept == nil {
		r.Kept, err = tree.Remove(ctx, plan.Agent.Source.Path)
	}
	r.Removed = err == nil && r.Kept == nil
	return r, err
}
