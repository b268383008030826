package daemon

import (
	"context"
	"errors"
	"fmt"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/render"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

// workspaces is perform.Workspaces on real folders.
type workspaces struct{ *render.Renderer }

func newRenderer(host spec.Host, dryRun bool) *render.Renderer {
	verify := hooks.Ready
	if dryRun {
		verify = hooks.VerifyOwn
	}
	return &render.Renderer{FS: fsys.OS{}, Git: render.GitCommand{}, Host: host, DryRun: dryRun, HookSet: hooks.SetDir(scope.Hooks()), VerifyHooks: func() error {
		_, err := verify(fsys.OS{}, scope.Hooks())
		return err
	}}
}

func newWorkspaces(host spec.Host, dryRun bool) workspaces {
	r := newRenderer(host, dryRun)
	r.Launching = true
	return workspaces{r}
}

func (w workspaces) Prepare(fleet *spec.Fleet, agents []*spec.Agent, c spec.Context) messages.Prepared {
	prepared := messages.Prepared{Refusals: map[spec.AgentID]messages.Refusal{}}
	for _, r := range w.Render(fleet, agents, c) {
		prepared.Add(diagnose(r))
		if r.Unverified {
			prepared.Refusals[r.Agent.ID] = messages.Refusal{Class: messages.HookFault, Reason: r.Err.Error(), Recovery: []string{"st2", "hooks", "install"}}
		} else if r.Err != nil {
			prepared.Refusals[r.Agent.ID] = messages.Refusal{Class: messages.LifecycleFault, Reason: r.Err.Error()}
		}
	}
	return prepared
}

func diagnose(r render.Result) (d messages.Diagnostics) {
	for _, warning := range r.Warnings {
		d.Warnings = append(d.Warnings, r.Agent.BusIdentity()+": "+warning)
	}
	if r.Err != nil {
		d.Errors = []string{fmt.Sprintf("%s: %v", r.Agent.BusIdentity(), r.Err)}
	}
	return d
}

// Selection limits Materialize to one agent, or to the owner of one task.
type Selection struct{ Agent, Task string }

func (s Selection) agents(fleet *spec.Fleet, host spec.Host) ([]*spec.Agent, error) {
	switch {
	case s.Task != "":
		ref, err := fleet.SelectTask(s.Task, host)
		return []*spec.Agent{ref.Agent}, err
	case s.Agent == "":
		return fleet.OnHost(host), nil
	}
	ref, err := fleet.Select(s.Agent, host, spec.ToRender)
	if err != nil || ref.Agent.Host != host {
		return nil, errors.Join(fmt.Errorf("agent selector %q did not resolve to one agent on host '%s': see st2 ls", s.Agent, host), err)
	}
	return []*spec.Agent{ref.Agent}, nil
}

// Materialize renders workspaces and touches no task, so it needs no supervisor's lock.
func Materialize(ctx context.Context, scope scope.Scope, only Selection) (results []render.Result, d messages.Diagnostics, err error) {
	_, unlock, err := catalog.LockShared(ctx, fsys.OS{}, scope.Catalog)
	if err != nil {
		return nil, d, err
	}
	defer unlock()
	snapshot, err := catalog.Load(fsys.OS{}, scope.Catalog, scope.Host)
	if err != nil {
		return nil, d, err
	}
	agents, err := only.agents(snapshot.Fleet, scope.Host)
	if err = errors.Join(err, snapshot.SettingsErr); err != nil {
		return nil, d, errors.Join(err, snapshot.Issues().Err())
	}
	d.Warnings, d.Errors = snapshot.Issues().Lines()
	results = newRenderer(scope.Host, false).Render(snapshot.Fleet, agents, catalog.ProcessContext(scope.Catalog, snapshot.Settings))
	for _, r := range results {
		d.Add(diagnose(r))
	}
	return results, d, nil
}
