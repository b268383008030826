package ptyd

import (
	"slices"
	"time"

	"github.com/st2/st2/ptyd/screen"
	"github.com/st2/st2/ptyd/store"
)

const (
	// Events wait this long for company, so a storm of them costs few writes.
	eventDelay = 50 * time.Millisecond
	// A storm keeps its latest maxQueuedEvents in each batch.
	maxQueuedEvents = 100
	// eventPatience is short because output waits meanwhile.
	eventPatience = 50 * time.Millisecond
	maxEventText  = 4 << 10
)

// eventQueue holds what the screen has signalled until it is logged.
type eventQueue struct {
	waiting []store.Event
	due     time.Time
}

func (q *eventQueue) take() []store.Event {
	events := q.waiting
	*q = eventQueue{}
	return events
}

func (h *holder) noteEvent(e screen.Event) {
	q := &h.events
	if q.due.IsZero() {
		q.due = h.now.Add(eventDelay)
	}
	// A program may hide and show its cursor around every frame that it draws.
	if e.Kind == screen.CursorVisible && slices.ContainsFunc(q.waiting, func(w store.Event) bool { return string(w.Type) == string(e.Kind) }) {
		return
	}
	if len(q.waiting) == maxQueuedEvents {
		q.waiting = q.waiting[1:]
	}
	cut := func(text string) string { return text[:min(len(text), maxEventText)] }
	event := store.Event{Type: store.EventType(e.Kind), Time: store.Timestamp(h.now)}
	if e.Kind == screen.TitleChange {
		event.Value = store.Raw(cut(e.Title))
	} else {
		event.Title, event.Body, event.Source = cut(e.Title), cut(e.Body), e.Source
	}
	q.waiting = append(q.waiting, event)
}

func (h *holder) flushEventsIfDue() {
	if h.events.due.IsZero() || h.now.Before(h.events.due) {
		return
	}
	events := h.events.take()
	h.memory.work(h.now, frameWork)
	h.edit(eventPatience, func(edit *store.Editor, _ store.Record) { _ = edit.Log(events...) })
}
