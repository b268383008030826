package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/fact"
)

// This file is what people and agents do on a machine.

// folderOf leaves the host out of the path, so that an agent can change hosts.
func folderOf(id spec.AgentID) string { return Catalog + "/agents/all/" + string(id) }
func fileOf(id spec.AgentID) string   { return folderOf(id) + "/agent.kdl" }

func (m *Machine) box(id spec.AgentID) bus.Box { return m.busOn(m.outside).Agent(folderOf(id)) }
func (m *Machine) records() records.Store      { return records.Open(m.outside, m.scope) }
func (m *Machine) faults() faults.Store        { return faults.Open(m.busOn(m.outside), m.scope) }

func (m *Machine) put(path string, data []byte) {
	must(fsys.MkdirAll(m.outside, filepath.Dir(path), 0o755, true))
	must(fsys.Replace(m.outside, path, data, fsys.Write{Perm: 0o644, Durable: true}))
}

// DeleteRecord removes an exec task's record, as cleaning the state folder would.
func (m *Machine) DeleteRecord(id spec.RuntimeID) {
	m.Note(fact.RecordDeleted{Task: id})
	must(m.records().RemoveExec(id))
}

// Configure writes catalog.kdl.
func (m *Machine) Configure(s fact.Settings) {
	m.put(filepath.Join(Catalog, catalog.SettingsFile), s.KDL())
}

// Save renames a new declaration over the old, as careful editors do.
func (m *Machine) Save(a *fact.Agent) {
	m.put(fileOf(a.ID), a.KDL())
	m.Note(fact.Declared{ID: a.ID, Agent: a})
}

// SaveInPlace overwrites a declaration with its first halves, 0 to 2 of them.
func (m *Machine) SaveInPlace(a *fact.Agent, halves int) {
	text := a.KDL()
	text = text[:len(text)*halves/2]
	if err := m.outside.Overwrite(fileOf(a.ID), text); errors.Is(err, fs.ErrNotExist) {
		m.put(fileOf(a.ID), text)
	}
	must(m.outside.Sync(fileOf(a.ID)))
	declared := fact.Declared{ID: a.ID, Supervisor: a.Supervisor}
	if halves == 2 {
		declared.Agent = a
	}
	m.Note(declared)
}

// Delete removes a declaration, and leaves the agent's mail.
func (m *Machine) Delete(id spec.AgentID) {
	must(fsys.Discard(m.outside, fileOf(id)))
	must(m.outside.Sync(folderOf(id)))
	m.Note(fact.Declared{ID: id})
}

// Commit writes a declaration as st2's own commands do, and is false while a
// pass holds the lock. An interrupted commit leaves its fence for the next one.
func (m *Machine) Commit(a *fact.Agent, interrupted bool) bool {
	unlock, err := catalog.Lock(fsys.NoWait(), m.outside, Catalog, fsys.Exclusive)
	if errors.Is(err, fsys.ErrLocked) {
		return false
	}
	must(err)
	defer unlock()
	must(m.outside.Sync(Catalog))
	fence := filepath.Join(Catalog, catalog.CommitFence)
	fenced, _ := fsys.Exists(m.outside, fence)
	m.put(fence, nil)
	m.put(fileOf(a.ID), a.KDL())
	m.Note(fact.Declared{ID: a.ID, Agent: a, Committed: true})
	if !interrupted {
		m.generation++
		m.put(filepath.Join(Catalog, catalog.GenerationFile), fmt.Appendln(nil, m.generation))
		must(m.outside.Remove(fence))
		must(m.outside.Sync(filepath.Dir(fence)))
	}
	if fenced != interrupted {
		m.Note(fact.Fenced{Standing: interrupted})
	}
	return true
}

// Unpark is `st2 unpark`.
func (m *Machine) Unpark(id spec.RuntimeID) {
	must(m.records().RequestUnpark(id))
	m.Note(fact.UnparkAsked{Task: id})
	if m.Command() == fact.Up {
		m.supervisor.tell(messages.HostActor, messages.Wake{})
	}
}

// Send puts an ordinary message in an agent's inbox.
func (m *Machine) Send(to spec.AgentID) {
	must(m.box(to).Deliver(bus.Message{Name: m.busOn(m.outside).NewName(), From: bus.Operator, Subject: "hello"}))
}

// Archive is an agent's answer to a message, if that is still there.
func (m *Machine) Archive(id spec.AgentID, name bus.Name) {
	if err := m.box(id).Archive(name); !errors.Is(err, bus.ErrNoMessage) {
		must(err)
	}
}

func (m *Machine) report(id spec.AgentID, state bus.HarnessState) {
	delete(m.provider.refused, id)
	m.Note(fact.Provided{Agent: id, Stage: fact.Scripted})
	must(m.box(id).SetObserved(bus.Observed{Agent: string(id), State: state}))
}

// RateLimit is a driver's report that its provider refuses it, or with over
// that it answers again.
func (m *Machine) RateLimit(id spec.AgentID, over bool) {
	if over {
		m.report(id, bus.HarnessIdle)
	} else {
		m.report(id, bus.HarnessRateLimited)
	}
	m.limitFault(id, over)
}

// limitFault raises or ends the fault that goes with a driver's report.
func (m *Machine) limitFault(id spec.AgentID, over bool) {
	m.Note(fact.Unfit{Agent: id, Over: over})
	key := messages.FaultSubject{Agent: id, Task: spec.RuntimeID(id)}.Key(messages.RateLimitedKind)
	if over {
		must(m.faults().End(key))
		return
	}
	e, _, err := m.faults().Raise(messages.Fault{FaultKey: key, Summary: fmt.Sprintf("rate-limited: %s", id)})
	must(err)
	if s := m.supervisor; m.Command() == fact.Up {
		s.event(func() { m.System.Tell(messages.FaultKeeperActor, messages.FaultsChanged{}) })
	} else if s == nil && !e.Told() && !e.Settled() {
		m.start(fact.Relay, actors.Plan{Mode: actors.Relay, Episode: e})
	}
}

// Acknowledge is `st2 faults ack` of every open fault.
func (m *Machine) Acknowledge() {
	m.Note(fact.Remark("the operator acknowledges every fault"))
	lasting, err := m.faults().Lasting()
	must(err)
	for _, e := range lasting {
		must(m.faults().Close(e, messages.Acknowledged))
	}
}
