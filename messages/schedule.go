package messages

import (
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
)

// Scheduled is one schedule of one agent.
type Scheduled struct {
	Agent *spec.Agent
	Name  spec.StreamName
}

// Schedule returns its declaration.
func (s Scheduled) Schedule() *spec.Schedule { return s.Agent.Stream(s.Name).Schedule }

// mostRuns bounds a cursor. Past it the two earliest runs join, and the slots between them count as sent.
const mostRuns = 32

// Cursor is how far a schedule has got. Its times are Unix milliseconds.
type Cursor struct {
	// Rule is the one that Mark holds for, and empty for a schedule that has not begun.
	Rule string `json:"rule"`
	// Mark is the time up to which the slots are dealt with. It follows a clock that is set back.
	Mark int64 `json:"mark"`
	// Sent holds the slots that have been sent, in order. A newest slot alone
	// would not do: a clock that was once a year ahead would silence that year.
	Sent []SlotRun `json:"sent,omitempty"`
}

// SlotRun is a series of slots without a gap.
type SlotRun struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

func (c Cursor) runOf(slot time.Time) int {
	return slices.IndexFunc(c.Sent, func(r SlotRun) bool { return r.First <= slot.UnixMilli() && slot.UnixMilli() <= r.Last })
}

// Advance decides what a schedule owes at now. Nobody has watched it before
// watched. It returns the slot to send, or zero, and the cursor to store if that has moved.
func (c Cursor) Advance(s *spec.Schedule, watched, now time.Time) (slot time.Time, next Cursor, moved bool) {
	switch {
	case c.Rule != s.Rule():
		return time.Time{}, Cursor{s.Rule(), now.UnixMilli(), c.Sent}, true
	case now.UnixMilli() < c.Mark: // A slot may have come since the clock was set back.
		return time.Time{}, Cursor{c.Rule, watched.UnixMilli(), c.Sent}, true
	}
	if slot = s.Latest(time.UnixMilli(c.Mark), now); slot.IsZero() {
		return slot, c, false
	}
	c.Mark = slot.UnixMilli()
	if c.runOf(slot) >= 0 || s.CatchUp == spec.CatchUpSkip && slot.Before(watched) {
		return time.Time{}, c, true
	}
	c.Sent = withSlot(c.Sent, s, slot, now.Location())
	return slot, c, true
}

func withSlot(runs []SlotRun, s *spec.Schedule, slot time.Time, zone *time.Location) []SlotRun {
	at, i := slot.UnixMilli(), 0
	for i < len(runs) && runs[i].Last < at {
		i++
	}
	runs = slices.Clone(runs)
	if i > 0 && s.Next(time.UnixMilli(runs[i-1].Last).In(zone)).Equal(slot) {
		runs[i-1].Last = at
		return runs
	}
	if runs = slices.Insert(runs, i, SlotRun{at, at}); len(runs) > mostRuns {
		runs[1].First, runs = runs[0].First, runs[1:]
	}
	return runs
}

// Upcoming returns the first slot after now that has not been sent, or zero.
func (c Cursor) Upcoming(s *spec.Schedule, now time.Time) time.Time {
	slot := s.Next(now)
	for i := c.runOf(slot); i >= 0; i = c.runOf(slot) {
		slot = s.Next(time.UnixMilli(c.Sent[i].Last).In(now.Location()))
	}
	return slot
}

// The scheduler's effects and their answers.
type (
	// ReadClock reads the wall clock, and the cursors of some schedules. Answer: ClockRead.
	ReadClock struct {
		task
		Cursors []Scheduled
	}
	// ClockRead has a cursor for each that was asked for.
	ClockRead struct {
		Now     time.Time
		Cursors []CursorState
	}
	// MoveCursors sends slots and stores cursors. Answer: CursorsMoved.
	MoveCursors struct {
		task
		Moves []CursorMove
	}
	// CursorsMoved has the outcome of each move.
	CursorsMoved struct{ Cursors []CursorState }
)

// CursorMove sends Slot, unless that is zero, and then stores Cursor.
type CursorMove struct {
	Scheduled
	Slot   time.Time
	Cursor Cursor
}

// CursorState is a stored cursor. With Err it is unknown.
type CursorState struct {
	Scheduled
	Cursor Cursor
	Err    string
}

func (ClockRead) message()    {}
func (CursorsMoved) message() {}
