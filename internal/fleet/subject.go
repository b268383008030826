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
	// unloaded means that its file does not load, and Agent is only what could be made out.
	unloaded bool
}

// Find resolves an agent's ID, or without one a task selector or an address.
func Find(scope scope.Scope, ref string, id spec.AgentID) (Subject, error) {
	snapshot, err := directory.Open(scope).About(withFaulted(scope, cmp.Or(string(id), ref))...)
	if err != nil {
		return Subject{}, err
	}
	snapshot = snapshot.AsRun(fsys.OS{})
	s := Subject{Scope: scope, Snapshot: snapshot}
	if err = s.choose(snapshot.Fleet, ref, id); errors.Is(err, spec.ErrNotFound) {
		s.unloaded, err = true, s.choose(snapshot.WithUnloaded(), ref, id)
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

func (s *Subject) choose(among *spec.Fleet, ref string, id spec.AgentID) (err error) {
	if id != "" {
		s.Agent, err = among.ByID(id)
		return err
	}
	found, err := among.Select(ref, s.Scope.Host, spec.ToOperate)
	s.Agent, s.Task = found.Agent, found.Task
	return err
}

// Observe looks at the subject's agent, and fails if the runtime cannot be read.
func (s Subject) Observe() (*Snapshot, error) {
	seen := s.Read(Query{Observe: true, Launches: true})
	return seen, seen.Err
}

// Read returns a Snapshot of the subject's agent alone.
func (s Subject) Read(q Query) *Snapshot {
	if q.Catalog = s.Snapshot; !s.unloaded {
		q.Only = []*spec.Agent{s.Agent}
		return Read(s.Scope, q)
	}
	// Its tasks are known only as strays, which it takes a look at the whole host to find.
	all := Read(s.Scope, q)
	all.Agents = slices.DeleteFunc(all.Agents, func(a *Agent) bool { return a.Spec != s.Agent })
	all.Tasks = slices.DeleteFunc(all.Tasks, func(t Task) bool { return t.Target.Agent != s.Agent })
	for _, a := range all.Agents {
		for i := range a.Tasks {
			a.Tasks[i] = &all.Tasks[i]
		}
	}
	return all
}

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
	if i := slices.IndexFunc(inv.Tasks, func(t Task) bool {
		return t.Target.Task == meant || meant == nil && (t.Target.Task.Name == spec.MainTask || len(inv.Tasks) == 1)
	}); i >= 0 {
		return inv.Tasks[i], inv, nil
	}
	if s.unloaded && len(inv.Agents) > 0 {
		return Task{}, inv, fmt.Errorf("no such task of %s runs, and its file does not load: %s", s.Agent.BusIdentity(), inv.Agents[0].LoadError)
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
