package machine

import (
	"fmt"
	"strconv"
	"syscall"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/fact"
)

// processes is the kernel's table.
type processes struct {
	boots, lastPID int
	ticks          uint64
	// programs holds this boot's launches and bystanders, oldest first.
	programs []*program
	daemons  []*daemon
	// byPID holds the latest owner of each number, and latest that of each task.
	byPID  map[int]*program
	latest map[spec.RuntimeID]*program
}

// program is a session leader with whatever it has started.
type program struct {
	fact.Program
	leader  effects.Process
	started time.Time
	unit    string
	conduct Conduct
	harness bool
	// occupation is what takes it up. announcing means that its courier is at work.
	occupation fact.Occupation
	announcing bool
	// A leader is gated, then running, then neither.
	gated, running bool
	straggler      bool
	mark           proc.Mark
	exit           messages.Exit
	// parent is the supervisor that spawned it, and watchers wait for its exit.
	parent   *supervisor
	watchers []func()
	session  *session
}

func (p *program) leads() bool    { return p.gated || p.running }
func (p *program) occupied() bool { return p.leads() || p.straggler }

func (t *processes) reboot() {
	*t = processes{
		boots: t.boots + 1, lastPID: max(t.lastPID, 100),
		byPID: map[int]*program{}, latest: map[spec.RuntimeID]*program{},
	}
}

func (t *processes) bootID() string { return "boot-" + strconv.Itoa(t.boots) }

func (t *processes) identity(pid int) effects.Process {
	t.ticks++
	return effects.Process{Boot: t.bootID(), PID: pid, Start: t.ticks}
}

func (t *processes) newProcess() effects.Process {
	t.lastPID++
	return t.identity(t.lastPID)
}

func (m *Machine) add(p *program) *program {
	p.PID, p.started = p.leader.PID, m.Wall()
	m.programs, m.byPID[p.PID] = append(m.programs, p), p
	return p
}

func (m *Machine) fork(l spec.Launch, unit string, conduct Conduct) *program {
	return m.add(&program{
		Program: fact.Program{Task: l.RuntimeID, Agent: l.Agent, Kind: l.Kind},
		leader:  m.newProcess(), unit: unit, mark: markOf(l), conduct: conduct, gated: true, harness: l.Generated && l.Kind == spec.PTY,
	})
}

func (m *Machine) newUnit(id spec.RuntimeID) string {
	if !m.Scopes {
		return ""
	}
	m.ticks++
	return fmt.Sprintf("st2-%s-%d.scope", id, m.ticks)
}

// exec starts the task's program in its process.
func (m *Machine) exec(p *program, unattended bool) {
	c := p.conduct
	p.gated, p.running, p.straggler = false, true, c.Straggler
	m.latest[p.Task] = p
	m.Note(fact.Launched{Program: p.Program, Unattended: unattended, Straggler: c.Straggler})
	if c.Daemon && (p.Kind == spec.Exec || !m.Foreign) { // Another pty gives no mark.
		m.detach(p)
	}
	if c.Lifetime > 0 {
		m.After(c.Lifetime, func() { m.end(p, c.Exit) })
	}
	if p.harness {
		m.After(c.Boot, func() {
			if p.running {
				m.report(p.Agent, bus.HarnessIdle)
				m.Note(fact.Booted{Program: p.Program})
			}
		})
	}
}

// end ends a leader.
func (m *Machine) end(p *program, exit messages.Exit) {
	if !p.leads() {
		return
	}
	ran := p.running
	p.gated, p.running, p.exit = false, false, exit
	if ran {
		m.Note(fact.Exited{Program: p.Program, Exit: exit, Seen: p.Kind == spec.Exec && p.parent == m.supervisor || p.session.keepsStatus()})
	}
	for _, exited := range p.watchers {
		exited()
	}
	p.watchers = nil
	switch {
	case p.Task == "":
	case !p.straggler && ran:
		m.emptied(p)
	case p.session.held():
		m.signal(p, true) // A holder empties the group before it reports an exit.
	}
}

func (m *Machine) endStraggler(p *program) {
	if p.straggler {
		if p.straggler = false; !p.running {
			m.emptied(p)
		}
	}
}

func (m *Machine) emptied(p *program) {
	m.Note(fact.Emptied{Program: p.Program})
	if p.session.held() {
		m.endDaemons(p)
		m.recordExit(p.session)
	}
}

// signal reaches a program's whole group.
func (m *Machine) signal(p *program, kill bool) {
	if !kill && p.conduct.IgnoresTerm {
		return
	}
	exit := messages.Exit{Known: true, Signal: int(syscall.SIGTERM)}
	if kill {
		exit.Signal = int(syscall.SIGKILL)
	}
	m.After(m.pause()+p.conduct.Hang, func() {
		m.end(p, exit)
		m.endStraggler(p)
	})
}

func (m *Machine) powerOff(p *program) {
	if p.session.held() {
		p.session.Status = effects.SessionVanished
	}
	if p.Task == "" {
		p.gated, p.straggler = false, false
	}
	p.watchers = nil
	m.endDaemons(p)
	m.endStraggler(p)
	m.end(p, messages.Exit{})
}

// Running lists the tasks whose program runs, in the order of their launch.
func (m *Machine) Running() []spec.RuntimeID {
	var ids []spec.RuntimeID
	for _, p := range m.programs {
		if p.running && p.Task != "" {
			ids = append(ids, p.Task)
		}
	}
	return ids
}

// Runs reports whether a task's program runs.
func (m *Machine) Runs(id spec.RuntimeID) bool { return m.latest[id] != nil && m.latest[id].running }

// Crash ends a task's program, if it runs.
func (m *Machine) Crash(id spec.RuntimeID, exit messages.Exit) {
	if p := m.latest[id]; p != nil {
		m.end(p, exit)
	}
}

// ReusePID gives a bystander the number of a task's ended program, if that is
// free. A leaderless one has gone, but has left a group with the number.
func (m *Machine) ReusePID(id spec.RuntimeID, leaderless bool, lifetime time.Duration) {
	old := m.latest[id]
	if old == nil || m.byPID[old.PID].occupied() {
		return
	}
	p := m.add(&program{leader: m.identity(old.PID), gated: !leaderless, straggler: leaderless})
	m.Note(fact.Remark(fmt.Sprintf("a bystander gets PID %d, which was that of %s", p.PID, id)))
	m.After(lifetime, func() {
		p.gated, p.straggler = false, false
		m.Note(fact.Remark(p.String() + " ends"))
	})
}
