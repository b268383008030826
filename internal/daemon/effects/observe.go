package effects

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
)

// clockSlack allows for the coarse clocks behind a start time and an mtime.
const clockSlack = time.Second

// survey is one Observe in progress.
type survey struct {
	*Performer
	view
	// listed holds every session when they cannot be asked for one by one.
	listed   map[spec.RuntimeID]Session
	tornDown records.Teardown
	writers  logWriters
	// halt means that the tasks are only to be stopped.
	halt bool
}

func (p *Performer) observe(e messages.Observe) messages.Observed {
	s := survey{Performer: p, view: p.current(), writers: p.findLogWriters(), halt: e.Halt}
	s.tornDown, _ = p.Records.Teardown() // At worst a stop is reported as a crash.
	if !s.terminals.Direct() {
		sessions, err := s.terminals.List()
		if err != nil {
			return messages.Observed{Err: "cannot list the terminals: " + err.Error()}
		}
		s.listed = make(map[spec.RuntimeID]Session, len(sessions))
		for _, session := range sessions {
			if _, twice := s.listed[session.ID]; twice {
				session = Session{ID: session.ID, Problem: "pty lists it twice"}
			}
			s.listed[session.ID] = session
		}
	}
	result := messages.Observed{Targets: make([]messages.Observation, len(e.Targets))}
	p.Each(len(e.Targets), func(i int) { result.Targets[i] = s.target(e.Targets[i]) })
	owned := map[spec.AgentID][]messages.Observation{}
	if e.Strays {
		if err := s.strays(e, &result, owned); err != nil {
			return messages.Observed{Err: "cannot list the process records: " + err.Error()}
		}
	}
	for _, h := range e.Handovers {
		result.Handovers = append(result.Handovers, s.handover(h, owned[h.Leaving]))
	}
	result.Unswept = len(p.unswept()) > 0
	if e.Halt {
		p.markTeardown(result.Targets)
	}
	return result
}

// target observes a declared task. A generation of the other kind counts too,
// since the declaration may have changed under it.
func (s survey) target(t messages.Target) messages.Observation {
	own, other := s.exec, s.ownTerminal
	if t.Task.Kind == spec.PTY {
		own, other = s.terminal, s.ownExec
	}
	seen := own(t)
	if seen.Life == messages.Dead || seen.Life == messages.Absent {
		first := s.recall(t.ID)
		if second := other(t); second.Life < seen.Life {
			seen = second
		} else if second.Life == messages.Dead {
			// Memory holds one generation, and it must be the one that is acted on.
			s.remember(first.generation, func(m *memory) { *m = first })
		}
	}
	return s.sleep(t, s.complete(t.ID, seen))
}

// complete adds what is known of a generation besides its own record.
func (s survey) complete(id spec.RuntimeID, seen messages.Observation) messages.Observation {
	m := s.recall(id)
	if seen.Life == messages.Absent && !m.cleared {
		seen.Generation = m.generation // Its holder has removed the record.
	}
	if seen.Generation.Exists() && seen.Generation == m.generation {
		seen.Exit, seen.StopAsked = cmp.Or(seen.Exit, m.exit), seen.StopAsked || m.stopAsked
	}
	seen.StopAsked = seen.StopAsked || seen.Generation.Exists() && s.stopRecorded(seen.Generation)
	return seen
}

func (s survey) stopRecorded(gen messages.Generation) bool {
	return s.tornDown.Has(gen) || s.Records.StopMarked(gen)
}

func (s survey) declaredHere(id spec.RuntimeID) bool {
	return s.fleet.CountTasks(s.Scope.Host, id) > 0
}

// strays observes the live tasks of this scope that nothing here declares, and
// adds to owned all of them that are not proved gone.
func (s survey) strays(e messages.Observe, result *messages.Observed, owned map[spec.AgentID][]messages.Observation) error {
	ids, err := s.strayIDs(e)
	if err != nil {
		return err
	}
	for _, id := range ids {
		for _, look := range []func(messages.Target) messages.Observation{s.ownExec, s.ownTerminal} {
			if seen := look(messages.Target{ID: id}); seen.Life == messages.Alive || seen.Life == messages.Lingering {
				seen = s.complete(id, seen)
				result.Strays, owned[seen.Owner] = append(result.Strays, seen), append(owned[seen.Owner], seen)
				break
			} else if seen.Life == messages.Unproven {
				owned[seen.Owner] = append(owned[seen.Owner], seen)
				result.Doubted = append(result.Doubted, seen.Owner)
				result.Doubts = append(result.Doubts, fmt.Sprintf("cannot tell whether %s runs: %s", id, seen.Reason))
			}
		}
	}
	return nil
}

func (s survey) strayIDs(e messages.Observe) ([]spec.RuntimeID, error) {
	execs, execErr := s.Records.ExecIDs()
	terminals, err := s.Records.TerminalIDs()
	covered := s.declaredHere
	if e.Whole {
		targets := make(map[spec.RuntimeID]bool, len(e.Targets))
		for _, t := range e.Targets {
			targets[t.ID] = true
		}
		covered = func(id spec.RuntimeID) bool { return targets[id] }
		terminals = append(terminals, s.rootIDs()...)
	}
	ids := slices.DeleteFunc(append(execs, terminals...), covered)
	return slices.Compact(slices.Sorted(slices.Values(ids))), cmp.Or(execErr, err)
}

func unproven(gen messages.Generation, format string, args ...any) messages.Observation {
	return messages.Observation{Generation: gen, Reason: fmt.Sprintf(format, args...)}
}

var absent = messages.Observation{Life: messages.Absent}

// ownExec is exec for a task that may not be ours to look at.
func (s survey) ownExec(t messages.Target) messages.Observation {
	r, found, err := s.Records.Exec(t.ID)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return unproven(messages.Generation{}, "%v", err)
	}
	maybeLost := !found && err == nil && t.Agent != nil
	if !maybeLost && r.Catalog != s.Scope.Catalog {
		return absent
	}
	return s.recorded(t, r, found, err)
}

func (s survey) exec(t messages.Target) messages.Observation {
	r, found, err := s.Records.Exec(t.ID)
	return s.recorded(t, r, found, err)
}

// recorded observes an exec task, given the result of reading its record.
func (s survey) recorded(t messages.Target, r records.Exec, found bool, err error) messages.Observation {
	if !found && err == nil {
		r, found, err = s.lostRecord(t)
	}
	if err != nil {
		return unproven(messages.Generation{}, "%v", err)
	}
	if !found {
		return absent
	}
	gen := r.Generation(t.ID)
	leader := Process{Boot: r.Boot, PID: r.PID, Start: r.Start}
	if !r.Written.IsZero() {
		var seen messages.Observation
		if leader, seen = s.identify(gen, r); seen.Generation.Exists() {
			return seen
		}
	}
	m := s.remember(gen, func(m *memory) {
		m.record, m.group = r, Group{Leader: leader, Unit: r.Unit}
		m.foreign, m.leavesDaemons = r.Catalog != "" && r.Catalog != s.Scope.Catalog, r.Mark == spec.NoLaunch
	})
	seen := s.processes(t, m)
	if m.foreign {
		return s.ofAnother(r.Catalog, seen)
	}
	if r.Catalog != "" {
		seen.Owner = r.Agent
	}
	return seen
}

// ofAnother is what to make of a record that names another catalog.
func (s survey) ofAnother(root string, seen messages.Observation) messages.Observation {
	if seen.Life == messages.Dead {
		seen.StopAsked, seen.Owner = true, "" // Its end is no fault of ours.
		return seen
	}
	gen := seen.Generation
	if there, err := fsys.Exists(s.fs, root); !there && err == nil {
		return unproven(gen, "it runs as PID %d for the catalog %s, which is gone; if this is that catalog, run `st2 down`, or else move it back", gen.PID, root)
	}
	// Something may have made a bare folder where a moved catalog was.
	if whole, _ := fsys.Exists(s.fs, filepath.Join(root, catalog.ControlDir)); whole && s.halt {
		return absent
	}
	return unproven(gen, "a task with this ID runs for the catalog %s, as PID %d; stop it, or give this one another id", root, gen.PID)
}

// identify finds the process behind a bare PID, which is believed only if it
// is older than its record. Otherwise it returns the observation.
func (s survey) identify(gen messages.Generation, r records.Exec) (Process, messages.Observation) {
	if m := s.recall(gen.Task); m.generation == gen && m.witnessed {
		return m.group.Leader, messages.Observation{}
	}
	leader, started, found, err := s.Kernel.Identify(r.PID)
	switch {
	case err != nil:
		return leader, unproven(gen, "%v", err)
	case !found:
		return leader, messages.Observation{Life: messages.Dead, Generation: gen}
	case started.After(r.Written.Add(clockSlack)):
		return leader, s.reused(gen)
	}
	return leader, messages.Observation{}
}

func (s survey) reused(gen messages.Generation) messages.Observation {
	return unproven(gen, "PID %d now belongs to another process; if the task is not running, remove %s and its .generation.json",
		gen.PID, s.Records.PIDPath(gen.Task))
}

// processes observes the group in m.
func (s survey) processes(t messages.Target, m memory) messages.Observation {
	gen, group := m.generation, m.group
	seen := messages.Observation{Life: messages.Dead, Generation: gen}
	if !m.emptied {
		switch presence, err := s.Kernel.Probe(group.Leader); {
		case err != nil:
			return unproven(gen, "%v", err)
		case presence == Present, m.unreaped && !m.cleared:
			// A zombie of ours is about to be reported, with the status that tells a crash.
			s.amend(gen, func(m *memory) { m.witnessed = true })
			return messages.Observation{Life: messages.Alive, Generation: gen}
		case presence == Reused && !m.witnessed && gen.Kind == spec.Exec && !s.stopRecorded(gen):
			// After a stop, the record can lie for days while its PID comes round again.
			return s.reused(gen)
		case presence == Gone:
			if seen = s.remains(t, m); seen.Life != messages.Dead {
				return seen
			}
		}
		// A PID is not reused while its group has members.
		s.emptied(gen)
	}
	return seen
}

// remains observes a group whose leader has ended. Its number may since have
// served a stranger's group, so it is ours only if we saw it or it carries our marks.
func (s survey) remains(t messages.Target, m memory) messages.Observation {
	gen, leader := m.generation, m.group.Leader
	switch left, err := s.Kernel.Remains(leader); {
	case err != nil:
		return unproven(gen, "%v", err)
	case !left:
		return messages.Observation{Life: messages.Dead, Generation: gen}
	case m.witnessed || s.Kernel.Inherits(leader, s.marks(t, m)):
		s.amend(gen, func(m *memory) { m.witnessed = true })
		return messages.Observation{Life: messages.Lingering, Generation: gen}
	}
	return unproven(gen, "process group %d still has members, which may or may not be the task's", leader.PID)
}

func (s survey) marks(t messages.Target, m memory) []string {
	agent := m.record.Agent
	if agent == "" && t.Agent != nil {
		agent = t.Agent.ID
	}
	return []string{spec.EnvCatalog + "=" + s.Scope.Catalog, spec.EnvAgent + "=" + string(agent)}
}
