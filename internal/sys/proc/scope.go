package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/st2/st2/internal/sys/environ"
)

const (
	scopeProbeLimit = 5 * time.Second
	noExpansion     = "--expand-environment=no"
	// mostEntering bounds the systemd-runs at work. The user manager tells each
	// of every other's progress, and with hundreds it gets none of them done.
	mostEntering = 4
	enteringPoll = 5 * time.Millisecond
)

// ErrNoCgroup reports a process that has no single, clean cgroup v2 path.
var ErrNoCgroup = errors.New("no cgroup v2 path")

// Scopes puts tasks in systemd scopes of their own, so that stopping the
// supervisor's service leaves them running. A nil Scopes launches directly.
type Scopes struct {
	program string
	// options is empty before systemd 254, which expands nothing in a scope.
	options []string
	counter atomic.Uint64
	// entering has an element for each systemd-run at work.
	entering chan struct{}
}

// FindScopes tries a scope out. Where that fails on Linux, the error is a
// warning to print once.
func FindScopes(ctx context.Context) (*Scopes, error) {
	if runtime.GOOS != "linux" {
		return nil, nil
	}
	s := &Scopes{options: []string{noExpansion}, entering: make(chan struct{}, mostEntering)}
	if err := s.probe(ctx); err != nil {
		return nil, fmt.Errorf("cannot use systemd scopes, so tasks are launched directly: %w", err)
	}
	return s, nil
}

func (s *Scopes) probe(ctx context.Context) (err error) {
	if os.Getenv("XDG_RUNTIME_DIR") == "" {
		return errors.New("XDG_RUNTIME_DIR is not set")
	}
	if s.program, err = LookPath("systemd-run", "", os.Environ()); err != nil {
		return err
	}
	if _, err := (Helper{Argv: []string{s.program, "--user", "--version"}, Limit: scopeProbeLimit}).Run(ctx); err != nil {
		return err
	}
	// That succeeds without a user manager too.
	trial := Helper{Wrapper: s.wrapper(), Argv: []string{"/bin/sh", "-c", ":"}, Limit: scopeProbeLimit}
	if _, err = trial.Run(ctx); err != nil && strings.Contains(err.Error(), noExpansion) {
		s.options = nil
		trial.Wrapper = s.wrapper()
		_, err = trial.Run(ctx)
	}
	return err
}

func (s *Scopes) wrapper(unit ...string) []string {
	return slices.Concat([]string{s.program, "--user", "--scope", "--collect", "--quiet"}, unit, s.options, []string{"--"})
}

// Unit is the name of a scope. The empty one stands for none.
type Unit string

// NewUnit names a scope for one launch of a task.
func (s *Scopes) NewUnit(task string) Unit {
	if s == nil {
		return ""
	}
	const longestTask = 200 // A unit's name has at most 255 bytes.
	task = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(":_.-", r) {
			return r
		}
		return '_'
	}, task)
	return Unit(fmt.Sprintf("st2-%.*s-%d-%d.scope", longestTask, task, os.Getpid(), s.counter.Add(1)))
}

// Wrapper is what goes before an argv to run it in that scope.
func (s *Scopes) Wrapper(u Unit) []string {
	if s == nil || u == "" {
		return nil
	}
	return s.wrapper("--unit=" + string(u))
}

// Open opens the gate of a process that enters the scope u, once it is its turn.
func (s *Scopes) Open(g *Gate, u Unit) error {
	if s == nil {
		return g.Open()
	}
	s.entering <- struct{}{}
	err := g.Open()
	go func() {
		defer func() { <-s.entering }()
		for start := time.Now(); time.Since(start) < scopeProbeLimit; {
			time.Sleep(enteringPoll)
			// The name leaves its arguments when it ends, or becomes the task.
			if argv, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", g.ID.PID)); !strings.Contains(string(argv), string(u)) {
				return
			}
		}
	}()
	return err
}

// lendBus gives systemd-run our way to the user manager where a task has its
// own. restore goes before the task's program, and hands its values back.
func lendBus(env []string, program string) (lent, restore []string) {
	lent = env
	for _, name := range []string{"XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"} {
		ours, have := os.LookupEnv(name)
		i := slices.IndexFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		if i < 0 || env[i] == name+"="+ours {
			continue
		}
		restore = append(restore, env[i])
		if lent = environ.Overlay(lent, []string{name}, nil); have {
			lent = append(lent, name+"="+ours)
		}
	}
	if len(restore) == 0 {
		return env, nil
	}
	if strings.Contains(program, "=") { // env would take it for one more variable.
		restore = append(restore, "/bin/sh", "-c", `exec "$0" "$@"`)
	}
	return lent, slices.Insert(restore, 0, "/usr/bin/env")
}

// unitIn finds a task's scope in a process's list of cgroups, of either version.
func unitIn(cgroups string) Unit {
	for part := range strings.FieldsFuncSeq(cgroups, func(r rune) bool { return r == '/' || r == '\n' }) {
		if strings.HasPrefix(part, "st2-") && strings.HasSuffix(part, ".scope") {
			return Unit(part)
		}
	}
	return ""
}
