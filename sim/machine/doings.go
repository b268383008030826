package machine

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/st2/st2/catalog/profile"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/fact"
)

// doing is what one launch of a task has been made to do. Any other is silent, with no draft.
type doing struct {
	fact.Doing
	launch *program
	// quietSince is when it last stopped printing.
	quietSince time.Time
}

// Do makes the latest launch of a task behave so, until further notice.
func (m *Machine) Do(d fact.Doing) {
	p := m.latest[d.Task]
	if p == nil {
		return
	}
	next := doing{Doing: d, launch: p}
	if last := m.doings[d.Task]; last.launch == p && last.Prints {
		next.quietSince = m.Wall()
	} else if last.launch == p {
		next.quietSince = last.quietSince
	}
	m.doings[d.Task] = next
	presence := bus.Available
	if d.Busy {
		presence = bus.Busy
	}
	must(m.box(p.Agent).SetPresence(presence))
	m.Note(d)
	if s := m.supervisor; m.Command() == fact.Up {
		s.event(func() { m.System.Tell(messages.HostActor, messages.Stirred{Agent: p.Agent}) })
	}
}

// RestAll ends whatever the tasks have been made to do.
func (m *Machine) RestAll() {
	for _, id := range slices.Sorted(maps.Keys(m.doings)) {
		must(m.box(spec.AgentID(id)).SetPresence(bus.Available))
		delete(m.doings, id)
		m.Note(fact.Doing{Task: id})
	}
}

func (s *supervisor) pulse(_ string, gen messages.Generation) messages.Pulse {
	m := s.machine
	pulse, d := messages.Pulse{Terminal: gen.Kind == spec.PTY, Draft: messages.NoDraft}, m.doings[gen.Task]
	if d.launch != m.latest[gen.Task] {
		d = doing{}
	}
	if err := s.fallible("take a pulse"); err != nil || d.Frozen || !m.Runs(gen.Task) {
		pulse.Err = "no answer"
		return pulse
	}
	if pulse.Known, pulse.LastOutput = true, d.quietSince; d.Prints {
		pulse.LastOutput = m.Wall()
	}
	if m.latest[gen.Task].occupation == fact.Viewed {
		pulse.Viewers = 1
	}
	if d.Draft && pulse.Terminal {
		pulse.Draft = messages.DraftPresent
	}
	return pulse
}

// resolver binds each agent that should run to the file "notes" in its folder.
type resolver struct{}

func (resolver) Subscriptions(_ context.Context, _ spec.Settings, _ *spec.Fleet, agents []*spec.Agent) (list []profile.Subscription, _ []profile.Warning) {
	for _, a := range agents {
		if a.Desired.State == spec.Running {
			list = append(list, profile.Subscription{Agent: a, Owner: a, Binding: spec.Resource{Name: "notes"}, Path: notesOf(a.ID), Class: spec.Immediate})
		}
	}
	return list, nil
}

func notesOf(id spec.AgentID) string { return folderOf(id) + "/notes" }

// WriteNotes gives an agent's bound file that text.
func (m *Machine) WriteNotes(id spec.AgentID, text string) {
	m.put(notesOf(id), []byte(text))
	m.Note(fact.NotesWritten{Agent: id, Text: text})
}
