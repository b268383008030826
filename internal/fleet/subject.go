package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

// Subject is the local agent, or the one task of it, that a person has named.
type Subject struct {
	Scope scope.Scope
	// Snapshot may hold only the agents that bear on this one.
	Snapshot *catalog.Snapshot
	Agent    *spec.Agent
	// Task is nil for the whole agent.
	Task *spec.Task
}

// Find resolves an agent's ID, or without one a task selector or an address.
func Find(scope scope.Scope, ref string, id spec.AgentID) (Subject, error) {
	snapshot, err := directory.Open(scope).About(withFaulted(scope, cmp.Or(string(id), ref))...)
	if err != nil {
		return Subject{}, err
	}
	snapshot = snapshot.AsRun(fsys.OS{})
	s := Subject{Scope: scope, Snapshot: snapshot}
	if id != "" {
		s.Agent, err = snapshot.Fleet.ByID(id)
	} else {
		var found spec.TaskRef
		found, err = snapshot.Fleet.Select(ref, scope.Host, spec.ToOperate)
		s.Agent, s.Task = found.Agent, found.Task
	}
	switch {
	case errors.Is(err, spec.ErrNotFound):
		return s, errors.Join(fmt.Errorf("no agent or task '%s%s' found in %s; `st2 tasks` lists them", ref, id, scope.Catalog), snapshot.Issues().Err())
	case err == nil && s.Agent.Host != scope.Host:
		return s, fmt.Errorf("%s runs on host '%s', and this is '%s': ask there, or pass --host", s.Agent.BusIdentity(), s.Agent.Host, scope.Host)
	}
	return s, err
}

// withFaulted adds to a word the agents that hold a lasting fault, without which none can be judged.
func withFaulted(scope scope.Scope, word string) []string {
	words := []string{word}
	lasting, _ := faults.Open(bus.Real(), scope).Lasting() // The reading reports a failure.
	for _, e := range lasting {
		if hop, told := e.LastHop(); told {
			words = append(words, string(hop.To))
		}
	}
	return words
}

// Observe looks at the subject's agent, and fails if the runtime cannot be read.
func (s Subject) Observe() (*Snapshot, error) { return Survey(s.Scope, s.Snapshot, s.Agent) }

// Survey observes the listed agents of a catalog, or else all, and compares
// their launches. It fails if the runtime cannot be read.
func Survey(scope scope.Scope, declared *catalog.Snapshot, only ...*spec.Agent) (*Snapshot, error) {
	s := Read(scope, Query{Catalog: declared, Only: only, Observe: true, Launches: true})
	return s, s.Err
}

// One observes the task that is meant: the named one, else the agent's main or only one.
func (s Subject) One() (Task, *Snapshot, error) {
	inv, err := s.Observe()
	if err != nil {
		return Task{}, inv, err
	}
	meant := s.Task
	if meant == nil {
		meant = s.Agent.Task(spec.MainTask)
	}
	if i := slices.IndexFunc(inv.Tasks, func(t Task) bool { return t.Target.Task == meant || len(inv.Tasks) == 1 }); i >= 0 {
		return inv.Tasks[i], inv, nil
	}
	if len(inv.Tasks) == 0 {
		return Task{}, inv, fmt.Errorf("%s declares no task", s.Agent.BusIdentity())
	}
	var ids []string
	for _, t := range inv.Tasks {
		ids = append(ids, string(t.RuntimeID))
	}
	return Task{}, inv, fmt.Errorf("%s has several tasks; name one of %s", s.Agent.BusIdentity(), strings.Join(ids, ", "))
}
