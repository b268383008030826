package proc

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
)

// watcher waits for all adopted processes on one kernel queue.
type watcher struct {
	queue int

	sync.Mutex
	waiting map[int][]func()
}

var theWatcher = sync.OnceValues(func() (*watcher, error) {
	queue, err := openQueue()
	if err != nil {
		return nil, err
	}
	w := &watcher{queue: queue, waiting: map[int][]func(){}}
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
func (id ID) Watch(exited func()) error {
	w, err := theWatcher()
	if err == nil {
		err = w.add(id, exited)
	}
	if errors.Is(err, syscall.ESRCH) {
		go exited()
	} else if err != nil {
		return fmt.Errorf("cannot watch process %d: %w", id.PID, err)
	}
	return nil
}

func (w *watcher) add(id ID, exited func()) error {
	w.Lock()
	defer w.Unlock()
	key, err := subscribe(w.queue, id.PID)
	// Probing second proves that the subscription is to this very process.
	presence, probeErr := id.Probe()
	if presence == Present {
		if err == nil {
			w.waiting[key] = append(w.waiting[key], exited)
		}
		return err
	}
	if err == nil {
		w.waiting[key] = append(w.waiting[key], func() {}) // Released when that process ends.
	}
	if probeErr != nil {
		return probeErr
	}
	return syscall.ESRCH
}

func (w *watcher) fire(key int) {
	w.Lock()
	defer w.Unlock()
	for _, exited := range w.waiting[key] {
		go exited()
	}
	delete(w.waiting, key)
	release(key)
}
