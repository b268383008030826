package eval

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/single"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/harness/setup"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/internal/sys/sleep"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/ptyd/client"
)

const (
	teamPoll = 100 * time.Millisecond
	// bootSettle gives a task that dies at once the time to do so.
	bootSettle = 300 * time.Millisecond
	execDir    = "exec"
)

// team is the agents of an evaluation.
type team struct {
	members []party
	options daemon.Options
	// oldMail is what the requester had before the kickoff.
	oldMail []bus.Name
}

// SpecOptions returns the run that supervises a spec's top-level agents from
// the spec's own folder. With boxes, it also makes their mailboxes.
func SpecOptions(file *single.File, host spec.Host, boxes bool) (daemon.Options, error) {
	o := fixedOptions(file.Dir, host, single.Fleet(file.Agents, file.Dir, host), spec.DefaultSettings())
	o.BusRoot = BusRoot(file, file.Dir)
	if len(file.Agents) == 0 {
		return o, fmt.Errorf("%s declares no agents; `st2 eval` runs its eval block", file.Path)
	}
	for _, a := range file.Agents {
		if !boxes {
			break
		}
		if _, err := flatParty(o.BusRoot, string(a.ID)); err != nil {
			return o, err
		}
	}
	return o, PrepareForAgents()
}

func fixedOptions(root string, host spec.Host, fleet *spec.Fleet, settings spec.Settings) daemon.Options {
	return daemon.Options{Scope: scope.NewScope(root, host), Fixed: &effects.Fixed{Fleet: fleet, Settings: settings}}
}

// runTeam boots the agents, starts them off and waits until they are done or out of time.
func (r *run) runTeam(ctx context.Context) (done bool, err error) {
	if err := r.assemble(ctx); err != nil {
		return false, err
	}
	target, err := r.member(r.spec.Message.To)
	if err != nil {
		return false, fmt.Errorf("cannot send the kickoff: %w", err)
	}
	requester, err := r.requester()
	if err != nil {
		return false, err
	}
	r.team.oldMail, _ = requester.box.Names(bus.Inbox)
	if err := r.boot(ctx); err != nil {
		return false, err
	}
	ctx, stop := context.WithTimeout(ctx, r.spec.MaxTimeout)
	defer stop()
	supervised := make(chan error, 1)
	go func() { supervised <- r.supervise(ctx) }()
	content := r.spec.Message.Content
	if data, err := os.ReadFile(inside(r.file.Dir, content)); err == nil {
		content = string(data)
	}
	kickoff, err := r.send(requester.name, target, "", content)
	if err == nil {
		r.say("kickoff sent to %s; waiting up to %s", target.name, spec.FormatDuration(r.spec.MaxTimeout))
		for !done && sleep.For(ctx, teamPoll) {
			done = r.done(target, requester, kickoff)
		}
	}
	stop()
	return done, errors.Join(err, <-supervised, r.saveScreens())
}

func (r *run) assemble(ctx context.Context) error {
	if err := PrepareForAgents(); err != nil {
		return err
	}
	if r.spec.Canonical {
		if err := r.assembleCanonical(ctx); err != nil {
			return fmt.Errorf("cannot use canonical-agents: %w", err)
		}
	} else if err := r.assembleCompact(); err != nil {
		return err
	}
	o := &r.team.options
	o.BusRoot, o.PTYRoot, o.ExecDir = r.busRoot, filepath.Join(r.root, catalog.PTYDir), filepath.Join(r.root, execDir)
	return nil
}

func (r *run) assembleCompact() error {
	fleet := single.Fleet(slices.Concat(r.file.Agents, r.spec.Agents), r.root, r.Host)
	r.team.options = fixedOptions(r.root, r.Host, fleet, spec.DefaultSettings())
	for _, a := range fleet.Agents() {
		member, err := flatParty(r.busRoot, string(a.ID))
		if err != nil {
			return err
		}
		member.agent = a
		r.team.members = append(r.team.members, member)
		// Only where the command runs that harness: this writes the user's own settings.
		for _, driver := range []spec.Driver{spec.Claude, spec.Codex} {
			if strings.Contains(a.Task(spec.MainTask).Command, string(driver)) {
				_ = setup.Pretrust(driver, a, spec.Context{Catalog: r.root, Ambient: os.LookupEnv})
			}
		}
	}
	return nil
}

func (r *run) boot(ctx context.Context) error {
	o := r.team.options
	o.Mode = actors.Once
	r.say("booting %d agent(s) on host '%s'", len(r.team.members), r.Host)
	report, err := daemon.Once(ctx, o)
	if err != nil {
		return err
	}
	if len(report.Errors) > 0 {
		return fmt.Errorf("the team exited at boot, or never started:\n%s", strings.Join(report.Errors, "\n"))
	}
	sleep.For(ctx, bootSettle)
	reader := daemon.Reader(o)
	reader.Do(ctx, messages.OpenPass{})
	var observe messages.Observe
	for _, outcome := range report.Outcomes {
		observe.Targets = append(observe.Targets, outcome.Target)
	}
	observed := reader.Do(ctx, observe).(messages.Observed)
	for i, seen := range observed.Targets {
		if target := observe.Targets[i]; seen.Life != messages.Alive {
			return fmt.Errorf("task '%s' exited at boot: it %s\n%s", target.ID, seen.Exit, reader.Tail(seen.Generation, target))
		}
	}
	return nil
}

// supervise relaunches dead tasks until ctx ends, and tells each crashed
// agent's ancestors.
func (r *run) supervise(ctx context.Context) error {
	if !r.spec.Supervise {
		return nil
	}
	o := r.team.options
	// told marks the exits that were judged; launched, when each task was last relaunched.
	told, launched := map[spec.RuntimeID]bool{}, map[spec.RuntimeID]time.Time{}
	var failures []error
	o.OnReport = func(report messages.Report) {
		for _, outcome := range report.Outcomes {
			restarted := outcome.Verdict == messages.Restarted
			// A task that somebody killed has no Exit, but did not end well either.
			crashed := outcome.Exit != nil && !outcome.Exit.Clean() || outcome.Exit == nil && restarted && !told[outcome.ID]
			if crashed && time.Since(launched[outcome.ID]) > bootSettle {
				failures = append(failures, r.tellAncestors(outcome))
			}
			if told[outcome.ID] = !restarted && (told[outcome.ID] || outcome.Exit != nil); restarted {
				launched[outcome.ID] = time.Now()
			}
		}
	}
	err := daemon.Run(ctx, o)
	return errors.Join(append(failures, err)...)
}

func (r *run) tellAncestors(crash messages.Outcome) error {
	var errs []error
	for _, above := range r.team.options.Fixed.Fleet.Chain(crash.Agent).Ancestors {
		if member, err := r.member(string(above.ID)); err == nil {
			_, err := r.send("st2", member, "worker crash: "+string(crash.ID), fmt.Sprintf("Task %s crashed. It is being relaunched.", crash.ID))
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (r *run) saveScreens() error {
	sessions := client.New(r.team.options.PTYRoot)
	var errs []error
	for _, member := range r.team.members {
		for _, task := range member.agent.Tasks {
			text, err := sessions.Peek(context.Background(), string(task.RuntimeID), client.PeekOptions{Plain: true, Scrollback: true})
			if task.Kind == spec.PTY && err == nil {
				errs = append(errs, os.WriteFile(effects.LogPath(r.root, task.RuntimeID), []byte(text+"\n"), 0o644))
			}
		}
	}
	return errors.Join(errs...)
}
