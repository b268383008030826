package faults

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

const pagerLimit = 30 * time.Second

// Subject names an agent of the scope, or one of its tasks, for a fault.
func Subject(scope scope.Scope, agent spec.AgentID, task spec.RuntimeID) messages.FaultSubject {
	return messages.FaultSubject{Catalog: scope.Catalog, Host: scope.Host, Agent: agent, Task: task}
}

// Report raises a fault from outside the supervisor, and sees to it that
// somebody is told, once for the episode. A resident supervisor does the
// telling, since it can batch a storm; without one, Report does.
func Report(scope scope.Scope, f messages.Fault) error {
	store := Open(bus.Real(), scope)
	e, _, raiseErr := store.Raise(f)
	if e.Told() || e.Settled() {
		return raiseErr
	}
	if raiseErr == nil {
		if _, err := control.Ask(scope, control.Request{Op: control.Faults}, control.Prompt); err == nil {
			return nil
		}
	}
	snapshot, err := catalog.Load(fsys.OS{}, scope.Catalog, scope.Host)
	if err != nil {
		return errors.Join(raiseErr, err)
	}
	return errors.Join(raiseErr, store.tell(scope, snapshot, e))
}

// tell files an episode with the nearest supervisor that can act, else pages the operator.
func (s Store) tell(scope scope.Scope, snapshot *catalog.Snapshot, e messages.Episode) error {
	episodes := []messages.Episode{e}
	if a, err := snapshot.Fleet.ByID(e.Agent); err == nil && e.Count > 0 {
		for _, above := range snapshot.Fleet.Chain(a).Ancestors {
			if len(snapshot.Fleet.WithID(above.ID)) > 1 {
				break // As for a resident supervisor, the graph ends where it is in doubt.
			}
			if above.Desired.State != spec.Running || s.Inspect(above, nil).Unable != "" {
				continue
			}
			if episodes = s.File(above, episodes).Failed; len(episodes) == 0 {
				return nil
			}
		}
	}
	paged := s.Page(episodes, func(lines []byte) error { return RunPager(scope, snapshot.Settings.OnEscalation, lines) })
	if paged.Err != "" {
		return errors.New(paged.Err)
	}
	return nil
}

// RunPager runs the catalog's on-escalation command, if it has one.
func RunPager(scope scope.Scope, command string, lines []byte) error {
	if command == "" {
		return nil
	}
	env := environ.Overlay(os.Environ(), nil, []string{spec.EnvCatalog + "=" + scope.Catalog})
	_, err := proc.Helper{
		Argv: []string{"sh", "-c", command}, Dir: scope.Catalog, Env: env,
		Stdin: lines, Limit: pagerLimit,
	}.Run(context.Background())
	return err
}

// Resolve ends a condition from outside the supervisor. With none lasting it costs one stat.
func Resolve(scope scope.Scope, key messages.FaultKey) error {
	return Open(bus.Real(), scope).End(key)
}
