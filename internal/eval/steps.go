package eval

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/st2/st2/catalog/single"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/sleep"
)

const (
	// The exit codes of a step that has none of its own.
	noExit, timedOut = -1, 124
	groupGrace       = time.Second
)

// group is a step's or judge's process group, bound to this process.
type group struct {
	leader   proc.ID
	guardian *proc.Guardian
}

func (g group) end() error {
	defer g.guardian.Dismiss()
	return g.leader.EndGroup(syscall.SIGTERM, groupGrace)
}

func (r *run) endGroups() error {
	var errs []error
	for _, g := range r.groups {
		errs = append(errs, g.end())
	}
	return errors.Join(errs...)
}

// shell runs a command to its end or its limit. What it leaves in the
// background lives on until the evaluation ends, as later steps may need it.
func (r *run) shell(ctx context.Context, command proc.Command, limit time.Duration) (code int, expired bool, err error) {
	exited := make(chan proc.Exit, 1)
	gate, err := proc.Hold(command, func(exit proc.Exit) { exited <- exit })
	if err != nil {
		return noExit, false, err
	}
	g := group{leader: gate.ID}
	if g.guardian, err = proc.Guard(gate.ID, proc.Command{Dir: "/"}); err != nil {
		gate.Abandon()
		return noExit, false, err
	}
	if err := gate.Open(); err != nil {
		return noExit, false, errors.Join(err, g.end())
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	select {
	case <-ctx.Done():
		return timedOut, true, g.end()
	case exit := <-exited:
		if left, _ := g.leader.GroupRemains(); left {
			r.groups = append(r.groups, g)
		} else {
			g.guardian.Dismiss()
		}
		if exit.Signal != 0 || !exit.Known {
			return noExit, false, nil
		}
		return exit.Code, false, nil
	}
}

// step runs one step, with its retries, and records the last attempt.
func (r *run) step(ctx context.Context, s single.Step) (code int, err error) {
	stem := filepath.Join(r.runsDir(), s.Label)
	for attempt := 1; ; attempt++ {
		if code, err = r.attempt(ctx, s, stem); err != nil || ctx.Err() != nil {
			return code, errors.Join(err, ctx.Err())
		}
		if code == 0 || attempt == s.Attempts || !sleep.For(ctx, s.Interval) {
			break
		}
	}
	r.say("run step %s → exit %d", s.Label, code)
	r.exits = append(r.exits, fmt.Sprintf("RUN_%s_EXIT=%d", variableName(s.Label), code))
	log, err := createIn(r.logsDir(), s.Label+".log")
	if err != nil {
		return code, err
	}
	// The step may have deleted its own output; that is no reason to stop.
	_, _ = appendFile(log, stem+".out"), appendFile(log, stem+".err")
	return code, errors.Join(log.Close(), os.MkdirAll(r.runsDir(), 0o755), os.WriteFile(stem+".exit", []byte(strconv.Itoa(code)), 0o644))
}

func createIn(dir, name string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	return os.Create(filepath.Join(dir, name))
}

func (r *run) attempt(ctx context.Context, s single.Step, stem string) (int, error) {
	// Files, not pipes: a background process that holds them open stalls nothing.
	stdout, err := createIn(r.runsDir(), filepath.Base(stem)+".out")
	if err != nil {
		return noExit, err
	}
	defer stdout.Close()
	stderr, err := os.Create(stem + ".err")
	if err != nil {
		return noExit, err
	}
	defer stderr.Close()
	vars := variables(r.root)
	set := append([]string{"RUNS_DIR=" + r.runsDir()}, r.exits...)
	for _, p := range s.Env {
		if p.Key != spec.EnvPTYRoot && p.Key != "XDG_STATE_HOME" {
			set = append(set, p.Key+"="+spec.Expand(p.Value, vars))
		}
	}
	// An ambient bus root belongs to whoever started the evaluation.
	env := environ.Overlay(environ.Overlay(r.base, []string{spec.EnvBusRoot}, set), s.Unset, nil)
	code, _, err := r.shell(ctx, proc.Command{
		Argv: []string{"/bin/sh", "-c", s.Command}, Env: env, Dir: inside(r.root, spec.Expand(s.Workspace, vars)), Stdout: stdout, Stderr: stderr,
	}, r.spec.MaxTimeout)
	if err != nil {
		fmt.Fprintln(stderr, "Error:", err)
	}
	return code, nil
}
