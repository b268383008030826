package effects

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
)

// heldGate is an exec task between its spawn and its start.
type heldGate struct {
	gate     Gate
	record   records.Exec
	recorded bool
}

// LogPath is where an exec task's output goes.
func LogPath(root string, id spec.RuntimeID) string {
	return filepath.Join(root, catalog.LogsDir, string(id)+".log")
}

func orNotLaunched(ok messages.Message, err error) messages.Message {
	if err != nil {
		return messages.NotLaunched{Reason: err.Error(), Taken: errors.Is(err, ErrTaken)}
	}
	return ok
}

func (p *Performer) origin(l spec.Launch, unit string) records.Origin {
	fingerprint := l.Fingerprint()
	return records.Origin{Agent: l.Agent, Launch: &fingerprint, Unit: unit, Secrets: p.digest(l)}
}

func (p *Performer) spawnGate(t messages.Target) error {
	launch, err := p.Lower(t)
	if err != nil {
		return err
	}
	log := LogPath(p.Scope.Catalog, t.ID)
	// The catalog itself is never made here: it may have been deleted.
	if err := p.fs.Mkdir(filepath.Dir(log), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	origin := p.origin(launch, "")
	if _, disowned := launch.Env.Get(spec.EnvLaunch); !disowned {
		launch.Env.Set(spec.EnvLaunch, p.newMark(t.ID))
	}
	mark, _ := launch.Env.Get(spec.EnvLaunch)
	// The process can end before Spawn has returned its name.
	var named sync.Mutex
	var gen messages.Generation
	named.Lock()
	defer named.Unlock()
	gate, err := p.Kernel.Spawn(launch, log, func(exit messages.Exit) {
		named.Lock()
		defer named.Unlock()
		p.exited(gen, exit)
	})
	if err != nil {
		return err
	}
	group := gate.Group()
	origin.Unit = group.Unit
	record := records.Exec{
		PID: group.Leader.PID, Start: group.Leader.Start, Boot: group.Leader.Boot, Catalog: p.Scope.Catalog,
		CreatedAt: p.Bus.Now().UTC().Format(records.TimeLayout), Mark: mark, Origin: origin,
	}
	gen = record.Generation(t.ID)
	// Until it runs, it is as if its record had been cleared: no exit to account for.
	p.remember(gen, func(m *memory) {
		m.group, m.record, m.leavesDaemons = group, record, t.Task.LeaveDaemons
		m.watched, m.unreaped, m.cleared = true, true, true
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gates[t.ID] = &heldGate{gate: gate, record: record}
	return nil
}

func (p *Performer) heldGate(id spec.RuntimeID) *heldGate {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.gates[id]
}

func (p *Performer) takeGate(id spec.RuntimeID) *heldGate {
	p.mu.Lock()
	defer p.mu.Unlock()
	held := p.gates[id]
	delete(p.gates, id)
	return held
}

func (p *Performer) abandonGate(id spec.RuntimeID) {
	held := p.takeGate(id)
	held.gate.Abandon()
	p.unrecord(id, held)
}

// unrecord takes back the record of a process that never ran its program.
func (p *Performer) unrecord(id spec.RuntimeID, held *heldGate) {
	if held.recorded && p.Records.RemoveExec(id) != nil {
		p.amend(held.record.Generation(id), func(m *memory) { m.stopAsked = true }) // No crash, then.
	}
}

func (p *Performer) recordGate(t messages.Target) error {
	held := p.heldGate(t.ID)
	if err := p.Records.WriteExec(t.ID, held.record); err != nil {
		p.abandonGate(t.ID)
		return fmt.Errorf("cannot record the process: %w", err)
	}
	held.recorded = true
	return nil
}

func (p *Performer) openGate(t messages.Target) (messages.Message, error) {
	held := p.takeGate(t.ID)
	if err := held.gate.Open(); err != nil {
		p.unrecord(t.ID, held)
		return nil, err
	}
	gen := held.record.Generation(t.ID)
	p.amend(gen, func(m *memory) { m.witnessed, m.cleared = true, false })
	_ = p.Records.UnmarkCleared(t.ID) // It matters only if the record is lost.
	return messages.Launched{Generation: gen}, nil
}

func (p *Performer) startTerminal(t messages.Target) (messages.Message, error) {
	v := p.current()
	launch, err := p.Lower(t)
	if err != nil {
		return nil, err
	}
	unit := v.terminals.Unit(t.ID)
	if err := p.Records.NoteTerminal(t.ID, records.Terminal{Root: v.context.PTYRoot, Origin: p.origin(launch, unit)}); err != nil {
		return nil, fmt.Errorf("cannot record the launch: %w", err)
	}
	if t.Task.Harness != nil {
		p.mu.Lock()
		p.booting[t.Agent.ID] = p.Bus.Now()
		p.mu.Unlock()
	}
	session, err := v.terminals.Start(launch, unit)
	if err != nil {
		return nil, err
	}
	gen := session.Generation()
	p.remember(gen, func(m *memory) {
		m.session, m.group, m.witnessed = &session, Group{Leader: session.Child, Unit: unit}, true
		m.leavesDaemons = t.Task.LeaveDaemons
	})
	_ = p.Records.BindTerminal(gen) // Without it, only the drift is unknown.
	if holder, child := session.Holder, session.Child; holder.Start != 0 {
		// Needed only if somebody deletes the holder's own record.
		_ = p.Records.NoteHolder(t.ID, records.Holder{
			Root: v.context.PTYRoot, Boot: holder.Boot, PID: holder.PID, Start: holder.Start, ChildPID: child.PID, ChildStart: child.Start,
		})
	}
	if p.WatchLaunches {
		p.watch(gen)
	}
	return messages.Launched{Generation: gen}, nil
}

func (p *Performer) clearRecord(e messages.ClearRecord) error {
	gen, id := e.Generation, e.Generation.Task
	var err error
	if gen.Kind == spec.Exec || p.recall(id).session.Status == SessionVanished {
		_ = p.Records.MarkCleared(id, gen.Kind) // A full disk must not hold up a relaunch.
	}
	if log := LogPath(p.Scope.Catalog, id); gen.Kind == spec.PTY {
		err = p.current().terminals.Remove(*p.recall(id).session)
		if err == nil && !e.Relaunch {
			err = p.Records.ForgetTerminal(id)
		}
	} else if e.Relaunch {
		// A log that cannot be rotated is appended to.
		_ = p.fs.Rename(log, log+".1")
		err = p.Records.RemoveExec(id)
	} else if err = errors.Join(fsys.Discard(p.fs, log), fsys.Discard(p.fs, log+".1")); err == nil {
		err = p.Records.RemoveExec(id)
	}
	if err != nil {
		return err
	}
	p.remember(gen, func(m *memory) { m.cleared = true })
	_ = p.Records.UnmarkStop(id) // A mark names its generation, so one that stays is harmless.
	return nil
}

func (p *Performer) showPark(e messages.ShowPark) error {
	if !e.Parked {
		return p.Records.RemovePark(e.Task)
	}
	return p.Records.WritePark(records.Park{
		RuntimeID: e.Task, SupervisorPID: p.Self.PID, SupervisorStart: p.Self.Start,
		ParkedAt: p.Bus.Now().UTC().Format(records.TimeLayout),
	})
}
