package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
)

// watcher waits for all adopted processes on one kernel queue.
type watcher struct {
	queue int

	sync.Mutex
	waiting map[int]*subscription
	// present holds the subscriptions that were proved to be to a process, which its later watchers share.
	present map[ID]*subscription
}

// subscription lasts until its process ends.
type subscription struct {
	of      ID
	waiters []*func()
}

var theWatcher = sync.OnceValues(func() (*watcher, error) {
	queue, err := openQueue()
	if err != nil {
		return nil, err
	}
	w := &watcher{queue: queue, waiting: map[int]*subscription{}, present: map[ID]*subscription{}}
	go func() {
		for {
			for _, key := range awaitExits(queue) {
				w.fire(key)
			}
		}
	}()
	return w, nil
})

// Watch calls exited, on its own goroutine, when a process that need not be
// our child has ended: at once if it already has.
func (id ID) Watch(exited func()) error { return id.WatchUntil(context.Background(), exited) }

// WatchUntil is Watch for a caller that may leave first: it lets go of exited when ctx ends.
func (id ID) WatchUntil(ctx context.Context, exited func()) error {
	w, err := theWatcher()
	if err == nil {
		err = w.add(ctx, id, exited)
	}
	if errors.Is(err, syscall.ESRCH) {
		go exited()
	} else if err != nil {
		return fmt.Errorf("cannot watch process %d: %w", id.PID, err)
	}
	return nil
}

func (w *watcher) add(ctx context.Context, id ID, exited func()) error {
	w.Lock()
	defer w.Unlock()
	s, err := w.subscriptionTo(id)
	if err != nil {
		return err
	}
	var waiter func()
	stop := context.AfterFunc(ctx, func() {
		w.Lock()
		defer w.Unlock()
		s.waiters = slices.DeleteFunc(s.waiters, func(other *func()) bool { return other == &waiter })
	})
	waiter = func() {
		stop()
		exited()
	}
	s.waiters = append(s.waiters, &waiter)
	return nil
}

func (w *watcher) subscriptionTo(id ID) (*subscription, error) {
	if s := w.present[id]; s != nil {
		return s, nil
	}
	key, err := subscribe(w.queue, id.PID)
	if err == nil && w.waiting[key] == nil {
		w.waiting[key] = &subscription{} // Released when the process with that PID ends, whichever it is.
	}
	// Probing second proves that the subscription is to this very process.
	switch presence, probeErr := id.Probe(); {
	case presence != Present:
		return nil, cmp.Or[error](probeErr, syscall.ESRCH)
	case err != nil:
		return nil, err
	}
	s := w.waiting[key]
	delete(w.present, s.of) // Where the key is the PID, its earlier owner may still be listed.
	s.of, w.present[id] = id, s
	return s, nil
}

func (w *watcher) fire(key int) {
	w.Lock()
	defer w.Unlock()
	if s := w.waiting[key]; s != nil {
		for _, exited := range s.waiters {
			go (*exited)()
		}
		delete(w.present, s.of)
	}
	delete(w.waiting, key)
	release(key)
}
