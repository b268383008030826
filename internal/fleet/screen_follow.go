package fleet

import (
	"context"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/sleep"
	"github.com/st2/st2/ptyd/client"
)

// FollowScreen shows the rows of one launch's terminal, or the end of its log, now and
// after each change, at least pause apart. They hold text and colours only.
func (s *Snapshot) FollowScreen(ctx context.Context, t *Task, pause time.Duration, show func(rows []string)) {
	showText := func() { show(strings.Split(strings.TrimRight(s.Screen(t), "\n"), "\n")) }
	switch {
	case t.Runtime.State != Alive:
		showText()
	case t.Kind == spec.PTY:
		holder := client.New(s.PTYRoot)
		for holder.Pictures(ctx, string(t.RuntimeID), pause, func(p client.Picture) { show(p.Rows) }) != nil && sleep.For(ctx, blindEvery) {
			continue // The holder is frozen or busy, or its end is not known yet.
		}
	default:
		followFile(ctx, effects.LogPath(s.Scope.Catalog, t.RuntimeID), pause, showText)
	}
}

func followFile(ctx context.Context, path string, pause time.Duration, read func()) {
	for ctx.Err() == nil {
		// A watch for each reading follows a log that is rotated, and queues no writes meanwhile.
		watcher, err := fsnotify.NewWatcher()
		if err != nil {
			read()
			sleep.For(ctx, blindEvery)
			continue
		}
		var due <-chan time.Time
		if watcher.Add(path) != nil {
			due = time.After(blindEvery)
		}
		read()
		awaitChange(ctx, watcher, due)
		_ = watcher.Close()
		sleep.For(ctx, pause)
	}
}
