package mail

import (
	"strings"
	"time"

	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/ptyd/draft"
)

// terminal is a guarded session's holder, which runs the real draft.Delivery,
// over a fake input queue and a program that may read late or flush its input.
type terminal struct {
	s         *session
	canonical bool
	// queue is what the program has yet to read, and line what it has read since a Return.
	queue, line string
	flushed     bool
	// notices holds each that was ever typed, by its text.
	notices  map[string]delivery.Notice
	sent     draft.Memory
	delivery *draft.Delivery

	// The tests break the terminal in these ways, to see the checkers notice.
	hidesFlushes, hidesQueue bool
}

const holdUnread messages.HoldReason = "unread"

func (t *terminal) send(n delivery.Notice) (proof string, err error) {
	if t.delivery == nil && !t.sent.Has(string(n.Name)) {
		t.notices[string(n.Name)], t.flushed = n, false
		t.delivery = draft.Deliver(t.now(), t, string(n.Name), false, t.sight())
		t.step(string(n.Name))
	}
	if t.sent.Has(string(n.Name)) {
		return "read", nil
	}
	return "", delivery.Held(holdUnread)
}

func (t *terminal) now() time.Time { return time.Unix(1, 0).Add(t.s.w.now) }

func (t *terminal) sight() draft.Sight {
	return draft.Sight{
		View:    draft.View{Canonical: t.canonical, Echo: t.canonical, Unread: t.queue != "" && !t.hidesQueue},
		Flushed: t.flushed && !t.hidesFlushes,
	}
}

func (t *terminal) step(id string) {
	d, w := t.delivery, t.s.w
	if d.Step(t.now(), t.sight()); !d.Done {
		w.after(d.Deadline.Sub(t.now()), func() { t.step(id) })
		return
	}
	if t.delivery = nil; d.Fate == draft.Read {
		t.sent.Add(id)
	}
	w.after(0, func() { w.tell(messages.HoldLifted{Reason: messages.HoldDraft}) })
}

// Type implements draft.Terminal.
func (t *terminal) Type(keys string) {
	w := t.s.w
	if t.queue != "" {
		w.fail("two notices in flight: %q is behind %q", keys, t.queue)
	}
	if t.queue += keys; !w.fault(w.rates.lateRead) {
		t.read()
		return
	}
	// Having read a line's text, a program still has it, whatever becomes of the queue.
	if t.line == "" && w.fault(w.rates.flush) {
		w.after(w.upTo(5*time.Second), func() {
			w.log("the program flushes %q", t.queue)
			t.queue, t.flushed = "", true
		})
		return
	}
	w.after(w.upTo(30*time.Second), t.read)
}

// TakeBack implements draft.Terminal.
func (t *terminal) TakeBack(text string) bool {
	whole := strings.HasPrefix(t.queue, text)
	if whole {
		t.queue = ""
	}
	return whole
}

func (t *terminal) read() {
	t.line, t.queue = t.line+t.queue, ""
	if text, entered := strings.CutSuffix(t.line, "\r"); entered {
		t.line = ""
		if n, whole := t.notices[text]; whole {
			t.s.take(n)
		} else {
			t.s.w.fail("the program read %q, which is no notice", text)
		}
	}
}
