package actors

import (
	"time"

	"github.com/st2/st2/messages"
)

// Debounce bounds how a stream of events becomes responses: one at once for
// the head, one when the stream has been quiet, and one every Max meanwhile.
type Debounce struct {
	Quiet, Max time.Duration
	// Headless holds back even the first event until the stream is quiet.
	Headless bool
}

// coalescer applies a Debounce.
type coalescer struct {
	Debounce
	// alarm is set for as long as a burst lasts.
	alarm alarm
	// owed means that events have come since the last response.
	owed bool
	// since is the last response, or the start of the burst; last is the last event.
	since, last messages.Instant
}

// event notes an event, and reports whether to respond now.
func (c *coalescer) event(now messages.Instant) (bool, effects) {
	c.last = now
	if c.alarm.set {
		c.owed = true
		return false, nil
	}
	c.since, c.owed = now, c.Headless
	return !c.Headless, c.alarm.setFor(now, now.Add(c.Quiet))
}

// due handles a reminder, and reports whether to respond now.
func (c *coalescer) due(now messages.Instant, m messages.Due) (bool, effects) {
	if !c.alarm.rings(m) || !c.owed {
		return false, nil
	}
	if deadline := min(c.last.Add(c.Quiet), c.since.Add(c.Max)); now < deadline {
		return false, c.alarm.setFor(now, deadline)
	}
	// The burst stays open for one more quiet time, so that a response is
	// never followed straight away by a new head.
	c.owed, c.since = false, now
	return true, c.alarm.setFor(now, now.Add(c.Quiet))
}
