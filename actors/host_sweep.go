package actors

import (
	"time"

	"github.com/st2/st2/messages"
)

// sweepDelay lets a relaunch go first, and the exits of a burst share one sweep.
const sweepDelay = 50 * time.Millisecond

// sweeps is the host's part in ending what launches leave outside their group.
type sweeps struct {
	// owed means that a launch has ended since the last sweep began.
	owed, running, begun bool
	// since is when the latest owed sweep began.
	since messages.Instant
	pause time.Duration
	alarm alarm
	// failed means that something has outlived its sweep, so each audit tries again.
	failed bool
}

func (s *sweeps) busy() bool { return s.running || s.alarm.set }

// sweepSoon follows a resident's pass.
func (h *host) sweepSoon(now messages.Instant) effects {
	s := &h.sweeps
	if s.owed = s.owed || s.failed && h.pass.full; !s.owed || s.busy() {
		return nil
	}
	return s.alarm.setFor(now, now.Add(sweepDelay))
}

func (h *host) sweepDue(now messages.Instant, m messages.Due) effects {
	if !h.sweeps.alarm.rings(m) {
		return nil
	}
	return h.sweep(now)
}

func (h *host) sweep(now messages.Instant) effects {
	s := &h.sweeps
	if s.owed {
		s.owed, s.since, s.pause = false, now, 0
	}
	s.running, s.begun = true, true
	return effects{messages.Sweep{Now: now, Grace: stopGrace, All: h.stopsAll()}}
}

func (h *host) swept(now messages.Instant, m messages.Swept) effects {
	s := &h.sweeps
	s.running, s.failed = false, len(m.Left) > 0 && now.Sub(s.since) >= stopGrace+killPatience
	if s.failed {
		for _, left := range m.Left {
			h.report.fail("cannot end all that the tasks started: " + left)
		}
	}
	switch {
	case s.owed:
		return s.alarm.setFor(now, now.Add(sweepDelay))
	case len(m.Left) == 0 || s.failed:
		return nil
	}
	s.pause = longer(s.pause, firstCheck, slowestCheck)
	return s.alarm.setFor(now, now.Add(s.pause))
}
