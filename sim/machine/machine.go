// Package machine is one simulated host. Its kernel, terminals, clock and
// watchers are fake and its disk is in memory. On them run the real actors,
// performer, catalog loader, process records and fault store.
package machine

import (
	"errors"
	"strings"
	"syscall"
	"time"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/disk"
	"github.com/st2/st2/sim/fact"
	"github.com/st2/st2/sim/timeline"
)

// Catalog is where every machine keeps its catalog.
const Catalog = "/catalog"

var epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// Config is what stays the same for a machine's life.
type Config struct {
	Host spec.Host
	Line *timeline.Timeline
	// System runs this machine's supervisors, one after another.
	System *actors.System
	// Note hears every fact as it happens.
	Note  func(fact.Fact)
	Audit time.Duration
	// Foreign terminals are reached through another program's command line.
	Foreign bool
	// Scopes means that systemd gives each launch a scope.
	Scopes bool
	// KeepsHistory lets the history grow. Otherwise each event deletes those before it.
	KeepsHistory bool
}

// Machine is one host. It is used from one goroutine.
type Machine struct {
	Config
	Faults Faults
	// Conduct says how a task's next launch behaves.
	Conduct func(spec.RuntimeID) Conduct
	Disk    *disk.Disk

	scope scope.Scope
	// name is the machine's own, which the host's starts out as.
	name string
	// outside stands for every program but the supervisor, and meets no faults.
	outside *disk.Process
	// pager is the process that runs on-escalation.
	pager *disk.Process
	// slept is the time spent suspended, which elapsed time leaves out.
	slept, wakesAt, wallOffset time.Duration

	processes
	sessions   map[spec.RuntimeID]*session
	supervisor *supervisor
	generation int
	tickets    uint64
	// doings holds what each task has been made to do.
	doings   map[spec.RuntimeID]doing
	provider provider
}

// New returns a machine with an empty catalog and nothing running.
func New(c Config) *Machine {
	m := &Machine{
		Config: c, name: string(c.Host), Conduct: func(spec.RuntimeID) Conduct { return Conduct{} },
		scope: scope.Scope{Catalog: Catalog, Host: c.Host, State: "/state"}, sessions: map[spec.RuntimeID]*session{},
		doings: map[spec.RuntimeID]doing{},
	}
	m.reboot()
	m.Disk = disk.New(m.Wall)
	m.outside = m.Disk.Process("outside")
	must(fsys.MkdirAll(m.outside, Catalog, 0o755, true))
	m.Disk.SetHook(m.beforeDiskStep)
	m.Disk.OnChange(m.diskChanged)
	return m
}

// must is for the steps of programs that meet no faults.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// Now is the machine's elapsed time.
func (m *Machine) Now() time.Duration { return max(m.Line.Now(), m.wakesAt) - m.slept }

// OnTimeline returns when the machine's elapsed time reaches t, unless it sleeps again.
func (m *Machine) OnTimeline(t time.Duration) time.Duration { return t + m.slept }

// Wall is the machine's wall clock.
func (m *Machine) Wall() time.Time { return epoch.Add(m.Line.Now() + m.wallOffset) }

// After calls do once the machine has been awake for d.
func (m *Machine) After(d time.Duration, do func()) {
	due := m.Now() + d
	m.Line.After(m.OnTimeline(due)-m.Line.Now(), func() {
		if m.Line.Now() < m.OnTimeline(due) {
			m.After(due-m.Now(), do)
			return
		}
		do()
		m.tend()
	})
}

// StepClock moves the wall clock and nothing else.
func (m *Machine) StepClock(by time.Duration) {
	m.wallOffset += by
	m.Note(fact.ClockStepped{By: by})
}

// Rename gives the machine another name.
func (m *Machine) Rename(name string) {
	m.name = name
	m.Note(fact.Remark("the machine is renamed to " + name))
}

// nameHost is how each command finds its host.
func (m *Machine) nameHost() {
	machine := scope.Machine{FS: m.outside, State: m.scope.State, Name: m.name}
	must(machine.Keep())
	if m.name != string(m.Host) {
		m.Note(fact.Named{Host: machine.Host()})
	}
}

// Sleep suspends the machine. Only its wall clock goes on.
func (m *Machine) Sleep(d time.Duration) {
	m.wakesAt, m.slept = max(m.Line.Now(), m.wakesAt)+d, m.slept+d
	m.Note(fact.Remark("the host sleeps for " + d.String()))
	m.Note(fact.ClockStepped{By: d})
}

// CutPower ends every process, and loses some of what was not synced.
func (m *Machine) CutPower() {
	m.Kill()
	m.Note(fact.PowerCut{})
	// A journal keeps changes in order, up to some point. Without one, any may survive.
	kept, journalled := m.Line.IntN(1<<m.Line.IntN(8)), m.Line.Chance(0.5)
	m.Disk.PowerCut(func() bool { kept--; return kept >= 0 || !journalled && m.Line.Chance(0.5) })
	m.outside = m.Disk.Process("outside")
	m.Note(fact.JobsFound{Jobs: m.Jobs()})
	for _, p := range m.programs {
		m.powerOff(p)
	}
	m.reboot()
}

func (m *Machine) busOn(p *disk.Process) bus.Bus {
	return bus.Bus{FS: p, Now: m.Wall, Random: m.Line.Uint64}
}

func (m *Machine) beforeDiskStep(step disk.Step) error {
	s, w := m.supervisor, &m.Faults
	if s == nil || step.Process != s.fs && step.Process != m.pager {
		return nil
	}
	if w.DieWriting != "" && step.Op == disk.Create && strings.Contains(step.Path, w.DieWriting) {
		w.DieWriting = ""
		return disk.ErrKilled
	}
	if step.Process == s.fs && m.interrupt() {
		// A small write is whole or missing; only a full disk tears one.
		if step.Op == disk.Create && m.Line.Chance(0.5) {
			return disk.Torn(0, disk.ErrKilled)
		}
		return disk.ErrKilled
	}
	var err error
	switch {
	case w.DiskFull && step.Op == disk.Create:
		err = disk.Torn(m.Line.IntN(4), syscall.ENOSPC)
	case w.DiskFull && step.Op == disk.Mkdir:
		err = syscall.ENOSPC
	case w.Unreadable != "" && strings.HasSuffix(step.Path, w.Unreadable) || m.Line.Chance(w.DiskError):
		err = syscall.EIO
	default:
		return nil
	}
	m.Note(fact.Failed{Step: string(step.Op) + " " + step.Path, Why: err.Error(), DiskFull: errors.Is(err, syscall.ENOSPC)})
	return err
}

// interrupt comes between any two system calls of an effect. It lets the rest
// of the machine move, and reports whether the supervisor dies there.
func (m *Machine) interrupt() (dies bool) {
	if m.Line.Chance(m.Faults.Interleave) {
		if running := m.Running(); len(running) > 0 {
			m.Crash(timeline.Pick(m.Line, running...), crashed)
		}
	}
	return m.Line.Chance(m.Faults.DeathInside)
}
