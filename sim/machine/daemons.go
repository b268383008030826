package machine

import (
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/sim/fact"
)

// daemon is a process that has left its program's group and session.
type daemon struct {
	id effects.Process
	of *program
}

func (m *Machine) detach(p *program) {
	d := &daemon{id: m.newProcess(), of: p}
	m.daemons = append(m.daemons, d)
	m.Note(fact.Detached{Program: p.Program, Daemon: d.id.PID})
}

func (m *Machine) endDaemon(d *daemon) {
	if i := slices.Index(m.daemons, d); i >= 0 {
		m.daemons = slices.Delete(m.daemons, i, i+1)
		m.Note(fact.DaemonEnded{Program: d.of.Program, Daemon: d.id.PID})
	}
}

// endDaemons ends those of one program.
func (m *Machine) endDaemons(p *program) {
	for _, d := range slices.Clone(m.daemons) {
		if d.of == p {
			m.endDaemon(d)
		}
	}
}

func (k kernel) daemon(id effects.Process) *daemon {
	if i := slices.IndexFunc(k.machine.daemons, func(d *daemon) bool { return d.id.PID == id.PID && d.id.Start == id.Start }); i >= 0 && k.thisBoot(id) {
		return k.machine.daemons[i]
	}
	return nil
}

func (k kernel) Members(known func(pid, session int) bool) ([]effects.Member, error) {
	if err := k.fallible("list the processes"); err != nil {
		return nil, err
	}
	var members []effects.Member
	for _, p := range k.machine.programs {
		member := effects.Member{Process: p.leader, Session: p.PID, Mark: p.mark, Unit: p.unit}
		if p.gated && p.Task != "" {
			member.Mark = proc.Mark{} // It still has the supervisor's environment.
		}
		if !p.leads() {
			member.PID = -p.PID // A straggler has no number of its own here.
		}
		if p.occupied() && !known(member.PID, p.PID) {
			members = append(members, member)
		}
		if member.PID = -p.PID; p.running && p.straggler && !known(member.PID, p.PID) {
			members = append(members, member)
		}
	}
	for _, d := range k.machine.daemons {
		if !known(d.id.PID, d.id.PID) {
			members = append(members, effects.Member{Process: d.id, Session: d.id.PID, Mark: d.of.mark, Unit: d.of.unit})
		}
	}
	return members, nil
}

func (k kernel) SignalOne(id effects.Process, kill bool) error {
	m, d := k.machine, k.daemon(id)
	if d == nil {
		id.PID = max(id.PID, -id.PID)
		return k.Signal(id, kill)
	}
	if err := k.fallible("signal"); err != nil {
		return err
	}
	m.Note(fact.DaemonSignalled{Program: d.of.Program, Daemon: id.PID})
	if kill || !d.of.conduct.IgnoresTerm {
		m.After(m.pause(), func() { m.endDaemon(d) })
	}
	return nil
}

// markOf is what a launch's processes show.
func markOf(l spec.Launch) proc.Mark {
	launch, _ := l.Env.Get(spec.EnvLaunch)
	return proc.Mark{Launch: launch}
}
