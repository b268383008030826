package daemon

import (
	"context"
	"slices"
	"time"

	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/sleep"
)

const (
	// takeInPatience outlasts a watcher's quiet time and a targeted pass. A long
	// pass, such as a cold start, is reported as it stands.
	takeInPatience = 500 * time.Millisecond
	takeInEvery    = 2 * time.Millisecond
)

// answer lets the watchers bring in the files that the asker has read, and the
// pass over them end. It asks for no pass itself: only a watcher knows when a save is whole.
func (r *residency) answer(ctx context.Context, request control.Request) control.Reply {
	if folder, ok := r.declarations.(*effects.Folder); ok && len(request.Files) > 0 {
		waiting, cancel := context.WithTimeout(ctx, takeInPatience)
		defer cancel()
		for unread := request.Files; ; {
			unread = slices.DeleteFunc(unread, folder.Loader.Unchanged)
			if len(unread) == 0 && !r.inPass.Load() || !sleep.For(waiting, takeInEvery) {
				break
			}
		}
	}
	return r.serve(ctx, request)
}
