package machine

import (
	"fmt"
	"maps"
	"slices"
	"syscall"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
)

const (
	ptyRoot = Catalog + "/pty"
	// holderGrace is how long a holder waits after SIGTERM before it kills.
	holderGrace = 6 * time.Second
	// holderLinger is how long an ended session without the keep tag stays listed.
	holderLinger = 500 * time.Millisecond
)

// session is a holder and its record.
type session struct {
	effects.Session
	child    *program
	watchers []func()
}

// held reports whether there is a session, and its holder still runs.
func (s *session) held() bool { return s != nil && s.Status == effects.SessionRunning }

// keepsStatus reports whether the child's exit status will stay on record.
func (s *session) keepsStatus() bool {
	return s.held() && !s.child.straggler && s.Tags["keep"] == "true"
}

func (s *session) close(status effects.SessionStatus) {
	s.Status = status
	for _, ended := range s.watchers {
		ended()
	}
	s.watchers = nil
}

func (m *Machine) hold(l spec.Launch, unit string, conduct Conduct, unattended bool) *session {
	holder := m.newProcess()
	p := m.fork(l, unit, conduct)
	p.session = &session{child: p, Session: effects.Session{
		ID: l.RuntimeID, Status: effects.SessionRunning, Holder: holder, Child: p.leader,
		CreatedAt: m.Wall().Format(records.TimeLayout), DisplayName: l.DisplayName, Tags: map[string]string{},
	}}
	defer m.Note(fact.Held{Task: l.RuntimeID, Holder: holder.PID}) // After the launch itself.
	p.session.Token, p.session.Catalog, p.session.Host = fmt.Sprint(holder), l.Catalog, l.Host
	p.mark = proc.Mark{Generation: p.session.Token, Session: string(l.RuntimeID), Root: ptyRoot, Catalog: l.Catalog}
	for _, tag := range l.SessionTags() {
		p.session.Tags[tag.Key] = tag.Value
	}
	m.sessions[l.RuntimeID] = p.session
	m.exec(p, unattended)
	return p.session
}

func (m *Machine) recordExit(s *session) {
	s.Exit = s.child.exit
	s.close(effects.SessionExited)
	if s.Tags["keep"] != "true" && !s.Killed {
		m.After(holderLinger, func() {
			if m.sessions[s.ID] == s {
				delete(m.sessions, s.ID)
			}
		})
	}
}

func (m *Machine) heldBy(holder effects.Process) *session {
	for _, p := range m.programs {
		if p.session.held() && p.session.Holder == holder {
			return p.session
		}
	}
	return nil
}

// vanish ends a holder without a word. Its child is hung up on.
func (m *Machine) vanish(s *session) {
	if !s.held() {
		return
	}
	m.Note(fact.Orphaned{Program: s.child.Program})
	s.close(effects.SessionVanished)
	if c := s.child.conduct; m.Foreign || !c.IgnoresTerm && c.Hang == 0 {
		m.end(s.child, messages.Exit{Known: true, Signal: int(syscall.SIGHUP)})
	}
	if m.Foreign { // Nobody could find what is left.
		m.endStraggler(s.child)
	}
}

// KillHolder kills the holder of a PTY task, if it has one.
func (m *Machine) KillHolder(id spec.RuntimeID) {
	if s := m.sessions[id]; s.held() && s.Catalog != neighbour {
		m.vanish(s)
	}
}

// StartByHand starts a terminal as a person would, unless the ID is in use.
func (m *Machine) StartByHand(agent spec.AgentID, id spec.RuntimeID) {
	m.holdIfFree(spec.Launch{Agent: agent, RuntimeID: id, Task: spec.MainTask, Kind: spec.PTY}, "", Conduct{})
}

func (m *Machine) holdIfFree(l spec.Launch, unit string, conduct Conduct) {
	if p := m.latest[l.RuntimeID]; m.sessions[l.RuntimeID] == nil && (p == nil || !p.occupied()) {
		m.hold(l, unit, conduct, true)
	}
}

// terminals is one supervisor's view of the sessions.
type terminals struct{ *supervisor }

func (t terminals) Direct() bool                  { return !t.machine.Foreign }
func (t terminals) Unit(id spec.RuntimeID) string { return t.machine.newUnit(id) }
func (t terminals) Tail(id spec.RuntimeID) string { return t.machine.output(id) }

func (t terminals) describe(s *session) effects.Session {
	shown := s.Session
	if t.machine.Foreign {
		shown.Child, shown.Holder, shown.Killed = effects.Process{}, effects.Process{}, false
		if s.held() {
			shown.Holder.PID = s.Holder.PID
		}
	} else if s.child.conduct.Unnamed {
		if shown.Child = (effects.Process{}); s.Status == effects.SessionVanished && s.child.occupied() {
			shown.Survivor = s.Child.PID
		}
	}
	return shown
}

func (t terminals) List() ([]effects.Session, error) {
	if err := t.fallible("list the terminals"); err != nil {
		return nil, err
	}
	var list []effects.Session
	for _, id := range slices.Sorted(maps.Keys(t.machine.sessions)) {
		list = append(list, t.describe(t.machine.sessions[id]))
	}
	return list, nil
}

func (t terminals) Get(id spec.RuntimeID) (effects.Session, bool) {
	if err := t.fallible("read a terminal's record"); err != nil {
		return effects.Session{ID: id, Problem: err.Error()}, true
	}
	if s := t.machine.sessions[id]; s != nil {
		return t.describe(s), true
	}
	return effects.Session{}, false
}

func (t terminals) Start(l spec.Launch, unit string) (effects.Session, error) {
	m := t.machine
	if err := t.fallible("start a holder"); err != nil {
		return effects.Session{}, err
	}
	conduct := m.Conduct(l.RuntimeID)
	switch err := t.call("wait for a holder", 0); {
	case conduct.Missing:
		return effects.Session{}, m.cannotExecute(l.RuntimeID)
	case err != nil:
		// The holder carries on without its supervisor, and races the next one.
		boot := m.boots
		m.After(m.pause(), func() {
			if m.boots == boot {
				m.holdIfFree(l, unit, conduct)
			}
		})
		return effects.Session{}, err
	case m.sessions[l.RuntimeID] != nil:
		return effects.Session{}, effects.ErrTaken
	}
	s := m.hold(l, unit, conduct, false)
	if m.Foreign {
		return t.describe(s), nil
	}
	return s.Session, nil // The holder's own answer names the child.
}

// find returns the session that was described, if it is still there.
func (t terminals) find(described effects.Session) *session {
	s := t.machine.sessions[described.ID]
	if s == nil || !t.machine.Foreign && s.Holder != described.Holder {
		return nil
	}
	return s
}

func (t terminals) Stop(described effects.Session) error {
	m := t.machine
	if err := t.fallible("stop a terminal"); err != nil {
		return err
	}
	s := t.find(described)
	if !s.held() {
		return nil
	}
	s.Killed = true
	m.Note(fact.Signalled{Program: s.child.Program})
	if m.Foreign { // Its `pty kill` returns when all is over.
		m.endStraggler(s.child)
		m.end(s.child, messages.Exit{Known: true, Signal: int(syscall.SIGTERM)})
		return nil
	}
	m.signal(s.child, false)
	m.After(holderGrace, func() {
		if s.held() {
			m.signal(s.child, true)
		}
	})
	return nil
}

func (t terminals) Remove(described effects.Session) error {
	if err := t.fallible("remove a terminal"); err != nil {
		return err
	}
	switch s := t.find(described); {
	case s.held():
		return effects.ErrTaken
	case s != nil:
		delete(t.machine.sessions, s.ID)
	}
	return nil
}

func (t terminals) Patch(id spec.RuntimeID, want spec.Presentation) error {
	err := t.fallible("patch a terminal")
	if s := t.machine.sessions[id]; err == nil && s != nil {
		set, remove := want.Tags()
		s.Tags = maps.Clone(s.Tags)
		for _, tag := range set {
			s.Tags[tag.Key] = tag.Value
		}
		for _, key := range remove {
			delete(s.Tags, key)
		}
		if want.Main {
			s.DisplayName = want.Name
		}
	}
	return err
}

func (t terminals) Watch(described effects.Session, exited func(messages.Exit)) {
	s := t.find(described)
	tell := func() {
		var exit messages.Exit
		if s != nil {
			exit = s.Exit
		}
		t.after(t.machine.pause(), func() { exited(exit) })
	}
	if s.held() {
		s.watchers = append(s.watchers, tell)
	} else {
		tell()
	}
}
