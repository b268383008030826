package daemon

import (
	"sync"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
)

// HasRecord tells whether an agent's tasks still have records, by the
// supervisor's own way of observing. It reads no declaration, so it also works
// under the catalog's exclusive lock.
func HasRecord(scope scope.Scope) author.HasRecord {
	reader := sync.OnceValues(func() (author.HasRecord, error) {
		settings, err := catalog.LoadSettings(fsys.OS{}, scope.Catalog)
		return effects.HasRecord(Reader(Options{Scope: scope}).Config, settings), err
	})
	return func(a *spec.Agent) (bool, error) {
		hasRecord, err := reader()
		if err != nil {
			return false, err
		}
		return hasRecord(a)
	}
}
