package ptyd

import (
	"encoding/json"
	"fmt"
	"slices"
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
	return v
}

func (h *holder) sight() draft.Sight {
	h.memory.work(h.now, frameWork)
	return draft.Sight{View: h.view(), Screen: h.screen.Text(screen.TextOptions{})}
}

func (h *holder) holdsKeys() bool { return h.delivery != nil && !h.delivery.Released }

func (h *holder) verdict(v draft.View) wire.Verdict {
	if h.delivery != nil && h.delivery.Released {
		return wire.Verdict{Draft: wire.DraftUnknown, Reason: "the program has not yet accepted the previous line"}
	}
	return h.guard.Verdict(v)
}

func (h *holder) typeKeys(keys []byte) {
	v := h.view()
	v.Unread = true // These very keys.
	h.guard.Input(h.now, keys, v)
	h.term.write(keys)
	if h.guard.Watching() {
		h.delivery = nil // No second Return may follow a person's key.
	}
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
		h.stepDelivery(h.delivery.Step(h.now, h.sight()))
	}
	h.wakeWaiters()
}

func (h *holder) inputDeadline() time.Time {
	switch {
	case h.exited():
		return time.Time{}
	case h.delivery != nil:
		return h.delivery.Deadline
	case !h.guard.Watching() && h.awaited() && h.phase == running:
		// Only a password prompt is in the way, and its end need print nothing.
		return h.now.Add(draft.Recheck)
	}
	return h.guard.Deadline()
}

func (h *holder) awaited() bool {
	return slices.ContainsFunc(h.peers, func(p *peer) bool { return p.awaitsClean })
}

func (h *holder) wakeWaiters() {
	if !h.awaited() || h.guard.Watching() && !h.exited() {
		return
	}
	verdict := h.verdict(h.view())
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
	line, sight := draft.Typable(request.Text), h.sight()
	verdict := h.verdict(sight.View)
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
	case verdict.Draft != wire.DraftClean:
		verdict.Outcome = wire.Held
	default:
		h.sent.Add(request.ID)
		p.delivering = true
		h.delivery, line = draft.Deliver(h.now, line, request.Paste || h.screen.Modes().BracketedPaste, sight)
		h.stepDelivery(line)
		return
	}
	p.send(h.now, wire.JSON(wire.GuardedSend, verdict))
}

func (h *holder) stepDelivery(keys string) {
	h.term.write([]byte(keys))
	h.term.flush()
	for _, p := range h.peers {
		if p.delivering && h.delivery.Submitted {
			p.delivering = false
			p.send(h.now, wire.JSON(wire.GuardedSend, wire.Verdict{Outcome: wire.Sent, Draft: wire.DraftClean}))
		}
	}
	if h.delivery.Done {
		h.delivery = nil
	}
}
