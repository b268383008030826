package effects

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/records"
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
}

func (p *Performer) observe(e messages.Observe) messages.Observed {
	s := survey{Performer: p, view: p.current(), writers: p.findLogWriters()}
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
		if err := s.strays(&result, owned); err != nil {
			return messages.Observed{Err: "cannot list the process records: " + err.Error()}
		}
	}
	for _, h := range e.Handovers {
		result.Handovers = append(result.Handovers, s.handover(h, owned[h.Leaving]))
	}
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
	return s.complete(t.ID, seen)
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
func (s survey) strays(result *messages.Observed, owned map[spec.AgentID][]messages.Observation) error {
	execs, execErr := s.Records.ExecIDs()
	terminals, err := s.Records.TerminalIDs()
	if err := cmp.Or(execErr, err); err != nil {
		return err
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(append(execs, terminals...)))) {
		if s.declaredHere(id) {
			continue
		}
		for _, look := range []func(messages.Target) messages.Observation{s.ownExec, s.ownTerminal} {
			if seen := look(messages.Target{ID: id}); seen.Life == messages.Alive || seen.Life == messages.Lingering {
				seen = s.complete(id, seen)
				result.Strays, owned[seen.Owner] = append(result.Strays, seen), append(owned[seen.Owner], seen)
				break
			} else if seen.Life == messages.Unproven {
				owned[seen.Owner] = append(owned[seen.Owner], seen)
				result.Doubts = append(result.Doubts, fmt.Sprintf("cannot tell whether %s runs: %s", id, seen.Reason))
			}
		}
	}
	return nil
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
	m := s.remember(gen, func(m *memory) { m.record, m.group = r, Group{Leader: leader, Unit: r.Unit} })
	seen := s.processes(t, m)
	if r.Catalog != "" && r.Catalog != s.Scope.Catalog {
		if seen.Life != messages.Dead {
			return unproven(gen, "a task with this ID runs for the catalog %s, as PID %d; stop it, or give this one another id", r.Catalog, r.PID)
		}
		seen.StopAsked = true // Its end is no fault of ours.
	} else if r.Catalog != "" {
		seen.Owner = r.Agent
	}
	return seen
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
		s.amend(gen, func(m *memory) { m.emptied = true })
	}
	// What has left the group never blocks a relaunch, but a stop takes it too.
	if group.Unit != "" && t.Agent != nil && t.Agent.Desired.State != spec.Running {
		if left, _ := s.Kernel.Remains(Group{Unit: group.Unit}); left {
			seen.Life = messages.Lingering
		}
	}
	return seen
}

// remains observes a group whose leader has ended. Its number may since have
// served a stranger's group, so it is ours only if we saw it or it carries our marks.
func (s survey) remains(t messages.Target, m memory) messages.Observation {
	gen, group := m.generation, Group{Leader: m.group.Leader}
	switch left, err := s.Kernel.Remains(group); {
	case err != nil:
		return unproven(gen, "%v", err)
	case !left:
		return messages.Observation{Life: messages.Dead, Generation: gen}
	case m.witnessed || s.Kernel.Inherits(group, s.marks(t, m)):
		s.amend(gen, func(m *memory) { m.witnessed = true })
		return messages.Observation{Life: messages.Lingering, Generation: gen}
	}
	return unproven(gen, "process group %d still has members, which may or may not be the task's", group.Leader.PID)
}

func (s survey) marks(t messages.Target, m memory) []string {
	agent := m.record.Agent
	if agent == "" && t.Agent != nil {
		agent = t.Agent.ID
	}
	return []string{spec.EnvCatalog + "=" + s.Scope.Catalog, spec.EnvAgent + "=" + string(agent)}
}
