package ptyd

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/st2/st2/ptyd/draft"
	"github.com/st2/st2/ptyd/screen"
	"github.com/st2/st2/ptyd/wire"
)

const maxGuardedID = 512

func (h *holder) view() draft.View {
	v := draft.View{Unread: h.term.unread(), Foreground: h.term.foreground()}
	v.Row, _ = h.screen.Cursor()
	v.Left, v.Right = h.screen.CursorSplit()
	v.Above, v.Below = h.screen.RowText(v.Row-1), h.screen.RowText(v.Row+1)
	v.Canonical, v.Echo = h.term.lineMode()
	modes := h.screen.Modes()
	v.FullScreen, v.CursorHidden, v.BracketedPaste = modes.AltScreen, modes.CursorHidden, modes.BracketedPaste
	return v
}

// sight has the screen as it is after the look at the program, which may have
// asked a question just before it began to read.
func (h *holder) sight() (s draft.Sight) {
	h.memory.work(h.now, frameWork)
	if h.delivery == nil || h.delivery.Fate == draft.Pending {
		s.Reading, s.Programs = h.term.readers()
	}
	if !slices.ContainsFunc(h.peers, (*peer).holdsOutput) && !h.exited() {
		h.readOutput()
	}
	s.View, s.Screen = h.view(), h.screen.Text(screen.TextOptions{})
	s.Flushed, s.KeysWait = h.term.wasFlushed(), h.keysWaiting()
	return s
}

// guardedLine is the guarded send under way.
type guardedLine struct {
	*draft.Delivery
	id string
}

func (h *holder) holdsKeys() bool { return h.delivery != nil && !h.delivery.Released }

// holdsSends keeps a second line waiting for the fate of the first, while that is near.
func (h *holder) holdsSends() bool { return h.holdsKeys() && !h.delivery.Overdue }

var unreadLine = wire.Verdict{Draft: wire.DraftUnknown, Reason: "the program has not read the last line"}

func (h *holder) verdict(look func() draft.Sight) wire.Verdict {
	switch {
	case h.exited():
		return wire.Verdict{Draft: wire.DraftUnknown, Reason: "the session has ended"}
	case h.delivery == nil:
		return h.guard.Verdict(h.view(), look)
	case h.delivery.Fate == draft.Pending:
		return unreadLine
	}
	return wire.Verdict{Draft: wire.DraftUnknown, Reason: "the program has not yet accepted the previous line"}
}

func (h *holder) typeKeys(keys []byte) {
	v := h.view()
	v.Unread = true // These very keys.
	h.guard.Input(h.now, keys, v)
	h.term.write(keys)
	if h.guard.Watching() {
		h.endDelivery()
	}
}

func (h *holder) clearDraft() wire.Verdict {
	if !h.holdsKeys() {
		h.endDelivery()
	}
	h.guard.Clear(h.view())
	return h.verdict(h.sight)
}

// watchInput lets the guard and a delivery see the screen. It costs nothing
// while the terminal is clean.
func (h *holder) watchInput() {
	if h.exited() {
		return
	}
	if h.guard.Watching() {
		h.guard.Observe(h.now, h.view())
	}
	if h.delivery != nil {
		h.delivery.Step(h.now, h.sight())
		h.reportDelivery()
	}
	switch soon := h.lastOutput.Add(draft.Recheck); {
	case h.guard.Watching() || h.delivery != nil:
		h.lookSince, h.lookAt = h.now, time.Time{}
	case !h.now.Before(h.lookAt):
		h.wakeWaiters()
	case h.lastOutput.Equal(h.now) && soon.Before(h.lookAt):
		h.lookAt = soon
	}
}

func (h *holder) inputDeadline() time.Time {
	switch {
	case h.exited():
		return time.Time{}
	case h.holdsKeys() && h.keysWaiting():
		return draft.NextLook(h.now, h.now)
	case h.delivery != nil:
		return h.delivery.Deadline
	case !h.guard.Watching() && h.awaited() && h.phase == running:
		return h.lookAt // A program prints nothing when it begins to read.
	}
	return h.guard.Deadline()
}

func (h *holder) awaited() bool {
	return slices.ContainsFunc(h.peers, func(p *peer) bool { return p.awaitsClean })
}

func (h *holder) awaitClean(p *peer) {
	p.awaitsClean, h.lookSince = true, h.now
	h.wakeWaiters()
}

func (h *holder) wakeWaiters() {
	if !h.awaited() {
		return
	}
	h.lookAt = draft.NextLook(h.now, h.lookSince)
	verdict := h.verdict(h.sight)
	for _, p := range h.peers {
		switch {
		case p.awaitsClean && h.exited():
			p.hangUp()
		case p.awaitsClean && verdict.Draft == wire.DraftClean && h.phase == running:
			p.awaitsClean = false
			p.send(h.now, wire.JSON(wire.AwaitClean, verdict))
		}
	}
}

// guardedSend checks and begins to type with no keystroke in between, and
// mustWait holds all keystrokes until the delivery releases them.
func (h *holder) guardedSend(p *peer, f wire.Frame) {
	var request wire.Guarded
	err := json.Unmarshal(f.Payload, &request)
	line, sight := draft.Typable(request.Text), sync.OnceValue(h.sight)
	verdict := h.verdict(sight)
	switch {
	case err != nil:
		verdict.Outcome, verdict.Reason = wire.Refused, err.Error()
	case len(line) > wire.MaxGuardedText || len(request.ID) > maxGuardedID:
		verdict.Outcome = wire.Refused
		verdict.Reason = fmt.Sprintf("the limits are %d bytes of text and %d of ID", wire.MaxGuardedText, maxGuardedID)
	case h.sent.Has(request.ID):
		verdict.Outcome, verdict.Reason = wire.Repeat, ""
	case h.exited():
		p.hangUp()
		return
	case h.phase != running:
		verdict = wire.Verdict{Outcome: wire.Held, Draft: wire.DraftUnknown, Reason: "the session is stopping"}
	case h.delivery != nil && h.delivery.id == request.ID && request.ID != "":
		verdict.Outcome = wire.Unread
	case verdict.Draft != wire.DraftClean:
		verdict.Outcome = wire.Held
	default:
		p.delivering = true
		h.term.watchFlushes(true)
		h.delivery = &guardedLine{draft.Deliver(h.now, &h.term, line, request.Paste || sight().BracketedPaste, sight()), request.ID}
		return
	}
	p.send(h.now, wire.JSON(wire.GuardedSend, verdict))
}

func (h *holder) endDelivery() {
	if h.delivery != nil {
		h.delivery.End()
		h.reportDelivery()
	}
}

func (h *holder) reportDelivery() {
	d, verdict := h.delivery, unreadLine
	switch {
	case d.Fate == draft.Read:
		h.sent.Add(d.id)
		d.id, verdict = "", wire.Verdict{Outcome: wire.Sent, Draft: wire.DraftClean}
	case d.Fate == draft.Lost:
		verdict.Outcome = wire.Held
	case d.Overdue:
		verdict.Outcome = wire.Unread
	}
	for _, p := range h.peers {
		if p.delivering && verdict.Outcome != "" {
			p.delivering = false
			p.send(h.now, wire.JSON(wire.GuardedSend, verdict))
		}
	}
	if d.Done {
		h.delivery = nil
		h.term.watchFlushes(false)
	}
}

// lineStats is nil unless the kernel gathers lines, and so cuts a long one short.
func (h *holder) lineStats() *wire.LineStats {
	if canonical, _ := h.term.lineMode(); !canonical {
		return nil
	}
	return &wire.LineStats{Used: h.guard.Gathered(), Limit: maxLineBytes}
}
