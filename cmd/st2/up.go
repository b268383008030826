package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/internal/sys/spool"
	"github.com/st2/st2/internal/view"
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

func (f scopeFlags) place(g *globals) (ops.Place, error) {
	root, err := g.catalog(f.Path)
	return ops.Place{Catalog: root, Host: f.Host}, err
}

func (g *globals) scope(other string, h hostFlag) (scope.Scope, error) {
	root, err := g.catalog(other)
	return scope.NewScope(root, h.host()), err
}

var untilSignalled = proc.UntilSignalled

// despiteHangup is untilSignalled for a command that may stop the very terminal in which it was typed.
func despiteHangup() (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	return signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
}

type upCmd struct {
	scopeFlags
	Detach          bool   `short:"d" xor:"background" help:"Run in the background. It returns after the first pass, and says where the log is."`
	Detached        bool   `hidden:"" help:"This is the supervisor that --detach has started."`
	Once            bool   `xor:"mode,background" help:"Make one pass and exit."`
	MaterializeOnly bool   `xor:"mode,background" help:"Only render the workspaces."`
	DryRun          bool   `xor:"mode,background" help:"Print what a pass would do, and change nothing."`
	Task            string `xor:"selector" placeholder:"<TASK>" help:"Limit the pass to one task: a runtime ID or AGENT-ID.NAME."`
	Agent           string `xor:"selector" placeholder:"<AGENT>" help:"Limit --materialize-only to one agent."`
	Interval        uint   `default:"30" placeholder:"<SECONDS>" help:"The time between full audits."`
	Metrics         string `xor:"mode" placeholder:"<ADDRESS>" help:"Serve Prometheus metrics on this loopback address, such as 127.0.0.1:9464."`
	jsonFlag
}

func (*upCmd) Help() string {
	return `Starts what is declared and missing, adopts what runs, and restarts what dies.
Stopping st2 up never stops an agent; st2 down does. Without -d it stays in the
foreground. st2 service install runs it for you, also after a reboot.

Example: st2 up -d`
}

func (c *upCmd) Run(g *globals) error {
	switch {
	case c.Agent != "" && !c.MaterializeOnly:
		return errors.New("--agent requires --materialize-only")
	case c.Task != "" && !c.Once && !c.MaterializeOnly && !c.DryRun:
		return errors.New("--task requires --once or --materialize-only")
	case c.Interval == 0:
		return usageError("--interval must be at least 1")
	case c.JSON && !c.Detach && !c.Once && !c.MaterializeOnly && !c.DryRun:
		return usageError("--json needs -d, --once, --dry-run or --materialize-only; `st2 history --follow --json` follows a supervisor")
	}
	place, err := c.place(g)
	if err != nil {
		return err
	}
	if !c.DryRun && !c.MaterializeOnly {
		ops.IntroduceTerminal(place)
	}
	ctx, stop := untilSignalled()
	defer stop()
	switch {
	case c.Detach:
		return c.detach(ctx, place)
	case c.MaterializeOnly:
		return c.materialize(ctx, place)
	case c.Once || c.DryRun:
		line := progress.Start("reconciling")
		pass, err := ops.Reconcile(ctx, ops.PassRequest{Place: place, Task: c.Task, DryRun: c.DryRun})
		line.Stop()
		return printPass(c.jsonFlag, pass, err)
	}
	return c.supervise(ctx, place)
}

func printPass(f jsonFlag, pass ops.Pass, err error) error {
	return cmp.Or(show(f, pass, err, withNotes(view.Pass)), pass.Err())
}

func (c *upCmd) materialize(ctx context.Context, place ops.Place) error {
	m, err := ops.Materialize(ctx, ops.MaterializeRequest{Place: place, Agent: c.Agent, Task: c.Task})
	if err := show(c.jsonFlag, m, err, withNotes(view.Materialized)); err != nil || len(m.Errors) == 0 {
		return err
	}
	return exitCode(exitFailure)
}

func (c *upCmd) detach(ctx context.Context, place ops.Place) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	argv := []string{self, "up", "--detached", "--catalog", place.Catalog, "--interval", fmt.Sprint(c.Interval)}
	if c.Host != "" {
		argv = append(argv, "--host", string(c.Host))
	}
	if c.Metrics != "" {
		argv = append(argv, "--metrics", c.Metrics)
	}
	line := progress.Start("starting")
	d, err := ops.Detach(ctx, ops.DetachRequest{Place: place, Argv: argv})
	line.Stop()
	return show(c.jsonFlag, d, err, view.Detached)
}

func (c *upCmd) supervise(ctx context.Context, place ops.Place) error {
	// What stays is then packed closer, since it takes the place of recent garbage.
	debug.SetGCPercent(50)
	// The fleet is not left unsupervised because the reader of the log has gone, or reads nothing.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	stdout, stderr, flush := spool.Standard()
	defer flush()
	var server *metrics.Server
	var background *ops.Background
	r := ops.SuperviseRequest{Place: place, Audit: time.Duration(c.Interval) * time.Second}
	r.OnScope = func(sc scope.Scope) (err error) {
		if c.Detached {
			background = ops.EnterBackground(sc)
		}
		if c.Metrics == "" {
			return nil
		}
		if server, err = metrics.Serve(sc, c.Metrics); err == nil {
			fmt.Fprintf(stderr, "st2: metrics at http://%s/metrics\n", server.Addr)
		}
		return err
	}
	r.OnStart = func(sc scope.Scope) {
		fmt.Fprintf(stderr, "st2: supervising %s on host '%s' (audit every %s)\n", sc.Catalog, sc.Host, spec.FormatDuration(r.Audit))
	}
	r.OnPass = func(report messages.Report, news bool) {
		if server != nil {
			server.Count(report)
		}
		if background != nil {
			defer background.Logged(report)
			if err := background.MakeRoom(); err != nil && news {
				fmt.Fprintln(stderr, "warning:", err)
			}
		}
		if news {
			view.Report(stdout, stderr, report)
		}
	}
	err := ops.Supervise(ctx, r)
	if server != nil {
		server.Close()
	}
	return err
}
