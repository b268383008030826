// Package stuck tells an agent that is alive but gets nowhere from one that
// works. It only judges: nothing is ever stopped for being stuck.
package stuck

import (
	"fmt"
	"time"

	"github.com/st2/st2/messages/bus"
)

// promptGrace leaves a person who is watching the time to answer.
const promptGrace = time.Minute

// Reason is the way in which an agent is stuck.
type Reason string

// The reasons.
const (
	Prompting   Reason = "prompt"
	RateLimited Reason = "rate-limited"
	Silent      Reason = "silent"
)

// Finding is a stuck agent's condition. It holds no age, so it stays the same while that lasts.
type Finding struct {
	Reason Reason    `json:"reason"`
	Ask    bus.Ask   `json:"ask,omitempty"`
	Since  time.Time `json:"since"`
}

func (f Finding) String() string {
	switch f.Reason {
	case Prompting:
		return fmt.Sprintf("waiting at a %s prompt", bus.OneLine(string(f.Ask)))
	case Silent:
		return "busy with no output"
	}
	return string(f.Reason)
}

// Signs is what is known of an agent whose main task is alive. The functions
// cost more than the rest, and are called only when the verdict turns on them.
type Signs struct {
	Started time.Time
	// Harness is the driver's record, or zero.
	Harness  bus.Observed
	Presence func() bus.Presence
	// LastOutput is zero if there has been none, and false if that cannot be known.
	LastOutput func() (time.Time, bool)
}

// Judge returns why the agent is stuck, or nil. after is the catalog's stuck-after.
func Judge(s Signs, now time.Time, after time.Duration) *Finding {
	h, driven := s.Harness, Describes(s.Harness, s.Started)
	since := s.Started
	if driven {
		since = later(since, h.Since.Time())
	}
	switch lasted := now.Sub(since); {
	case driven && h.State == bus.HarnessRateLimited:
		return &Finding{Reason: RateLimited, Since: since}
	case driven && h.Ask != "" && h.Ask != bus.AskNone && lasted >= min(after, promptGrace):
		return &Finding{Reason: Prompting, Ask: h.Ask, Since: since}
	case lasted < after, driven && h.State != bus.HarnessActive, !driven && s.Presence() != bus.Busy:
		return nil
	}
	output, known := s.LastOutput()
	if since = later(since, output); !known || now.Sub(since) < after {
		return nil
	}
	return &Finding{Reason: Silent, Since: since}
}

// Describes reports whether a driver's record is current, and not an earlier launch's.
func Describes(h bus.Observed, started time.Time) bool {
	return h.State != "" && h.State != bus.HarnessUnknown && !h.WrittenAt.Time().Before(started)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		a = b
	}
	return a.UTC().Truncate(time.Millisecond)
}
