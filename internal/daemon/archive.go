package daemon

import (
	"context"
	"sync"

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
		return p.HasRecord(a)
	}
}
