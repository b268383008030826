package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/setup/service"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/internal/view/metrics"
	"github.com/st2/st2/internal/view/progress"
	"github.com/st2/st2/messages"
)

// scopeFlags select a catalog, also by a positional, and a host.
type scopeFlags struct {
	Path string `arg:"" optional:"" name:"catalog-path" help:"The catalog folder."`
	hostFlag
}

func (f scopeFlags) scope(g *globals) (scope.Scope, error) { return g.scope(f.Path, f.hostFlag) }

func (g *globals) scope(other string, h hostFlag) (scope.Scope, error) {
	root, err := g.catalog(other)
	return scope.NewScope(root, h.host()), err
}

// untilSignalled returns a context that SIGINT or SIGTERM ends, and SIGHUP unless under nohup.
func untilSignalled() (context.Context, context.CancelFunc) {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(context.Background(), signals...)
}

// despiteHangup is untilSignalled for a command that may stop the very terminal in which it was typed.
func despiteHangup() (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	return signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
}

type upCmd struct {
	scopeFlags
	Once            bool   `xor:"mode" help:"Make one pass and exit."`
	MaterializeOnly bool   `xor:"mode" help:"Only render the workspaces."`
	DryRun          bool   `xor:"mode" help:"Print what a pass would do, and change nothing."`
	Task            string `xor:"selector" placeholder:"<TASK>" help:"Limit the pass to one task: a runtime ID or AGENT-ID.NAME."`
	Agent           string `xor:"selector" placeholder:"<AGENT>" help:"Limit --materialize-only to one agent."`
	Interval        uint   `default:"30" placeholder:"<SECONDS>" help:"The time between full audits."`
	Metrics         string `xor:"mode" placeholder:"<ADDRESS>" help:"Serve Prometheus metrics on this loopback address, such as 127.0.0.1:9464."`
}

func (*upCmd) Help() string {
	return `Starts what is declared and missing, adopts what runs, and restarts what dies.
Stopping st2 up never stops an agent; st2 down does. It stays in the foreground,
and st2 service install runs it for you.

Example: st2 up >fleet.log 2>&1 &`
}

func (c *upCmd) Run(g *globals) error {
	switch {
	case c.Agent != "" && !c.MaterializeOnly:
		return errors.New("--agent requires --materialize-only")
	case c.Task != "" && !c.Once && !c.MaterializeOnly && !c.DryRun:
		return errors.New("--task requires --once or --materialize-only")
	case c.Interval == 0:
		return usageError("--interval must be at least 1")
	}
	o, file, err := c.target(g, !c.DryRun && !c.MaterializeOnly && c.Task == "")
	switch {
	case err != nil:
		return err
	case file != nil && (c.MaterializeOnly || c.Task != ""):
		return fmt.Errorf("--task and --materialize-only need a catalog, and %s is a single-file spec", file.Path)
	case c.MaterializeOnly:
		return c.materialize(o.Scope)
	}
	ctx, stop := untilSignalled()
	defer stop()
	if !c.Once && !c.DryRun {
		o.Audit = time.Duration(c.Interval) * time.Second
		return supervise(ctx, o, c.Metrics)
	}
	o.Mode, o.DryRun = actors.Once, c.DryRun
	if c.Task != "" {
		if o.Only, err = selectTasks(o.Scope, c.Task); err != nil {
			return err
		}
	}
	switch host := o.Scope.Host; {
	case c.DryRun:
		return dryRun(ctx, o)
	case file != nil:
		return runOnce(ctx, o, fmt.Sprintf("booted team from spec %s on host '%s' (once):", file.Path, host))
	default:
		return runOnce(ctx, o, fmt.Sprintf("reconcile pass on host '%s':", host))
	}
}

func supervise(ctx context.Context, o daemon.Options, metricsAt string) error {
	count := func(messages.Report) {}
	if metricsAt != "" {
		server, err := metrics.Serve(o.Scope, metricsAt)
		if err != nil {
			return err
		}
		defer server.Close()
		count = server.Count
		fmt.Fprintf(os.Stderr, "st2: metrics at http://%s/metrics\n", server.Addr)
	}
	// What stays is then packed closer, since it takes the place of recent garbage.
	debug.SetGCPercent(50)
	// The fleet is not left unsupervised because the reader of the log has gone.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	o.OnStart = func() {
		fmt.Fprintf(os.Stderr, "st2: supervising %s on host '%s' (audit every %s)\n", o.Scope.Catalog, o.Scope.Host, o.Audit)
	}
	first := true
	o.OnReport = func(r messages.Report) {
		count(r)
		if daemon.Eventful(r) || first && r.Full {
			daemon.Print(os.Stdout, os.Stderr, r)
		}
		first = first && !r.Full
	}
	return daemon.Run(ctx, o)
}

func runOnce(ctx context.Context, o daemon.Options, heading string) error {
	line := progress.Start("reconciling")
	report, err := daemon.Once(ctx, o)
	line.Stop()
	if err != nil {
		return err
	}
	return printPass(heading, report)
}

func dryRun(ctx context.Context, o daemon.Options) error {
	report, err := daemon.Preview(ctx, o)
	if err != nil {
		return err
	}
	err = printPass(fmt.Sprintf("dry run on host '%s'; nothing was changed:", o.Scope.Host), report)
	for _, outcome := range report.Outcomes {
		if daemon.PutOff(outcome) {
			fmt.Printf("  not yet: %s: %s\n", outcome.ID, outcome.Reason)
		}
	}
	return err
}

func printPass(heading string, report messages.Report) error {
	// In one write: callers pipe it into grep -q.
	var out strings.Builder
	daemon.Print(&out, os.Stderr, report)
	fmt.Print(heading + "\n" + out.String())
	switch {
	case report.Skipped != "":
		return errors.New("the pass was skipped")
	case len(report.Errors) > 0:
		return fmt.Errorf("the pass recorded %d error(s)", len(report.Errors))
	}
	return nil
}

// selectTasks resolves every selector, or none.
func selectTasks(scope scope.Scope, selectors ...string) ([]spec.RuntimeID, error) {
	snapshot, err := catalog.Load(fsys.OS{}, scope.Catalog, scope.Host)
	if err != nil {
		return nil, err
	}
	var ids []spec.RuntimeID
	for _, selector := range selectors {
		ref, err := snapshot.Fleet.SelectTask(selector, scope.Host)
		if err != nil {
			return nil, errors.Join(err, snapshot.Issues().Err())
		}
		ids = append(ids, ref.Task.RuntimeID)
	}
	return ids, nil
}

type downCmd struct {
	scopeFlags
	Undeclared bool `help:"Stop only the tasks whose declaration is gone. The supervisor keeps running."`
}

func (*downCmd) Help() string {
	return `Stops this catalog's supervisor, then every declared task of the host.
Declarations, mail and logs stay.

Example: st2 down`
}

func (c *downCmd) Run(g *globals) error {
	o, file, err := c.target(g, false)
	if err != nil {
		return err
	}
	ctx, stop := despiteHangup()
	defer stop()
	run := daemon.Once
	if c.Undeclared {
		run = daemon.StopUndeclared
	} else if err := service.Stop(ctx, o.Scope); err != nil {
		fmt.Fprintln(os.Stderr, "warning:", err)
	}
	o.Mode = actors.Teardown
	line := progress.Start("stopping")
	report, err := run(ctx, o)
	line.Stop()
	if err != nil {
		return err
	}
	if file != nil {
		return printTeardown(fmt.Sprintf("teardown of spec %s on host '%s':", file.Path, o.Scope.Host), report)
	}
	return printTeardown(fmt.Sprintf("teardown on host '%s':", o.Scope.Host), report)
}

// printTeardown fails only for a stop that did: a broken declaration is just shown.
func printTeardown(heading string, report messages.Report) error {
	err := printPass(heading, report)
	if report.Skipped == "" && !slices.ContainsFunc(report.Outcomes, func(o messages.Outcome) bool { return o.Err != "" }) {
		return nil
	}
	return err
}
