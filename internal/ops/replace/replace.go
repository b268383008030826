// Package replace chooses the live tasks to launch afresh, and the moment. It
// pins each to the generation that it saw, so no later one is ever stopped.
package replace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/harness/setup"
	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

const lookEvery = 500 * time.Millisecond

// Order is what the operator has asked for.
type Order struct {
	Scope     scope.Scope
	Selectors []string
	// Drifted keeps only the drifted tasks: of those selected, or else of the host.
	Drifted bool
	// Expect, if set, is the only generation that may be stopped.
	Expect   messages.GenerationID
	WhenIdle bool
	// OnWait hears why a task is waited for, whenever that changes.
	OnWait func(task spec.RuntimeID, why string)
	// OnProgress hears how many tasks have their answer.
	OnProgress func(done, total int)
}

// Result is what became of one task.
type Result struct {
	Task spec.RuntimeID `json:"runtimeId"`
	// Previous is the generation that was meant.
	Previous messages.GenerationID `json:"previousGenerationId,omitempty"`
	Refusal  string                `json:"refusal,omitempty"`
}

// run is an Order being carried out.
type run struct {
	Order
	snapshot *catalog.Snapshot
	pending  []Result
	results  []Result
	waits    map[spec.RuntimeID]string
}

// Do replaces the tasks. If any selector is wrong, it touches none.
func Do(ctx context.Context, o Order) ([]Result, error) {
	snapshot, err := catalog.LoadLocked(ctx, fsys.OS{}, o.Scope.Catalog, o.Scope.Host)
	if err != nil {
		return nil, err
	}
	r := run{Order: o, snapshot: snapshot, results: []Result{}, waits: map[spec.RuntimeID]string{}}
	inv, err := r.choose()
	if err == nil {
		environ.ShareSSHAgent(inv.PTYRoot)
	}
	for err == nil {
		r.OnProgress(len(r.results), len(r.results)+len(r.pending))
		if err = r.step(ctx, inv); err != nil || len(r.pending) == 0 {
			break
		}
		select {
		case <-ctx.Done():
			err = fmt.Errorf("interrupted; %d task(s) were left as they are", len(r.pending))
		case <-time.After(lookEvery):
			inv, err = r.lookAgain(ctx)
		}
	}
	if broken := snapshot.Issues().Err(); err == nil && broken != nil && len(o.Selectors) == 0 {
		err = fmt.Errorf("cannot tell whether the tasks of these files have drifted:\n%w", broken)
	}
	slices.SortFunc(r.results, func(a, b Result) int { return cmp.Compare(a.Task, b.Task) })
	return r.results, err
}

func (r *run) choose() (*fleet.Snapshot, error) {
	selected := map[spec.RuntimeID]bool{}
	var agents []*spec.Agent
	for _, selector := range r.Selectors {
		ref, err := r.snapshot.Fleet.SelectTask(selector, r.Scope.Host)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("%w; `st2 tasks` lists them", err), r.snapshot.Issues().Err())
		}
		selected[ref.Task.RuntimeID], agents = true, append(agents, ref.Agent)
	}
	inv, err := fleet.Survey(r.Scope, r.snapshot, agents...)
	for _, t := range inv.Tasks {
		drifted := t.Launch.State == fleet.Drifted
		if len(selected) == 0 && (t.DesiredState != fleet.Alive || t.Lifecycle == spec.AdoptOnly) {
			continue
		}
		if (len(selected) == 0 || selected[t.RuntimeID]) && (drifted || !r.Drifted) {
			meant := Result{Task: t.RuntimeID, Previous: r.Expect}
			if r.Expect == "" && t.Runtime.GenerationID != nil {
				meant.Previous = *t.Runtime.GenerationID
			}
			r.pending = append(r.pending, meant)
		}
	}
	return inv, err
}

func (r *run) lookAgain(ctx context.Context) (_ *fleet.Snapshot, err error) {
	if r.snapshot, err = catalog.LoadLocked(ctx, fsys.OS{}, r.Scope.Catalog, r.Scope.Host); err != nil {
		return nil, err
	}
	var agents []*spec.Agent
	for _, p := range r.pending {
		for _, ref := range r.snapshot.Fleet.WithRuntimeID(p.Task) {
			agents = append(agents, ref.Agent)
		}
	}
	return fleet.Survey(r.Scope, r.snapshot, agents...)
}

// step refuses or replaces every pending task that need not wait.
func (r *run) step(ctx context.Context, inv *fleet.Snapshot) error {
	tasks := make(map[spec.RuntimeID]*fleet.Task, len(inv.Tasks))
	for i, t := range inv.Tasks {
		tasks[t.RuntimeID] = &inv.Tasks[i]
	}
	var requests []messages.Replace
	r.pending = slices.DeleteFunc(r.pending, func(p Result) bool {
		if p.Refusal = whyRefuse(inv.Launcher, tasks[p.Task], p.Previous); p.Refusal != "" {
			r.results = append(r.results, p)
			return true
		}
		if r.Drifted && tasks[p.Task].Launch.State != fleet.Drifted {
			return true // The edit was taken back during the wait.
		}
		requests = append(requests, messages.Replace{Task: p.Task, Generation: p.Previous, WhenIdle: r.WhenIdle})
		return true
	})
	if len(requests) == 0 {
		return nil
	}
	answers, err := daemon.Replace(ctx, r.Scope, inv.PTYRoot, requests)
	for _, a := range answers {
		result := Result{Task: a.Request.Task, Previous: a.Request.Generation, Refusal: a.Refusal}
		if !a.NotIdle {
			r.results = append(r.results, result)
			continue
		}
		if r.pending = append(r.pending, result); a.Refusal != r.waits[result.Task] {
			r.waits[result.Task] = a.Refusal
			r.OnWait(result.Task, a.Refusal)
		}
	}
	if err == nil && len(answers) < len(requests) {
		err = errors.New("the pass ended before every task was replaced; `st2 tasks` shows how they stand")
	}
	return err
}

// whyRefuse catches what needs no waiting for. The task's actor checks again just before the stop.
func whyRefuse(launcher fleet.Launcher, t *fleet.Task, meant messages.GenerationID) string {
	if t == nil {
		t = &fleet.Task{}
	}
	if why := actors.WhyNotReplace(t.Target, t.Seen, meant); why != "" {
		return why
	}
	if err := launchable(launcher, t.Target); err != nil {
		return "it could not be launched again: " + err.Error()
	}
	return ""
}

// launchable keeps a slip in the declaration from costing a running task.
func launchable(launcher fleet.Launcher, t messages.Target) error {
	launch, err := launcher.Lower(t)
	if err == nil {
		err = setup.ReadyHooks(t.Agent, launch)
	}
	if err != nil || len(t.Agent.Render) > 0 { // Rendering may yet write what is missing.
		return err
	}
	if _, err := os.Stat(launch.Dir + "/"); err != nil {
		return err
	}
	env, err := proc.TaskEnv(launcher.Env, launch.Unset, launch.EnvFiles, launch.Env.Strings())
	if err != nil {
		return err
	}
	_, err = proc.LookPath(launch.Argv[0], launch.Dir, env)
	return err
}
