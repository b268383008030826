package bus

import (
	"fmt"

	"github.com/st2/st2/internal/sys/fsys"
)

// HarnessState is what a driver sees its harness doing.
type HarnessState string

// A record reads as HarnessUnknown once it is not renewed, too.
const (
	HarnessIdle        HarnessState = "idle"
	HarnessActive      HarnessState = "active"
	HarnessEnded       HarnessState = "ended"
	HarnessRateLimited HarnessState = "rate-limited"
	HarnessFailed      HarnessState = "failed"
	HarnessLoggedOut   HarnessState = "logged-out"
	HarnessUnknown     HarnessState = "unknown"
)

// CannotAct reports a harness that would not handle a message now.
func (s HarnessState) CannotAct() bool {
	return s == HarnessEnded || s == HarnessRateLimited || s == HarnessFailed || s == HarnessLoggedOut
}

// Ask is what a harness is waiting for a person to answer.
type Ask string

// The kinds of question.
const (
	AskNone       Ask = "none"
	AskPermission Ask = "permission"
	AskQuestion   Ask = "question"
	AskReview     Ask = "review"
)

// InputBuffer says whether a person has a draft in the harness.
type InputBuffer string

// Most harnesses do not show their draft.
const (
	InputEmpty    InputBuffer = "empty"
	InputNonempty InputBuffer = "nonempty"
	InputUnknown  InputBuffer = "unknown"
)

// Usage is how full the model's context window is, in tokens. Zero is unknown.
type Usage struct {
	Used   int `json:"usedTokens"`
	Window int `json:"windowTokens,omitempty"`
}

// Observed is a driver's account of its harness. Unlike presence and activity,
// the agent has no say in it.
type Observed struct {
	Agent   string       `json:"agent"`
	Harness string       `json:"harness"`
	State   HarnessState `json:"state"`
	// Ask and InputBuffer default to none and unknown.
	Ask         Ask         `json:"ask"`
	InputBuffer InputBuffer `json:"inputBuffer"`
	Reason      string      `json:"reason,omitempty"`
	Exit        string      `json:"exit,omitempty"`
	PTYSession  string      `json:"ptySession,omitempty"`
	Usage       Usage       `json:"context,omitzero"`
	// Unanswered lasts from a rate limit or an outage until the provider answers.
	// Until is the reset time, if the harness has given one.
	Unanswered bool   `json:"unanswered,omitempty"`
	Until      Millis `json:"untilMs,omitempty"`
	// Incarnation differs for each launch of the driver.
	Incarnation string `json:"incarnation"`

	// SetObserved fills in the rest.
	Schema string `json:"schema"`
	// BlockedOn is "human" while there is an Ask, else "none".
	BlockedOn string `json:"blockedOn"`
	Seq       int    `json:"seq"`
	// Since is when State or Ask last changed, and Transitions how often.
	Since       Millis `json:"sinceMs"`
	WrittenAt   Millis `json:"writtenAtMs"`
	Transitions int    `json:"transitions"`
}

// ObservedPath is the record's file. It lies with the mail, where folder sync
// carries it and a catalog apply leaves it alone.
func (b Box) ObservedPath() string { return b.path("harness-state") }

// Observed returns the driver's record, if there is one.
func (b Box) Observed() (Observed, bool) {
	o, err := readRecord[Observed](b, b.ObservedPath())
	if err == nil && o.State != HarnessEnded && !b.fresh(o.WrittenAt) {
		o.State = HarnessUnknown
	}
	return o, err == nil
}

// SetObserved records a change, or renews the record if nothing has changed.
func (b Box) SetObserved(o Observed) error {
	return b.UpdateObserved(func(record *Observed) { *record = o })
}

// UpdateObserved is SetObserved for a writer that knows only part of the record.
func (b Box) UpdateObserved(change func(*Observed)) error {
	err := b.locked(func() error {
		last, _ := readRecord[Observed](b, b.ObservedPath())
		o := last
		change(&o)
		if o.State == "" {
			return nil // There is nothing to renew.
		}
		return b.put(fsys.Replace, b.ObservedPath(), encodeRecord(o.after(last, b.now())), liveStyle)
	})
	if err != nil {
		return fmt.Errorf("cannot record the harness's state: %w", err)
	}
	return nil
}

func (o Observed) after(last Observed, now Millis) Observed {
	o.Schema, o.BlockedOn = "st2.harness-state.v1", "human"
	if o.Ask == "" || o.Ask == AskNone {
		o.Ask, o.BlockedOn = AskNone, "none"
	}
	if o.InputBuffer == "" {
		o.InputBuffer = InputUnknown
	}
	o.Seq, o.WrittenAt, o.Since, o.Transitions = last.Seq+1, now, last.Since, last.Transitions
	if o.State != last.State || o.Ask != last.Ask || o.Incarnation != last.Incarnation {
		o.Since, o.Transitions = now, last.Transitions+1
	}
	return o
}
