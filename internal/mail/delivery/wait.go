package delivery

import (
	"context"
	"time"

	"github.com/st2/st2/internal/sys/fsys"
)

const (
	// lookEvery is the pause between two looks at a folder that cannot be watched, or has just changed.
	lookEvery = 100 * time.Millisecond
	// restFor bounds the wait for a declaration that is edited through a link, which its folder does not report.
	restFor = time.Minute
)

// folderEvents are flags of F_NOTIFY. A rename counts as a deletion and a creation.
type folderEvents int

const (
	entryWritten folderEvents = 0x2
	entryCreated folderEvents = 0x4
	entryDeleted folderEvents = 0x8
)

// Waiter paces a command that waits for a file in a folder of the catalog.
type Waiter struct {
	catalog string
	lookout *lookout
	watch   folderWatch
	// watched means that the folder's next change will be signalled.
	watched bool
}

// NewWaiter returns a Waiter, which must be closed.
func NewWaiter(catalog string) *Waiter {
	return &Waiter{catalog: catalog, lookout: newLookout(entryCreated|entryDeleted|entryWritten, func() {})}
}

// Close ends the watch.
func (w *Waiter) Close() { w.lookout.close() }

// MayHaveChanged reports whether folder is worth listing.
func (w *Waiter) MayHaveChanged(folder string) bool {
	w.watched, w.watch.folder = w.watched && folder == w.watch.folder, folder
	return w.watch.mayHaveChanged()
}

// Pause returns when it is time to look again. The watch begins before that
// look, so that nothing falls between it and the next pause.
func (w *Waiter) Pause(ctx context.Context) error {
	pause, changed := restFor, w.lookout.changed
	if !w.watched || w.watch.again {
		pause, changed = lookEvery, nil
		w.lookout.forget()
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-changed:
		w.watched = false // Polling next bounds the cost of a busy folder.
		return nil
	case <-time.After(pause):
	}
	w.watched = w.lookout.watch(w.catalog, w.watch.folder)
	return nil
}

// folderWatch notices a file that came with no poke, for one stat a look.
type folderWatch struct {
	folder string
	last   fsys.Info
	// again asks for one more listing: a file can arrive after a listing and
	// yet within the same tick of the folder's timestamp.
	again bool
}

func (w *folderWatch) mayHaveChanged() bool {
	info, _ := fsys.OS{}.Stat(w.folder) // A missing folder is one more state.
	changed, again := info != w.last, w.again
	w.last, w.again = info, changed
	return changed || again
}
