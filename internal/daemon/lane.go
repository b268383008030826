package daemon

import "sync"

// lane runs jobs on at most width goroutines, which exist only while there is
// work. Its queue is bounded by the actors: each has one job in flight.
type lane struct {
	width int
	idle  sync.WaitGroup

	mu      sync.Mutex
	workers int
	// urgent is a stack that goes before the queue.
	urgent, queue []func()
}

func (l *lane) submit(job func(), urgent bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if urgent {
		l.urgent = append(l.urgent, job)
	} else {
		l.queue = append(l.queue, job)
	}
	if l.workers < l.width {
		l.workers++
		l.idle.Go(func() {
			for job := l.next(); job != nil; job = l.next() {
				job()
			}
		})
	}
}

func (l *lane) next() (job func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch last := len(l.urgent) - 1; {
	case last >= 0:
		job, l.urgent[last], l.urgent = l.urgent[last], nil, l.urgent[:last]
	case len(l.queue) > 0:
		job, l.queue[0], l.queue = l.queue[0], nil, l.queue[1:]
	default:
		l.workers--
	}
	return job
}
