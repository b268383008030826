// Package daemon runs the actors on this machine: it performs their effects
// on real files and processes, and turns real events into their messages.
package daemon

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/profile"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/daemon/store/inbox"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/daemon/terminal"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/fanout"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Options describe one supervisor run.
type Options struct {
	// Plan's catalog and host come from Scope.
	actors.Plan
	Scope scope.Scope
	// Fixed, if set, stands in for the catalog's declarations.
	Fixed *effects.Fixed
	// BusRoot, PTYRoot and ExecDir replace the usual places, if set.
	BusRoot, PTYRoot, ExecDir string
	// DryRun answers every effect that would change something as if it had worked.
	DryRun bool
	// moved means that the catalog is no longer at the scope's path.
	moved bool

	// OnStart is called once the run has its locks.
	OnStart func()
	// OnReport gets each pass of a resident, and the whole of any other run.
	OnReport func(messages.Report)
	// OnReplace gets the answers to Plan.Replace.
	OnReplace func(messages.AnswerReplace)
}

// onlyLooks means that the run touches no task or record, and so takes no lock.
func (o Options) onlyLooks() bool { return o.DryRun || o.Mode == actors.Relay }

// Run drives the actors until they finish or ctx ends. Tasks outlive it.
func Run(ctx context.Context, o Options) error {
	o.Catalog, o.Host, o.Cores = o.Scope.Catalog, o.Scope.Host, runtime.NumCPU()
	o.Audit, o.Shared = cmp.Or(o.Audit, actors.DefaultAudit), o.Fixed != nil && !o.moved
	if err := catalog.Require(fsys.OS{}, o.Catalog); err != nil && !o.moved {
		return err
	}
	l := newLoop(ctx, o)
	config, folder := o.config(l.tell)
	// The kernel takes long to close watches, so the next supervisor does not wait for that.
	defer func() { l.watches.close() }()
	defer l.arrivals.Close()
	resident := &residency{scope: o.Scope, serve: l.serve, declarations: config.Declarations, hangUp: func() {}}
	if o.Mode == actors.Resident {
		if config.Declarations = resident; folder != nil {
			l.watches = watch(folder, l)
			config.Watches, config.Snapshot = l.watches, folder.Loader.Snapshot
		}
	}
	l.performer = effects.New(config)
	if o.Mode == actors.Resident {
		defer resident.end()
		if err := resident.take(ctx); err != nil {
			return err
		}
	} else if !o.onlyLooks() {
		release, err := takeOver(ctx, o.Scope, o.Mode)
		if err != nil {
			return err
		}
		defer release()
	}
	if !o.DryRun && o.Mode != actors.Teardown {
		o.settle()
	}
	if o.OnStart != nil {
		o.OnStart()
	}
	l.run(o.Plan)
	l.drain()
	if o.Mode == actors.Once && !o.DryRun {
		_ = l.performer.KeepPrivate() // A resident does it at each audit, and reports failures.
	}
	if !l.finished && o.Mode != actors.Resident {
		return fmt.Errorf("the pass was interrupted: %w", context.Cause(ctx))
	}
	return nil
}

// settle notes the names that tasks are about to be launched under. A full disk
// must not stop a supervisor, so the next run makes up for a failure.
func (o Options) settle() {
	_ = scope.ThisMachine().Keep()
	if o.Fixed == nil {
		_ = notePath(o.Scope)
	}
}

// Once is Run for a plan that finishes. It returns the run's one report.
func Once(ctx context.Context, o Options) (report messages.Report, err error) {
	o.OnReport = func(r messages.Report) { report = r }
	err = Run(ctx, o)
	return report, err
}

// Reader returns a performer for observing only. It takes no lock.
func Reader(o Options) *effects.Performer {
	o.DryRun, o.Mode = true, actors.Once
	config, _ := o.config(func(messages.ActorID, messages.Message) {})
	return effects.New(config)
}

func (o Options) config(tell func(messages.ActorID, messages.Message)) (effects.Config, *effects.Folder) {
	launches := catalog.ProcessContext(o.Scope.Catalog, spec.DefaultSettings())
	launches.BusRoot, launches.PTYRoot = o.BusRoot, o.PTYRoot
	k := newKernel(o.Scope, func(warning string) { tell(messages.HostActor, messages.Diagnostics{Warnings: []string{warning}}) })
	pty := terminal.Find()
	c := effects.Config{
		Scope: o.Scope, Bus: bus.Real(), Records: records.Open(newRecordFS(), o.Scope), Kernel: k,
		Terminals:  func(root string) effects.Terminals { return pty.Sessions(root, k.scopes) },
		Workspaces: newWorkspaces(o.Scope.Host, o.DryRun),
		Context:    launches, Self: self(), Tell: tell, Each: fanout.Each, WatchLaunches: o.Mode == actors.Resident,
		Pulse: func(root string, gen messages.Generation) messages.Pulse {
			return TakePulse(o.Scope.Catalog, root, gen)
		},
		RunCheck: runCheck, AnnounceItems: func() { _ = inbox.Announce(o.Scope) }, // The item is there either way.
		Resolver: profile.NewResolver(fsys.OS{}, o.Scope.Catalog, launches.Ambient),
		Page:     func(e messages.FileEpisodes) messages.EpisodesFiled { return faults.PageApart(o.Scope, e) },
		Nudge:    func(id spec.AgentID) error { return delivery.Nudge(o.Scope, id) },
		Poke:     func(id spec.AgentID) { delivery.Poke(o.Scope, id) }, MaxWatches: maxWatches(), ReadOnly: o.onlyLooks(),
	}
	if o.ExecDir != "" {
		c.Records = c.Records.WithExecDir(o.ExecDir)
	}
	if o.Fixed != nil {
		c.Declarations = *o.Fixed
		return c, nil
	}
	folder := &effects.Folder{
		FS: fsys.OS{}, Root: o.Scope.Catalog, Unlocked: o.onlyLooks(), Validate: true,
		Loader: catalog.NewLoader(fsys.OS{}, o.Scope.Catalog, o.Scope.Host),
	}
	folder.Loader.Parallel = true
	folder.Follow = directory.Folders{Scope: o.Scope, Bus: bus.Real()}.Follow
	c.Declarations = folder
	return c, folder
}
