package daemon

import (
	"context"
	"errors"
	"math"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

// kernel is perform.Kernel on real processes.
type kernel struct {
	scope scope.Scope
	// scopes tries systemd out at the first launch.
	scopes func() *proc.Scopes
}

func newKernel(scope scope.Scope, warn func(string)) kernel {
	return kernel{scope: scope, scopes: sync.OnceValue(func() *proc.Scopes {
		scopes, err := proc.FindLastingScopes(context.Background())
		if err != nil {
			warn(err.Error())
		}
		return scopes
	})}
}

type gate struct {
	*proc.Gate
	scopes *proc.Scopes
	unit   proc.Unit
}

func (g gate) Open() error { return g.scopes.Open(g.Gate, g.unit) }

func (g gate) Group() effects.Group {
	return effects.Group{Leader: effects.Process(g.ID), Unit: string(g.unit)}
}

func taskEnv(l spec.Launch) ([]string, error) {
	root, _ := l.Env.Get(spec.EnvPTYRoot)
	return proc.TaskEnv(environ.Overlay(environ.ForTask(root), nil, []string{"PWD=" + l.Dir}), l.Unset, l.EnvFiles, l.Env.Strings())
}

func (k kernel) Spawn(l spec.Launch, log string, exited func(messages.Exit)) (effects.Gate, error) {
	env, err := taskEnv(l)
	if err != nil {
		return nil, err
	}
	output, err := proc.OpenLog(log)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	unit := k.scopes().NewUnit(string(l.RuntimeID))
	held, err := proc.Hold(proc.Command{
		Argv: l.Argv, Dir: l.Dir, Env: env,
		Wrapper: k.scopes().Wrapper(unit), Stdout: output, Stderr: output,
	}, func(exit proc.Exit) { exited(messages.Exit(exit)) })
	return gate{Gate: held, scopes: k.scopes(), unit: unit}, err
}

func (kernel) Probe(p effects.Process) (effects.Presence, error) {
	switch presence, err := proc.ID(p).Probe(); presence {
	case proc.Present:
		return effects.Present, nil
	case proc.Reused:
		return effects.Reused, nil
	default:
		return effects.Gone, err
	}
}

func (kernel) Identify(pid int) (effects.Process, time.Time, bool, error) {
	id, err := proc.Identify(pid)
	if errors.Is(err, proc.ErrGone) {
		return effects.Process{}, time.Time{}, false, nil
	}
	return effects.Process(id), id.StartedAt(), err == nil, err
}

func (kernel) Remains(leader effects.Process) (bool, error) { return proc.ID(leader).GroupRemains() }

func (kernel) Inherits(leader effects.Process, env []string) bool {
	return proc.ID(leader).GroupInherits(env)
}

func ending(kill bool) syscall.Signal {
	if kill {
		return syscall.SIGKILL
	}
	return syscall.SIGTERM
}

func (kernel) Signal(leader effects.Process, kill bool) error {
	return proc.ID(leader).SignalGroup(ending(kill))
}

func (kernel) SignalOne(p effects.Process, kill bool) error { return proc.ID(p).Signal(ending(kill)) }

func (kernel) Members(known func(pid, session int) bool) ([]effects.Member, error) {
	found, err := proc.Members(known)
	members := make([]effects.Member, len(found))
	for i, m := range found {
		members[i] = effects.Member{
			Process: effects.Process(m.ID), Name: m.Name, Session: m.Session, Group: m.Group, Parent: m.Parent,
			Piped: m.Piped, Hook: m.Hook, Mark: m.Mark, Stamp: m.Stamp, Unit: string(m.Unit),
		}
		if m.Held {
			members[i].Holder = m.Parent
		}
	}
	return members, err
}

func (kernel) Watch(p effects.Process, exited func()) error { return proc.ID(p).Watch(exited) }

func (kernel) LogWriters(dir string) ([]effects.LogWriter, error) {
	found, err := proc.LogWriters(dir)
	writers := make([]effects.LogWriter, len(found))
	for i, w := range found {
		writers[i] = effects.LogWriter{Log: w.Log, Leader: effects.Process(w.Leader), Started: w.Leader.StartedAt(), Env: w.Env}
	}
	return writers, err
}

func (kernel) Tail(log string) string { return proc.LogTail(log) }

func (kernel) CapLog(log string, writer effects.Process) error {
	if moved, found := proc.FindMovedLog(log, proc.ID(writer)); found && moved.Ours {
		log = moved.Open
	}
	return proc.CapLog(log)
}

func (kernel) Secrets(envFiles []string) (proc.Secrets, error) {
	entries, err := proc.ReadEnvFiles(envFiles)
	return proc.SecretsIn(entries), err
}

// self is this process.
func self() effects.Process {
	id, _ := proc.Identify(os.Getpid()) // Without /proc no task can be proved either.
	return effects.Process(id)
}

// maxWatches is how many descriptors are left once passes, launches and stops have theirs.
func maxWatches() int64 {
	const forWork = 512
	var files syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) // Fails only for a bad resource or pointer.
	limit := int64(min(files.Cur, math.MaxInt32))
	return limit - min(limit/2, forWork)
}
