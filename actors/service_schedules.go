package actors

import (
	"fmt"
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

const (
	// missedAfter is how late a slot must be, with a supervisor running, for catch-up to apply.
	missedAfter = time.Minute
	// alarmSlack is how much too late a pending reminder may be before another is set.
	alarmSlack = 50 * time.Millisecond
)

// scheduler sends the slots of the host's schedules, with one reminder for all
// of them. A reminder counts elapsed time, which knows nothing of a clock step
// or a suspended machine, so each pass has it read the wall clock again.
type scheduler struct {
	plan    *Plan
	catalog *catalogView
	// followed is nil until the first pass.
	followed map[spec.AgentID][]*followed
	held     []spec.AgentID
	alarm    alarm
	// busy means that an effect is in flight; owed, that the clock must be read after it.
	busy, owed bool
}

// followed is a schedule of an agent that should run here.
type followed struct {
	messages.Scheduled
	// cursor is nil while it is unknown.
	cursor *messages.Cursor
	// watched is since when the scheduler has followed it. Nothing is owed between checked and next.
	watched, checked, next time.Time
	// retry and pause follow a failure.
	retry messages.Instant
	pause time.Duration
}

func (s *scheduler) Step(now messages.Instant, m messages.Message) (out effects) {
	switch m := m.(type) {
	case messages.PassEnded:
		s.follow(m)
		s.owed = true
	case messages.Due:
		s.owed = s.alarm.rings(m) || s.owed
	case messages.ClockRead:
		s.busy, out = false, s.learn(now, m.Cursors)
		out = append(out, s.decide(now, m.Now)...)
	case messages.CursorsMoved:
		s.busy, s.owed, out = false, true, s.learn(now, m.Cursors)
	}
	if s.busy || !s.owed || len(s.followed) == 0 {
		return out
	}
	var read messages.ReadClock
	for _, f := range s.active() {
		if f.cursor == nil && now >= f.retry {
			read.Cursors = append(read.Cursors, f.Scheduled)
		}
	}
	s.busy, s.owed = true, false
	return append(out, read)
}

func (s *scheduler) follow(m messages.PassEnded) {
	ids := slices.Concat(m.Edited, s.held, m.Held)
	if s.followed == nil {
		s.followed, m.Full = map[spec.AgentID][]*followed{}, true
	}
	if m.Full {
		ids = sortedKeys(s.followed)
		for _, a := range s.catalog.fleet.OnHost(s.plan.Host) {
			if len(a.Streams) > 0 {
				ids = append(ids, a.ID)
			}
		}
	}
	s.held = m.Held
	for _, id := range ids {
		a, before := declared(s.catalog.fleet, id), s.followed[id]
		delete(s.followed, id)
		if _, held := slices.BinarySearch(s.held, id); held || a == nil || a.Host != s.plan.Host ||
			a.Desired.State != spec.Running || m.Synced && a.Source.HostFrom == spec.FromRuntime {
			continue
		}
		for _, stream := range a.Streams {
			if stream.Schedule != nil {
				s.followed[id] = append(s.followed[id], refollow(before, messages.Scheduled{Agent: a, Name: stream.Name}))
			}
		}
	}
}

func named(list []*followed, name spec.StreamName) *followed {
	if i := slices.IndexFunc(list, func(f *followed) bool { return f.Name == name }); i >= 0 {
		return list[i]
	}
	return nil
}

// refollow rereads the cursor after an edit, which may have moved the agent's folder.
func refollow(before []*followed, now messages.Scheduled) *followed {
	switch f := named(before, now.Name); {
	case f == nil:
		return &followed{Scheduled: now}
	case f.Agent != now.Agent:
		return &followed{Scheduled: now, watched: f.watched}
	default:
		return f
	}
}

// active leaves out the declarations that a pass in progress has replaced.
func (s *scheduler) active() (list []*followed) {
	for _, id := range sortedKeys(s.followed) {
		if of := s.followed[id]; of[0].Agent == declared(s.catalog.fleet, id) {
			list = append(list, of...)
		}
	}
	return list
}

func (s *scheduler) learn(now messages.Instant, cursors []messages.CursorState) effects {
	var d messages.Diagnostics
	for _, c := range cursors {
		switch f := named(s.followed[c.Agent.ID], c.Name); {
		case f == nil || f.Agent != c.Agent:
		case c.Err == "":
			f.cursor, f.next = &c.Cursor, time.Time{}
		default:
			f.cursor, f.pause = nil, longer(f.pause, firstRetry, s.plan.Audit)
			f.retry = now.Add(f.pause)
			d.Warnings = append(d.Warnings, fmt.Sprintf("schedule '%s' of %s: %s", c.Name, c.Agent.BusIdentity(), c.Err))
		}
	}
	return show(d)
}

// decide moves the cursors that are due, or else sets the reminder for the first that will be.
func (s *scheduler) decide(now messages.Instant, wall time.Time) effects {
	var move messages.MoveCursors
	var waits []time.Duration
	for _, f := range s.active() {
		if f.cursor == nil {
			waits = append(waits, max(f.retry.Sub(now), 0))
		} else if m, due := f.check(wall); due {
			move.Moves = append(move.Moves, m)
		} else if !f.next.IsZero() {
			waits = append(waits, f.next.Sub(wall))
		}
	}
	if len(move.Moves) > 0 {
		s.busy = true
		return effects{move}
	}
	if len(waits) == 0 {
		return nil
	}
	due := now.Add(slices.Min(waits))
	if s.alarm.set && s.alarm.at <= due.Add(alarmSlack) {
		return nil
	}
	return s.alarm.setFor(now, due)
}

func (f *followed) check(wall time.Time) (move messages.CursorMove, due bool) {
	if f.watched.IsZero() {
		f.watched = wall
	}
	if wall.Before(f.next) && !wall.Before(f.checked) {
		return move, false
	}
	if late := wall.Add(-missedAfter); f.watched.Before(late) || f.watched.After(wall) {
		f.watched = late
	}
	move.Scheduled = f.Scheduled
	if move.Slot, move.Cursor, due = f.cursor.Advance(f.Schedule(), f.watched, wall); !due {
		f.checked, f.next, f.pause = wall, f.Schedule().Next(wall), 0
	}
	return move, due
}
