package ops

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/sleep"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/ptyd/client"
)

const logsFollowEvery = 200 * time.Millisecond

// LogsRequest copies a task's output to Out.
type LogsRequest struct {
	Subject fleet.Subject
	// Follow goes on until ctx ends, also after a relaunch. Previous takes an exec task's launch before this one.
	Follow, Previous bool
	// Notes gets the complaints of pty.
	Out, Notes io.Writer
}

// Logs copies an exec task's log, or a terminal's scrollback and screen as text.
func Logs(ctx context.Context, r LogsRequest) error {
	task, inv, err := r.Subject.One()
	if err != nil {
		return err
	}
	name, kind := task.Name, task.Kind
	if task.Seen.Generation.Exists() {
		kind = task.Seen.Generation.Kind // The declaration may have changed under it.
	}
	switch {
	case kind == spec.Exec:
		return r.copyLog(ctx, name, effects.LogPath(r.Subject.Scope.Catalog, task.RuntimeID), proc.ID(task.Evidence.Process))
	case r.Previous:
		return fmt.Errorf("a terminal keeps no earlier launch; `st2 faults --all` has the last lines of each crash of %s", name)
	case r.Follow:
		return r.followTerminal(ctx)
	case task.Runtime.State == fleet.Absent:
		return noOutput(name)
	}
	if err := r.peek(ctx, inv.PTYRoot, string(task.RuntimeID)); !r.readerLeft() {
		return err
	}
	return nil
}

func (r LogsRequest) peek(ctx context.Context, root string, args ...string) error {
	pty := ptyCommand(ctx, root, append([]string{"peek", "--plain", "--full"}, args...)...)
	pty.Stdout, pty.Stderr = r.Out, r.Notes
	return pty.Run()
}

// readerLeft reports that Out leads nowhere any more, as after `| head`.
// The SIGPIPE goes to the pty that wrote, and not to us.
func (r LogsRequest) readerLeft() bool {
	file, ok := r.Out.(*os.File)
	if !ok {
		return false
	}
	out := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLOUT}}
	_, _ = unix.Poll(out, 0) // If it fails, no event is set.
	return out[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}

func noOutput(task string) error {
	return fmt.Errorf("%s has left no such output; `st2 why %[1]s` explains its state", task)
}

func (r LogsRequest) copyLog(ctx context.Context, task, path string, writer proc.ID) error {
	if r.Previous {
		path, writer = path+".1", proc.ID{}
	}
	_, moved := proc.FindMovedLog(path, writer)
	if _, err := os.Stat(path); os.IsNotExist(err) && !r.Follow && !moved {
		return noOutput(task)
	}
	log := proc.ReadLog(path, writer)
	defer log.Close()
	for {
		if err := log.CopyTo(r.Out); err != nil || !r.Follow || !sleep.For(ctx, logsFollowEvery) {
			return err
		}
	}
}

// followTerminal shows each generation once, from its scrollback to its end.
func (r LogsRequest) followTerminal(ctx context.Context) error {
	var shown messages.Generation
	for {
		task, inv, err := r.Subject.One()
		if err != nil {
			return err
		}
		if gen := task.Seen.Generation; gen.Exists() && gen.CreatedAt != shown.CreatedAt {
			shown = gen
			if err := client.New(inv.PTYRoot).RefuseOwn(string(task.RuntimeID)); err != nil {
				return err
			}
			// It ends with the task's own status, and prints any failure itself.
			_ = r.peek(ctx, inv.PTYRoot, "--follow", string(task.RuntimeID))
		}
		if r.readerLeft() || !sleep.For(ctx, logsFollowEvery) {
			return nil
		}
	}
}
