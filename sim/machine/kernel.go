package machine

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/disk"
	"github.com/st2/st2/sim/fact"
)

// kernel is one supervisor's view of the machine's processes.
type kernel struct{ *supervisor }

// call comes before each system call, which a dead supervisor no longer makes.
func (s *supervisor) call(name string, failure float64) error {
	m := s.machine
	if !s.fs.Dead() && m.interrupt() {
		s.fs.Kill()
	}
	switch {
	case s.fs.Dead():
		return disk.ErrKilled
	case m.Line.Chance(failure):
		m.Note(fact.Failed{Step: name, Why: syscall.EMFILE.Error()})
		return syscall.EMFILE
	}
	return nil
}

func (s *supervisor) fallible(name string) error { return s.call(name, s.machine.Faults.KernelError) }

func (k kernel) Spawn(l spec.Launch, log string, exited func(messages.Exit)) (effects.Gate, error) {
	m := k.machine
	if err := k.fallible("spawn"); err != nil {
		return nil, err
	}
	if err := k.fs.Create(log, nil, 0o600); err != nil && !errors.Is(err, syscall.EEXIST) {
		return nil, err
	}
	p := m.fork(l, m.newUnit(l.RuntimeID), m.Conduct(l.RuntimeID))
	p.parent = k.supervisor
	p.watchers = append(p.watchers, func() { k.after(m.pause(), func() { exited(p.exit) }) })
	return gate{k, p}, nil
}

type gate struct {
	kernel
	program *program
}

func (g gate) Group() effects.Group {
	return effects.Group{Leader: g.program.leader, Unit: g.program.unit}
}

func (g gate) Open() error {
	if err := g.call("open the gate", 0); err != nil {
		return err
	}
	if g.program.conduct.Missing {
		g.Abandon()
		return g.machine.cannotExecute(g.program.Task)
	}
	g.machine.exec(g.program, false)
	return nil
}

func (g gate) Abandon() { g.machine.end(g.program, crashed) }

func (m *Machine) cannotExecute(id spec.RuntimeID) error {
	m.Note(fact.LaunchFailed{Task: id})
	return errors.New("cannot run work: no such program")
}

func (k kernel) thisBoot(id effects.Process) bool {
	return id.Boot == "" || id.Boot == k.machine.bootID()
}

// owner returns the program that has a process's number in this boot.
func (k kernel) owner(id effects.Process) *program {
	if !k.thisBoot(id) {
		return nil
	}
	return k.machine.byPID[id.PID]
}

func (k kernel) presence(id effects.Process) effects.Presence {
	switch p := k.owner(id); {
	case k.daemon(id) != nil:
		return effects.Present
	case p == nil || !p.leads():
		return effects.Gone
	case p.leader.Start != id.Start:
		return effects.Reused
	}
	return effects.Present
}

func (k kernel) Probe(id effects.Process) (effects.Presence, error) {
	if err := k.fallible("probe"); err != nil {
		return effects.Gone, err
	}
	return k.presence(id), nil
}

func (k kernel) Identify(pid int) (effects.Process, time.Time, bool, error) {
	err := k.fallible("identify")
	if p := k.machine.byPID[pid]; err == nil && p != nil && p.leads() {
		return p.leader, p.started, true, nil
	}
	return effects.Process{}, time.Time{}, false, err
}

func (k kernel) Remains(leader effects.Process) (bool, error) {
	if err := k.fallible("list a group"); err != nil {
		return false, err
	}
	p := k.owner(leader)
	return p != nil && p.occupied(), nil
}

func (k kernel) Inherits(leader effects.Process, env []string) bool {
	p := k.owner(leader)
	return p != nil && p.Task != "" && slices.Contains(env, spec.EnvAgent+"="+string(p.Agent))
}

func (k kernel) Signal(leader effects.Process, kill bool) error {
	m := k.machine
	if err := k.fallible("signal"); err != nil {
		return err
	}
	if s := m.heldBy(leader); s != nil {
		m.Note(fact.Signalled{Program: s.child.Program, Kill: kill})
		m.After(m.pause(), func() { m.vanish(s) })
		return nil
	}
	p := k.owner(leader)
	if p != nil && (!p.occupied() || k.presence(leader) == effects.Reused) {
		p = nil
	}
	if p != nil {
		if p.Task == "" || !p.gated {
			m.Note(fact.Signalled{Program: p.Program, Kill: kill})
		}
		m.signal(p, kill)
	}
	return nil
}

func (k kernel) Watch(id effects.Process, exited func()) error {
	if err := k.fallible("watch a process"); err != nil {
		return err
	}
	tell := func() { k.after(k.machine.pause(), exited) }
	if p := k.owner(id); p != nil && k.presence(id) == effects.Present {
		p.watchers = append(p.watchers, tell)
	} else {
		tell()
	}
	return nil
}

// LogWriters sees only latest generations: a relaunch has set each earlier log aside.
func (k kernel) LogWriters(string) ([]effects.LogWriter, error) {
	if err := k.fallible("list the processes"); err != nil {
		return nil, err
	}
	var writers []effects.LogWriter
	for _, p := range k.machine.programs {
		if p.Kind == spec.Exec && p.occupied() && k.machine.latest[p.Task] == p {
			w := effects.LogWriter{Log: string(p.Task) + ".log", Leader: p.leader, Started: p.started}
			w.Env = []string{spec.EnvCatalog + "=" + Catalog, spec.EnvAgent + "=" + string(p.Agent), spec.EnvExecTask + "=" + string(p.Task), spec.EnvLaunch + "=" + p.mark.Launch}
			if !p.leads() {
				w.Leader.Start = 0
			}
			writers = append(writers, w)
		}
	}
	return writers, nil
}

// Shell is the operator's pager.
func (k kernel) Tail(log string) string {
	return k.machine.output(spec.RuntimeID(strings.TrimSuffix(filepath.Base(log), ".log")))
}

func (m *Machine) output(id spec.RuntimeID) string {
	if p := m.latest[id]; p != nil {
		return fmt.Sprintf("last words of %s\n", p)
	}
	return ""
}

func (kernel) CapLog(string, effects.Process) error   { return nil }
func (kernel) Secrets([]string) (proc.Secrets, error) { return nil, nil }
