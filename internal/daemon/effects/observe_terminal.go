package effects

import (
	"cmp"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// Generation names the launch that a session is.
func (s Session) Generation() messages.Generation {
	return messages.Generation{Task: s.ID, Kind: spec.PTY, PID: s.Holder.PID, CreatedAt: s.CreatedAt}
}

// ownTerminal is terminal for a task that may not be ours to look at.
func (s survey) ownTerminal(t messages.Target) messages.Observation {
	if _, noted, err := s.Records.Terminal(t.ID); !noted && err == nil && !s.launchedHere(t.ID) {
		return absent
	}
	seen := s.terminal(t)
	if s.recall(t.ID).foreign {
		return absent
	}
	return seen
}

// rootIDs lists the sessions of the PTY root, whose notes may have been deleted.
func (s survey) rootIDs() (ids []spec.RuntimeID) {
	entries, _ := s.fs.ReadDir(s.context.PTYRoot) // A root that cannot be read makes each noted task unproven.
	for _, e := range entries {
		if id, ok := strings.CutSuffix(e.Name, ".json"); ok {
			ids = append(ids, spec.RuntimeID(id))
		}
	}
	return ids
}

// launchedHere reports a session whose own record names this scope. Only a teardown asks.
func (s survey) launchedHere(id spec.RuntimeID) bool {
	if !s.halt {
		return false
	}
	session, _ := s.terminals.Get(id)
	return session.Catalog == s.Scope.Catalog && session.Host == s.Scope.Host
}

func (s survey) terminal(t messages.Target) messages.Observation {
	note, _, err := s.Records.Terminal(t.ID)
	if err != nil {
		return unproven(messages.Generation{}, "%v", err)
	}
	session, found := s.listed[t.ID]
	if s.listed == nil {
		session, found = s.terminals.Get(t.ID)
	}
	if session.Status != SessionRunning {
		if elsewhere, runs := s.inOldRoot(t, note.Root); runs {
			return unproven(elsewhere, "it still runs in the former PTY root; stop it with `pty --root %s kill %s`, or go back to that root", note.Root, t.ID)
		}
	}
	if !found {
		if pid, runs := s.unlisted(t); runs {
			return unproven(messages.Generation{}, "it still runs, but its files in %s were deleted; `kill %d` ends it, and lets st2 launch it again", s.context.PTYRoot, pid)
		}
		return absent
	}
	if session.Problem != "" && session.CreatedAt == "" && session.Holder.PID == 0 {
		// It names no generation, and must not displace the one in memory.
		return messages.Observation{Reason: session.Problem, Owner: note.Agent}
	}
	gen := session.Generation()
	if known := s.recall(t.ID).generation; gen.PID == 0 && known.Kind == spec.PTY && known.CreatedAt == gen.CreatedAt {
		gen = known // A foreign pty forgets the PID of an ended session.
	}
	if known := s.recall(t.ID); session.Child.PID == 0 && known.generation == gen {
		session.Child = known.session.Child // The holder told us, and may have died before it told its record.
	}
	if session.Child.PID == 0 && session.Survivor != 0 {
		seen := unproven(gen, "its holder died without recording the program, which may be PID %d; st2 launches it again once that has ended", session.Survivor)
		seen.Owner = note.Agent
		return seen
	}
	m := s.remember(gen, func(m *memory) {
		m.session, m.group = &session, Group{Leader: session.Child, Unit: note.Unit}
		m.record.Agent = note.Agent
		m.witnessed = m.witnessed || session.Status == SessionRunning
		m.foreign, m.leavesDaemons = s.foreign(t, session), m.leavesDaemons || t.Task != nil && t.Task.LeaveDaemons
	})
	// The holder records an exit only once it has emptied the child's group.
	if session.Status == SessionExited || session.Status == SessionVanished && session.Child.PID == 0 {
		m = s.emptied(gen)
	}
	seen := s.session(t, m)
	if seen.Owner = note.Agent; m.foreign {
		return s.ofAnother(session.Catalog, seen)
	}
	return seen
}

// foreign reports another catalog's session, which only `adopt-only` may take, and no teardown.
func (s survey) foreign(t messages.Target, session Session) bool {
	borrowed := t.Task != nil && t.Task.Lifecycle == spec.AdoptOnly && !s.halt
	return session.Catalog != "" && session.Catalog != s.Scope.Catalog && !borrowed
}

// session observes the session in m.
func (s survey) session(t messages.Target, m memory) messages.Observation {
	gen, session := m.generation, *m.session
	var seen messages.Observation
	switch session.Status {
	case SessionRunning:
		seen = messages.Observation{Life: messages.Alive, Generation: gen}
		seen.StaleMetadata = t.Task != nil && t.Task.Kind == spec.PTY && stale(session, t.Agent.Presentation(t.Task))
	case SessionExited, SessionVanished:
		if seen = s.processes(t, m); seen.Life == messages.Alive {
			seen.Life = messages.Lingering // A child without its holder has no terminal.
		}
		seen.Exit, seen.StopAsked, seen.Vanished = session.Exit, session.Killed, session.Status == SessionVanished
	default:
		seen = unproven(gen, "%s", cmp.Or(session.Problem, "pty gives its status as "+string(session.Status)))
	}
	return seen
}

// unlisted finds the holder of a task that runs although the PTY root has no
// record of it. A holder deletes its own record only after its child has ended.
func (s survey) unlisted(t messages.Target) (holderPID int, runs bool) {
	h, found := s.Records.Holder(t.ID)
	if !found {
		return s.holderFromMark(t)
	}
	if h.Root != s.context.PTYRoot || !s.Terminals(h.Root).Direct() {
		return 0, false
	}
	holder, _ := s.Kernel.Probe(Process{Boot: h.Boot, PID: h.PID, Start: h.Start})
	child, _ := s.Kernel.Probe(Process{Boot: h.Boot, PID: h.ChildPID, Start: h.ChildStart})
	return h.PID, holder == Present && child == Present
}

// inOldRoot finds a task that still runs in the root of its last launch, after
// the catalog or the environment has changed the PTY root.
func (s survey) inOldRoot(t messages.Target, root string) (gen messages.Generation, runs bool) {
	if root == "" || root == s.context.PTYRoot || !s.terminals.Direct() {
		return gen, false
	}
	session, found := s.Terminals(root).Get(t.ID)
	return session.Generation(), found && session.Status == SessionRunning
}
