package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

// HasRecord tells whether an agent's tasks still have records, by the
// supervisor's own way of observing. It reads no declaration, so it also works
// under the catalog's exclusive lock.
func HasRecord(scope scope.Scope) author.HasRecord {
	reader := sync.OnceValues(func() (*effects.Performer, error) {
		settings, err := catalog.LoadSettings(fsys.OS{}, scope.Catalog)
		p := Reader(Options{Scope: scope, Fixed: &effects.Fixed{Fleet: spec.NewFleet(nil), Settings: settings}})
		p.Do(context.Background(), messages.OpenPass{})
		return p, err
	})
	// To a reader that declares nothing every task is a stray, those that an agent has dropped too.
	everything := sync.OnceValue(func() messages.Observed {
		p, _ := reader()
		return p.Do(context.Background(), messages.Observe{Strays: true}).(messages.Observed)
	})
	return func(a *spec.Agent) (bool, error) {
		p, err := reader()
		if err != nil {
			return false, err
		}
		var observe messages.Observe
		for i, task := range a.Tasks {
			observe.Targets = append(observe.Targets, messages.Target{ID: task.RuntimeID, Agent: a, Task: &a.Tasks[i]})
		}
		observed := p.Do(context.Background(), observe).(messages.Observed)
		if failure := cmp.Or(observed.Err, everything().Err); failure != "" {
			return false, errors.New(failure)
		}
		return everything().StrayOwners()[a.ID] || slices.ContainsFunc(observed.Targets, func(seen messages.Observation) bool { return seen.Life != messages.Absent }), nil
	}
}

// archiveExpired adds to an audit's housekeeping the agents that have been retired for archive-after.
func (l *loop) archiveExpired(tended messages.Tended) messages.Tended {
	scope, snapshot := l.options.Scope, l.watches.folder.Loader.Snapshot()
	archived, err := author.Catalog{
		FS: fsys.OS{}, Root: scope.Catalog, Host: scope.Host, Now: time.Now, Random: rand.Reader,
		Launch: catalog.ProcessContext(scope.Catalog, snapshot.Settings),
	}.ArchiveExpired(snapshot, HasRecord(scope))
	for _, a := range archived {
		tended.Archived = append(tended.Archived, a.Identity)
	}
	if err != nil {
		tended.Warnings = append(tended.Warnings, "cannot archive the retired agents: "+err.Error())
	}
	return tended
}
