package jobs

import (
	"context"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/st2/st2/messages"
)

// blindEvery is the period of a wait that has been refused a watch.
const blindEvery = 250 * time.Millisecond

// Wait returns once each job has ended, or is held by one that has failed.
func (s Store) Wait(ctx context.Context, ids []messages.JobID) ([]messages.Job, error) {
	var events <-chan fsnotify.Event
	var lost <-chan error
	if watcher, err := fsnotify.NewWatcher(); err == nil {
		defer watcher.Close()
		if watcher.Add(s.folder(begunFolder)) == nil {
			events, lost = watcher.Events, watcher.Errors
		}
	}
	jobs := make([]messages.Job, len(ids))
	for i, id := range ids { // A mistyped number fails at once.
		var err error
		if jobs[i], err = s.Get(id); err != nil {
			return nil, err
		}
	}
	for i := 0; i < len(ids); {
		j, err := s.Get(ids[i])
		if err != nil {
			return nil, err
		}
		if j.State.Ended() || len(s.Blockers().Of(j)) > 0 {
			jobs[i], i = j, i+1
			continue
		}
		var blind <-chan time.Time
		if events == nil {
			blind = time.After(blindEvery)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-events:
		case <-lost: // Events were lost, and the files say which.
		case <-blind:
		}
	}
	return jobs, nil
}
