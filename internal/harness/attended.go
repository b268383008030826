package harness

import (
	"context"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/sleep"
	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/store"
)

// AwaitPerson returns true once somebody may be attached to the harness's terminal, or false when ctx ends.
func (s *Session) AwaitPerson(ctx context.Context) bool {
	const lookEvery, patience = 500 * time.Millisecond, 10 * time.Second
	settings, _ := catalog.LoadSettings(fsys.OS{}, s.Scope.Catalog) // In the wrong place, no terminal answers.
	terminals := client.New(catalog.ProcessContext(s.Scope.Catalog, settings).PTYRoot)
	for {
		limited, cancel := context.WithTimeout(ctx, patience)
		stats, err := terminals.Stats(limited, store.ID(s.Task))
		if cancel(); err != nil || stats.Clients.Attached > 0 || !sleep.For(ctx, lookEvery) {
			return ctx.Err() == nil
		}
	}
}
