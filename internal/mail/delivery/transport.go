// Package delivery runs the courier actor for one agent, in the process that
// owns its session, so that mail flows with no supervisor. DING and each native
// driver add only a Transport.
package delivery

import (
	"cmp"
	"context"
	"fmt"

	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Transport is one way into an agent's session. Its calls never overlap, and
// they may block until ctx ends. What it learns in between, it tells the
// Courier: Received, Working, Idle, Hold and Lift.
type Transport interface {
	// Name goes into receipts.
	Name() string
	// Send hands over a notice. Success is not a receipt: proof stays empty
	// unless the session has shown, within the call, that it took the notice.
	// A Held error promises that nothing was sent.
	Send(ctx context.Context, n Notice) (proof string, err error)
	// Find returns the proof that the session already has the notice, or
	// nothing. It precedes each resend, and the first send of mail that was
	// there before the courier started. An error postpones that send.
	Find(ctx context.Context, n Notice) (proof string, err error)
}

// Held is the error of a Transport that cannot take a notice yet. It is asked
// again each interval, and at once after a Lift.
type Held messages.HoldReason

func (h Held) Error() string { return "held: " + string(h) }

// Notice is one thing to tell the session.
type Notice struct {
	Kind messages.NoticeKind
	// Name is what the receipt must quote. It has a message name's form for
	// every kind of notice.
	Name bus.Name
	// Attempt counts from 1, so that a repeat can differ from the first send.
	Attempt int
	// Message is the header of a MailNotice's message, and Box has its body.
	Message bus.Message
	Box     bus.Box
}

const (
	maxSubjectRunes = 160
	maxSenderRunes  = 80
)

// Text is the notice as one line with no control character. It never holds
// the body. Each kind but the backlog notice holds "[id:" + Name.ID() + "]".
func (n Notice) Text() string {
	switch n.Kind {
	case messages.BacklogNotice:
		return "[DING] unread st2 messages remain; check your inbox"
	case messages.WakeNotice:
		return fmt.Sprintf("[DING] st2 nudge: [id:%s] check your inbox and carry on with your work", n.Name.ID())
	}
	return fmt.Sprintf("[DING] new st2 message: [id:%s] %.*s (from %.*s); check your inbox", n.Name.ID(),
		maxSubjectRunes, cmp.Or(bus.OneLine(n.Message.Subject), "(no subject)"),
		maxSenderRunes, cmp.Or(bus.OneLine(n.Message.From), "unknown"))
}
