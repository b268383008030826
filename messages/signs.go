package messages

import (
	"fmt"
	"time"
)

// Turn is what a driver says of this launch of its harness.
type Turn string

// Any other word is a harness that is in no turn, such as one that has failed.
const (
	// NoDriver means that nothing has reported, and nothing is meant to.
	NoDriver Turn = ""
	// TurnUnknown is a driver that has not reported yet, or has stopped doing so.
	TurnUnknown     Turn = "unknown"
	TurnIdle        Turn = "idle"
	TurnActive      Turn = "active"
	TurnRateLimited Turn = "rate-limited"
)

// Presence is what an agent says of itself, or "" if none can be read.
type Presence string

// The presences that a decision turns on.
const (
	PresenceBusy    Presence = "busy"
	PresenceDND     Presence = "dnd"
	PresenceUnknown Presence = "unknown"
)

// Prompt is the kind of question with which a harness waits for a person, or "".
type Prompt string

// Signs is what is known, at one moment, of what a live task's agent is doing.
type Signs struct {
	// Started is when its main task was launched, and zero if that is unknown.
	At, Started time.Time
	Turn        Turn
	Prompt      Prompt
	// Since is when Turn or Prompt last changed.
	Since time.Time
	// Typed means that the driver sees a draft.
	Typed    bool
	Presence Presence
	Pulse    Pulse
}

// Draft says whether a terminal holds a half-typed line.
type Draft int

// The zero value proves nothing.
const (
	DraftUnknown Draft = iota
	NoDraft
	DraftPresent
)

// Pulse is what a task's holder or log shows. The zero value was not taken.
type Pulse struct {
	Known bool
	// Err says why it could not be taken.
	Err      string
	Terminal bool
	// LastOutput is zero if there has been none.
	LastOutput time.Time
	Draft      Draft
	Viewers    int
}

// Subject is a live task to look at. Main is the launch of its agent's main task, if that runs.
type Subject struct {
	Sighting
	Main Generation
}

type (
	// Look gathers signs. Taking the Pulse wakes the holders, so ask for it only
	// when a decision turns on it. Answer: Looked.
	Look struct {
		task
		At    []Subject
		Pulse bool
	}
	// Looked has the signs of each subject, in order.
	Looked struct {
		Look
		Signs []Signs
	}
)

func (Looked) message() {}

const (
	// promptGrace leaves a person who is watching the time to answer.
	promptGrace = time.Minute
	// quietFor is how long a terminal with no driver must be silent to count as idle.
	quietFor = 2 * time.Second
)

// StuckReason is the way in which an agent is stuck.
type StuckReason string

// The reasons.
const (
	StuckAtPrompt    StuckReason = "prompt"
	StuckRateLimited StuckReason = "rate-limited"
	StuckSilent      StuckReason = "silent"
)

// Stuck is the condition of an agent that is alive but gets nowhere. It holds
// no age, so it stays the same while that lasts.
type Stuck struct {
	Reason StuckReason `json:"reason"`
	Ask    Prompt      `json:"ask,omitempty"`
	Since  time.Time   `json:"since"`
}

func (s Stuck) String() string {
	switch s.Reason {
	case StuckAtPrompt:
		return fmt.Sprintf("waiting at a %s prompt", s.Ask)
	case StuckSilent:
		return "busy with no output"
	}
	return string(s.Reason)
}

func (s Signs) reported() bool { return s.Turn != NoDriver && s.Turn != TurnUnknown }

// Busy reports whether it claims to work, which is when silence means stuck.
func (s Signs) Busy() bool {
	return s.Turn == TurnActive || !s.reported() && s.Presence == PresenceBusy
}

// Stuck returns why the agent is stuck, or nil. Unless known, nil proves
// nothing, and a Pulse may settle it. after is the catalog's stuck-after.
func (s Signs) Stuck(after time.Duration) (_ *Stuck, known bool) {
	since := later(s.Started, s.Since)
	switch lasted := s.At.Sub(since); {
	case s.Started.IsZero():
		return nil, false
	case s.Turn == TurnRateLimited:
		return &Stuck{Reason: StuckRateLimited, Since: since}, true
	case s.Prompt != "" && lasted >= min(after, promptGrace):
		return &Stuck{Reason: StuckAtPrompt, Ask: s.Prompt, Since: since}, true
	case s.Turn == TurnUnknown && !s.Busy():
		return nil, false
	case lasted < after, !s.Busy() && (s.reported() || s.Presence != "" && s.Presence != PresenceUnknown):
		return nil, true
	case !s.Pulse.Known:
		return nil, false
	}
	if since = later(since, s.Pulse.LastOutput); s.At.Sub(since) < after {
		return nil, true
	}
	if !s.Busy() {
		return nil, false
	}
	return &Stuck{Reason: StuckSilent, Since: since}, true
}

// WhyNotIdle says what stopping the task could lose. It is "" only when
// idleness is proved, which takes a Pulse.
func (s Signs) WhyNotIdle() string {
	switch p := s.Pulse; {
	case p.Terminal && !p.Known:
		return "its terminal cannot be asked about a draft: " + p.Err
	case p.Draft == DraftPresent, s.Typed:
		return "somebody has typed a line there and not sent it"
	case p.Draft != NoDraft:
		return "its terminal may hold a half-typed line; `st2 pty draft --clear` says that it does not"
	case s.Turn == TurnActive:
		return "it is in the middle of a turn"
	case s.Turn == TurnUnknown:
		return "its driver has not said what it is doing"
	case s.reported():
		return ""
	case s.Presence == PresenceBusy || s.Presence == PresenceDND || s.Presence == PresenceUnknown:
		return fmt.Sprintf("its presence is %s", s.Presence)
	case p.Terminal && s.At.Sub(p.LastOutput) < quietFor:
		return "it is printing"
	}
	return ""
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		a = b
	}
	return a.UTC().Truncate(time.Millisecond)
}
