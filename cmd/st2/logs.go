package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/daemon/terminal"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/sleep"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/ptyd/client"
)

const logsFollowEvery = 200 * time.Millisecond

type logsCmd struct {
	subjectFlags
	Follow   bool `short:"f" xor:"when" help:"Keep printing, also after a relaunch."`
	Previous bool `short:"p" xor:"when" help:"Print the log of an exec task's launch before this one."`
}

func (*logsCmd) Help() string {
	return `Prints an exec task's log, or a terminal's scrollback and screen as text.

Example: st2 logs -f web`
}

func (c *logsCmd) Run(g *globals) error {
	subject, err := c.find(g)
	if err != nil {
		return err
	}
	task, inv, err := subject.One()
	if err != nil {
		return err
	}
	kind := task.Kind
	if task.Seen.Generation.Exists() {
		kind = task.Seen.Generation.Kind // The declaration may have changed under it.
	}
	ctx, stop := untilSignalled()
	defer stop()
	switch {
	case kind == spec.Exec:
		return c.printLog(ctx, subject.Name(task), effects.LogPath(subject.Scope.Catalog, task.RuntimeID), proc.ID(task.Evidence.Process))
	case c.Previous:
		return fmt.Errorf("a terminal keeps no earlier launch; `st2 faults --all` has the last lines of each crash of %s", subject.Name(task))
	case c.Follow:
		return followTerminal(ctx, subject)
	case task.Runtime.State == fleet.Absent:
		return noOutput(subject.Name(task))
	}
	if err := ptyCommand(ctx, inv.PTYRoot, "peek", "--plain", "--full", string(task.RuntimeID)).Run(); !readerLeft() {
		return err
	}
	return nil
}

// readerLeft reports that standard output leads nowhere any more, as after
// `| head`. The SIGPIPE goes to the pty that wrote, and not to us.
func readerLeft() bool {
	out := []unix.PollFd{{Fd: int32(syscall.Stdout), Events: unix.POLLOUT}}
	_, _ = unix.Poll(out, 0) // If it fails, no event is set.
	return out[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}

func noOutput(task string) error {
	return fmt.Errorf("%s has left no such output; `st2 why %[1]s` explains its state", task)
}

func (c *logsCmd) printLog(ctx context.Context, task, path string, writer proc.ID) error {
	if c.Previous {
		path, writer = path+".1", proc.ID{}
	}
	_, moved := proc.FindMovedLog(path, writer)
	if _, err := os.Stat(path); os.IsNotExist(err) && !c.Follow && !moved {
		return noOutput(task)
	}
	log := proc.ReadLog(path, writer)
	defer log.Close()
	for {
		if err := log.CopyTo(os.Stdout); err != nil || !c.Follow || !sleep.For(ctx, logsFollowEvery) {
			return err
		}
	}
}

// followTerminal shows each generation once, from its scrollback to its end.
func followTerminal(ctx context.Context, subject fleet.Subject) error {
	var shown messages.Generation
	for {
		task, inv, err := subject.One()
		if err != nil {
			return err
		}
		if gen := task.Seen.Generation; gen.Exists() && gen.CreatedAt != shown.CreatedAt {
			shown = gen
			if err := client.New(inv.PTYRoot).RefuseOwn(string(task.RuntimeID)); err != nil {
				return err
			}
			// It ends with the task's own status, and prints any failure itself.
			_ = ptyCommand(ctx, inv.PTYRoot, "peek", "--plain", "--full", "--follow", string(task.RuntimeID)).Run()
		}
		if readerLeft() || !sleep.For(ctx, logsFollowEvery) {
			return nil
		}
	}
}

func ptyCommand(ctx context.Context, root string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, terminal.Find().Path, args...)
	cmd.Env = environ.Overlay(os.Environ(), nil, []string{spec.EnvPTYRoot + "=" + root})
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}

type attachCmd struct {
	subjectFlags
	Force bool `help:"Attach even from inside another agent's terminal."`
}

func (*attachCmd) Help() string {
	return `Joins a task's terminal. Ctrl+\ leaves it again, and the task keeps running.

Example: st2 attach web`
}

func (c *attachCmd) Run(g *globals) error {
	subject, err := c.find(g)
	if err != nil {
		return err
	}
	task, inv, err := subject.One()
	switch {
	case err != nil:
		return err
	case task.Runtime.State != fleet.Alive:
		return fmt.Errorf("cannot attach to %s: it is not running; `st2 why %[1]s` explains", subject.Name(task))
	case task.Seen.Generation.Kind != spec.PTY:
		return fmt.Errorf("cannot attach to %s: an exec task has no terminal; `st2 logs -f %[1]s` follows its output", subject.Name(task))
	}
	// Relaunching is the supervisor's business.
	args := []string{"attach", "--no-restart"}
	if c.Force {
		args = append(args, "--force")
	}
	pty := ptyCommand(context.Background(), inv.PTYRoot, append(args, string(task.RuntimeID))...)
	return fmt.Errorf("cannot run %s: %w", pty.Path, syscall.Exec(pty.Path, pty.Args, pty.Env))
}
