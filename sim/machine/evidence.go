package machine

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/disk"
	"github.com/st2/st2/sim/fact"
)

const largestFile = 16 << 20

// faultIDs finds the faults that a letter names, in full or in its list.
var faultIDs = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`fault:? ([0-9a-z]{6})(?: \(|, task)`) })

// diskChanged turns changes to the disk into file events and facts.
func (m *Machine) diskChanged(c disk.Change) {
	s := m.supervisor
	if s != nil && s.watches != nil {
		s.watches.changed(c)
	}
	bySupervisor := s != nil && c.Process == s.fs
	if bySupervisor {
		m.Note(fact.Wrote{Op: string(c.Op), Path: c.Path})
	}
	if c.Op != disk.Rename {
		return // Whatever is worth reading reaches its name by a rename.
	}
	if id := spec.AgentID(filepath.Base(c.Path)); c.Path == folderOf(id) {
		m.Note(fact.Shelved{Agent: id})
		m.Note(fact.Declared{ID: id})
		return
	}
	m.noteJobs(c, bySupervisor)
	dir, name := filepath.Split(c.To)
	owner := spec.AgentID(filepath.Base(filepath.Join(dir, "../..")))
	switch filepath.Base(dir) {
	case "faults":
		var stored fact.Stored
		must(json.Unmarshal(m.read(c.To), &stored.Episode))
		m.Note(stored)
	case "parked":
		m.Note(fact.Parked{Task: spec.RuntimeID(strings.TrimSuffix(name, ".json"))})
	case string(bus.Archive):
		m.Note(fact.Archived{Agent: owner, Name: name, Settled: bySupervisor})
	case string(bus.Inbox):
		letter := bus.Decode(bus.Name(name), m.read(c.To))
		mailed := fact.Mailed{To: owner, Name: name, Subject: letter.Subject, Slot: letter.Event.ID}
		for _, match := range faultIDs().FindAllStringSubmatch(letter.Body, -1) {
			mailed.Faults = append(mailed.Faults, messages.EpisodeID(match[1]))
		}
		m.Note(mailed)
	}
}

func (m *Machine) read(path string) []byte {
	data, err := m.outside.ReadFile(path, largestFile)
	must(err)
	return data
}

// HasRecord reports whether a task has a session or a process record, dead or alive.
func (m *Machine) HasRecord(id spec.RuntimeID, kind spec.TaskKind) bool {
	if kind == spec.PTY {
		return m.sessions[id] != nil
	}
	_, found, _ := m.records().Exec(id)
	return found
}

// Unread returns the messages in an agent's inbox.
func (m *Machine) Unread(id spec.AgentID) []bus.Message {
	list, err := m.box(id).List(bus.Inbox, bus.WithBody)
	must(err)
	return list
}

// Parked lists the tasks that the running supervisor shows as parked.
func (m *Machine) Parked() []spec.RuntimeID {
	ids, err := m.records().ParkIDs()
	must(err)
	var parked []spec.RuntimeID
	for _, id := range ids {
		if p, found, _ := m.records().Park(id); found && m.supervisor != nil && p.SupervisorPID == m.supervisor.performer.Self.PID {
			parked = append(parked, id)
		}
	}
	return parked
}

// Logs lists the files in the catalog's logs folder.
func (m *Machine) Logs() []string {
	entries, _ := m.outside.ReadDir(Catalog + "/logs")
	var names []string
	for _, e := range entries {
		names = append(names, e.Name)
	}
	return names
}
