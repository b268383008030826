// Package queue carries items from any goroutine to the one that runs actors.
package queue

import "sync"

// Queue is unbounded, so that no item is lost and its reader may post to itself.
type Queue[T any] struct {
	ready chan struct{}

	mu    sync.Mutex
	items []T
}

// New returns an empty queue.
func New[T any]() *Queue[T] { return &Queue[T]{ready: make(chan struct{}, 1)} }

// Post adds an item. It never blocks.
func (q *Queue[T]) Post(item T) {
	q.mu.Lock()
	q.items = append(q.items, item)
	q.mu.Unlock()
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

// Ready receives after a Post.
func (q *Queue[T]) Ready() <-chan struct{} { return q.ready }

// Take empties the queue, oldest first.
func (q *Queue[T]) Take() []T {
	q.mu.Lock()
	defer q.mu.Unlock()
	items := q.items
	q.items = nil
	return items
}
