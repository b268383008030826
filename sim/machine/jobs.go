package machine

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/jobs"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/disk"
	"github.com/st2/st2/sim/fact"
)

func (m *Machine) queue() jobs.Store { return jobs.Open(m.busOn(m.outside), m.scope) }

// AddJob is `st2 job add`.
func (m *Machine) AddJob(o messages.JobOrder) messages.JobID {
	j, err := m.queue().Add(o)
	must(err)
	m.hintJob(j.ID)
	return j.ID
}

// MoveJob is `st2 job done`, `fail`, `cancel` or `retry`, which may be refused.
func (m *Machine) MoveJob(move messages.JobMove) {
	if move.Agent != "" {
		m.Note(fact.JobSpoken{Job: move.Job.String(), Agent: move.Agent})
	}
	var refusal messages.JobRefusal
	if _, err := m.queue().Move(move, nil); errors.As(err, &refusal) {
		m.Note(fact.Remark(refusal))
	} else {
		must(err)
		m.hintJob(move.Job)
	}
}

func (m *Machine) hintJob(id messages.JobID) {
	if s := m.supervisor; m.Command() == fact.Up {
		s.event(func() { m.System.Tell(actors.JobsActor, messages.JobChanged{Job: id}) })
	}
}

// HeldJob is `st2 job ls --mine`. It is 0 if there is none to work on.
func (m *Machine) HeldJob(id spec.AgentID) messages.JobID {
	held, err := m.queue().Held()
	must(err)
	if i := slices.IndexFunc(held, func(j messages.Job) bool { return j.Holder == id && j.State == messages.JobAssigned }); i >= 0 {
		return held[i].ID
	}
	return 0
}

// EndTurn has an idle harness take a turn, in no time.
func (m *Machine) EndTurn(id spec.AgentID) {
	record, _ := m.box(id).Observed()
	if p := m.latest[spec.RuntimeID(id)]; p == nil || !p.running || !p.harness || record.State != bus.HarnessIdle {
		return
	}
	m.report(id, bus.HarnessActive)
	m.report(id, bus.HarnessIdle)
	m.Note(fact.Remark(string(id) + " ends a turn"))
	if s := m.supervisor; m.Command() == fact.Up {
		s.event(func() { m.System.Tell(messages.HostActor, messages.Stirred{Agent: id}) })
	}
}

// Jobs reads every job's file, without the store's help.
func (m *Machine) Jobs() (all []fact.Job) {
	var walk func(dir string)
	walk = func(dir string) {
		entries, _ := m.outside.ReadDir(dir)
		for _, e := range entries {
			if path := filepath.Join(dir, e.Name); e.Type.IsDir() {
				walk(path)
			} else if filepath.Ext(path) == ".json" {
				all = append(all, m.readJob(path))
			}
		}
	}
	walk(filepath.Join(Catalog, jobs.Dir))
	return all
}

func (m *Machine) readJob(path string) (j fact.Job) {
	if json.Unmarshal(m.read(path), &j) != nil {
		return fact.Job{ID: strings.TrimSuffix(filepath.Base(path), ".json"), State: "torn"}
	}
	return j
}

// noteJobs turns a file's arrival into facts about jobs.
func (m *Machine) noteJobs(c disk.Change, bySupervisor bool) {
	dir, name := filepath.Split(c.To)
	switch {
	case strings.Contains(dir, jobs.Dir) && filepath.Ext(name) == ".json" && filepath.Ext(c.Path) != ".json":
		m.Note(fact.JobStored{Job: m.readJob(c.To), Promised: !bySupervisor})
	case dir == filepath.Join(Catalog, catalog.InboxDir)+"/" && strings.HasPrefix(name, "job"):
		id, _, _ := strings.Cut(strings.TrimPrefix(name, "job"), "-")
		m.Note(fact.JobLetter{Job: id, Name: name, Ends: true})
	case filepath.Base(dir) == string(bus.Inbox) && bus.IsName(name):
		if letter := bus.Decode(bus.Name(name), m.read(c.To)); slices.Contains(letter.Tags, "job") {
			m.Note(fact.JobLetter{
				Job: strings.TrimSuffix(strings.Fields(letter.Subject)[1], ":"), Name: name, To: spec.AgentID(filepath.Base(filepath.Join(dir, "../.."))),
				Assigns: slices.Contains(letter.Tags, "job-assigned"), Ends: slices.Contains(letter.Tags, "job-ended"),
			})
		}
	}
}

func (s *supervisor) runCheck(_ context.Context, l spec.Launch, _ spec.Check) messages.CheckRan {
	m := s.machine
	passed := !m.Line.Chance(m.Faults.FailedCheck)
	m.Note(fact.JobChecked{Agent: l.Agent, Passed: passed})
	return messages.CheckRan{Passed: passed, Output: "output"}
}
