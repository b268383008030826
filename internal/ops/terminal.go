package ops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/terminal"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/ptyd/store"
)

func ptyCommand(ctx context.Context, root string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, terminal.Find().Path, args...)
	cmd.Env = environ.Overlay(os.Environ(), nil, []string{spec.EnvPTYRoot + "=" + root})
	return cmd
}

// Attach returns the command that joins a task's terminal. force allows it inside another agent's.
// An agent that is asleep is woken first, and waiting hears if that takes a while.
func Attach(subject fleet.Subject, force bool, waiting func(note string)) (*exec.Cmd, error) {
	if err := wakeToAttach(subject, waiting); err != nil {
		return nil, err
	}
	task, inv, err := subject.One()
	switch {
	case err != nil:
		return nil, err
	case task.Runtime.State != fleet.Alive:
		return nil, fmt.Errorf("cannot attach to %s: it is not running; `st2 why %[1]s` explains", task.Name)
	case task.Seen.Generation.Kind != spec.PTY:
		return nil, fmt.Errorf("cannot attach to %s: an exec task has no terminal; `st2 logs -f %[1]s` follows its output", task.Name)
	}
	// Relaunching is the supervisor's business.
	args := []string{"attach", "--no-restart"}
	if force {
		args = append(args, "--force")
	}
	return ptyCommand(context.Background(), inv.PTYRoot, append(args, string(task.RuntimeID))...), nil
}

// ptyValueFlags are the flags of attach, peek and send whose next word is their value.
var ptyValueFlags = []string{"--wait", "-t", "--timeout", "--seq", "--with-delay", "--guard", "--attach-stream-fd-v1"}

// sessionWord returns where pty's arguments name a session of this root, or -1.
func sessionWord(args []string) int {
	if len(args) == 0 || !slices.Contains([]string{"attach", "peek", "send"}, args[0]) {
		return -1
	}
	at := -1
	for i := 1; i < len(args); i++ {
		switch flag, _, _ := strings.Cut(args[i], "="); {
		case flag == "--root" || flag == "--remote":
			return -1
		case args[i] == "--" && at < 0 && i+1 < len(args):
			return i + 1
		case args[i] == "--":
			return at
		case slices.Contains(ptyValueFlags, args[i]):
			i++
		case at < 0 && !strings.HasPrefix(flag, "-"):
			at = i
		}
	}
	return at
}

// PTYArguments puts a session's ID in place of an agent's address. Any other word is pty's to judge.
func PTYArguments(sc scope.Scope, ptyRoot string, args []string) ([]string, error) {
	at := sessionWord(args)
	if at < 0 || hasSession(ptyRoot, args[at]) {
		return args, nil
	}
	ref, err := loadNames(sc).Fleet.SelectTask(args[at], sc.Host)
	if errors.Is(err, spec.ErrAmbiguous) {
		return nil, err
	} else if err != nil {
		return args, nil
	}
	return slices.Concat(args[:at], []string{string(ref.Task.RuntimeID)}, args[at+1:]), nil
}

func hasSession(root, id string) bool {
	_, err := store.Root(root).Read(id)
	return err == nil
}
