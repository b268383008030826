package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/single"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/eval"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

// Place is a catalog, or a single-file spec in its stead, and a host.
type Place struct {
	// Catalog is canonical, as scope.Catalog returns it.
	Catalog string
	// Host may be empty, for the spec's or else this machine's.
	Host spec.Host
}

// options returns the run for a place, and the path of its spec if it is one. starting readies a spec's mailboxes.
func (p Place) options(starting bool) (o daemon.Options, specPath string, err error) {
	file, err := single.Detect(fsys.OS{}, p.Catalog)
	if file == nil || err != nil {
		return daemon.Options{Scope: scope.NewScope(p.Catalog, scope.Host(p.Host))}, "", err
	}
	o, err = eval.SpecOptions(file, scope.Host(cmp.Or(p.Host, file.Host)), starting)
	return o, file.Path, err
}

func needsCatalog(specPath string) error {
	return fmt.Errorf("--task and --materialize-only need a catalog, and %s is a single-file spec", specPath)
}

// SuperviseRequest is a resident supervisor. Its callbacks must not block.
type SuperviseRequest struct {
	Place
	Audit time.Duration
	// OnScope is called before anything is locked or started, and its error ends the run.
	OnScope func(scope.Scope) error
	// OnStart is called once the supervisor has its locks.
	OnStart func(scope.Scope)
	// OnPass hears every pass. news marks the first, and those that changed, warned or failed.
	OnPass func(r messages.Report, news bool)
}

// Supervise keeps the fleet running until ctx ends. Tasks outlive it.
func Supervise(ctx context.Context, r SuperviseRequest) error {
	o, _, err := r.options(true)
	if err == nil {
		err = r.OnScope(o.Scope)
	}
	if err != nil {
		return err
	}
	first := true
	o.Audit = r.Audit
	o.OnStart = func() { r.OnStart(o.Scope) }
	o.OnReport = func(report messages.Report) {
		r.OnPass(report, report.Eventful() || first && report.Full)
		first = first && !report.Full
	}
	return daemon.Run(ctx, o)
}

// PassRequest is one pass, with no supervisor left behind.
type PassRequest struct {
	Place
	// Task, if set, limits the pass to that one.
	Task   string
	DryRun bool
}

// Reconcile makes one pass, or says what it would do.
func Reconcile(ctx context.Context, r PassRequest) (Pass, error) {
	o, specPath, err := r.options(!r.DryRun && r.Task == "")
	switch {
	case err != nil || r.Task == "":
	case specPath != "":
		err = needsCatalog(specPath)
	default:
		o.Only, err = selectTask(o.Scope, r.Task)
	}
	if err != nil {
		return Pass{}, err
	}
	o.Mode, o.DryRun = actors.Once, r.DryRun
	kind, run := OnePass, daemon.Once
	if r.DryRun {
		kind, run = DryRun, daemon.Preview
	}
	report, err := run(ctx, o)
	return newPass(kind, o.Scope.Host, specPath, report), err
}

func selectTask(sc scope.Scope, word string) ([]spec.RuntimeID, error) {
	snapshot, err := catalog.Load(fsys.OS{}, sc.Catalog, sc.Host)
	if err != nil {
		return nil, err
	}
	ref, err := snapshot.Fleet.SelectTask(word, sc.Host)
	if err != nil {
		return nil, errors.Join(err, snapshot.Issues().Err())
	}
	return []spec.RuntimeID{ref.Task.RuntimeID}, nil
}

// MaterializeRequest covers a host, one agent, or the owner of one task.
type MaterializeRequest struct {
	Place
	Agent, Task string
}

// Rendered is one change to an agent's workspace.
type Rendered struct {
	Identity spec.Identity `json:"identity"`
	Change   string        `json:"change"`
}

// Materialized is what was done to the workspaces.
type Materialized struct {
	Host    spec.Host  `json:"host"`
	Changes []Rendered `json:"changes"`
	Diagnostics
}

// Materialize renders workspaces, and touches no task.
func Materialize(ctx context.Context, r MaterializeRequest) (Materialized, error) {
	o, specPath, err := r.options(false)
	if err == nil && specPath != "" {
		err = needsCatalog(specPath)
	}
	if err != nil {
		return Materialized{}, err
	}
	results, diagnostics, err := daemon.Materialize(ctx, o.Scope, daemon.Selection{Agent: r.Agent, Task: r.Task})
	m := Materialized{o.Scope.Host, []Rendered{}, newDiagnostics(diagnostics)}
	for _, result := range results {
		for _, change := range result.Changes {
			m.Changes = append(m.Changes, Rendered{result.Agent.Identity, fmt.Sprint(change)})
		}
	}
	return m, err
}
