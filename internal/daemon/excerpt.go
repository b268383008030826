package daemon

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/sys/fsys"
)

// barrier proves that a source has handled every event up to some moment. The
// kernel keeps the events of one instance in order, so it makes an event of
// its own and waits for that.
type barrier struct {
	dir  string
	last atomic.Uint64
	// waiting holds a channel for each mark, by path.
	waiting sync.Map
}

// await returns true once all that happened before the call has been handled.
func (b *barrier) await(ctx context.Context, s *source) bool {
	_ = os.Mkdir(b.dir, 0o700) // As a rule it is there.
	if s.opening.Do(s.open); s.watcher == nil || s.watcher.Add(b.dir) != nil {
		return false
	}
	mark, reached := filepath.Join(b.dir, strconv.FormatUint(b.last.Add(1), 10)), make(chan struct{})
	b.waiting.Store(mark, reached)
	defer b.waiting.Delete(mark)
	defer os.Remove(mark)
	if os.WriteFile(mark, nil, 0o600) != nil {
		return false
	}
	select {
	case <-reached:
		return true
	case <-ctx.Done():
		return false
	}
}

// takes reports whether an event is the barrier's own.
func (b *barrier) takes(path string) bool {
	if b == nil || path != b.dir && filepath.Dir(path) != b.dir {
		return false
	}
	if reached, found := b.waiting.LoadAndDelete(path); found {
		close(reached.(chan struct{}))
	}
	return true
}

// folderID tells a folder from another that has taken its path.
type folderID struct{ device, inode uint64 }

func identify(dir string) *folderID {
	info, _ := fsys.OS{}.Stat(dir)
	return &folderID{info.Device, info.Inode}
}

// excerpt names the files that bear on some words, if the watches prove that
// the loader has read every edit that was saved before the request.
func (w *watches) excerpt(ctx context.Context, words []string) (reply control.Reply) {
	if w == nil || !fsys.ReportsEveryChange(w.folder.Root) || !w.declarations.barrier.await(ctx, &w.declarations) {
		return reply
	}
	// Moving a folder above the catalog makes no event in it.
	if watched := w.root.Load(); watched == nil || *watched != *identify(w.folder.Root) {
		return reply
	}
	files, sure := w.folder.Loader.Excerpt(words)
	return control.Reply{Files: files, Sure: sure && !w.declarations.failed.Load()}
}
