package mail

import (
	"context"
	"errors"
	"time"

	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/disk"
)

// session is the agent's program and the transport to it.
//
// A guarded session is a terminal: a send succeeds once the program has read the
// notice, and a repeat types nothing. Any other is a harness: it queues a notice
// during a turn, may drop it, takes a repeat again, and gives receipts that
// can be late or lost. Its queue ends with the courier's connection.
type session struct {
	w        *world
	guarded  bool
	terminal *terminal
	taken    map[bus.Name]bool
	queued   []delivery.Notice
	// inTurn is the mail that the turn has taken. A failure ends the receipts that are still to come for it.
	inTurn   []bus.Name
	failures map[bus.Name]int

	working, limited, draft bool
	draftSince              time.Duration

	// The tests break the session in these ways, to see the checkers notice.
	forgetful, boastful, secretive, spendsMail bool
}

func (s *session) Name() string { return "fake" }

func (s *session) Find(_ context.Context, n delivery.Notice) (string, error) {
	if s.w.fault(s.w.rates.failedSend) {
		return "", errors.New("the session does not answer")
	}
	if !s.guarded && !s.forgetful && s.taken[n.Name] {
		return "transcript", nil
	}
	return "", nil
}

func (s *session) Send(_ context.Context, n delivery.Notice) (string, error) {
	w := s.w
	if w.courier.disk.Dead() { // It died on the way here.
		return "", disk.ErrKilled
	}
	w.ledger.offered(n)
	w.budget.check(n)
	// A harness's guard covers only a draft that the courier could not know of.
	if s.draft && (s.guarded || s.draftSince >= w.ledger.decidedAt) {
		return "", delivery.Held(messages.HoldDraft)
	}
	if w.fault(w.rates.failedSend) {
		return "", errors.New("the send was cut off before it arrived")
	}
	if s.draft {
		w.fail("draft touched by %s", n.Name)
	}
	proof, err := s.accept(n)
	if w.fault(w.rates.failedSend) {
		return "", errors.New("the send was cut off after it arrived")
	}
	return proof, err
}

func (s *session) accept(n delivery.Notice) (proof string, err error) {
	switch {
	case s.guarded:
		return s.terminal.send(n)
	case s.w.fault(s.w.rates.droppedNotice):
		if s.boastful {
			return "sent", nil
		}
	case s.working:
		s.queued = append(s.queued, n)
	default:
		s.take(n)
		s.w.after(0, s.startTurn)
	}
	return "", nil
}

func (s *session) take(n delivery.Notice) {
	w := s.w
	w.log("the session takes %s %s", n.Kind, n.Name)
	w.ledger.took(n)
	s.taken[n.Name] = true
	if !s.guarded && n.Kind == messages.MailNotice {
		s.inTurn = append(s.inTurn, n.Name)
	}
	if s.guarded || w.fault(w.rates.lostReceipt) {
		return
	}
	delay := w.upTo(time.Second)
	if w.fault(w.rates.lateReceipt) {
		delay = w.upTo(2 * time.Minute)
	}
	failures := s.failures[n.Name]
	w.after(delay, func() {
		if s.failures[n.Name] == failures {
			w.tell(messages.NoticeReceived{Name: messages.MailName(n.Name), Proof: "event"})
		}
	})
}

// failTurn gives the turn's mail back, as a driver does while it lives.
func (s *session) failTurn() {
	for _, name := range s.inTurn {
		driver := s.w.courier
		if driver == nil {
			return
		}
		s.w.log("the turn that took %s fails", name)
		s.failures[name]++
		delete(s.taken, name)
		if !s.spendsMail {
			s.w.tell(messages.NoticeReturned{Name: messages.MailName(name)})
		}
		if s.w.courier == driver {
			s.w.ledger.returned(name)
		}
	}
}

func (s *session) startTurn() {
	if s.guarded || s.working {
		return
	}
	s.working = true
	s.w.tell(messages.SessionWorking{})
	s.w.after(s.w.upTo(40*time.Second), func() {
		s.w.budget.spend("agent")
		queued := s.queued
		s.queued, s.working = nil, false
		if !s.w.fault(s.w.rates.droppedNotice) { // Else a person pressed Esc.
			for _, n := range queued {
				s.take(n)
			}
		}
		if s.w.fault(s.w.rates.failedTurn) {
			s.failTurn()
		}
		s.inTurn = nil
		s.w.tell(messages.SessionIdle{})
	})
}

func (s *session) toggleDraft() {
	s.draft, s.draftSince = !s.draft && s.w.fault(0.6), s.w.now
	s.w.log("draft: %t", s.draft)
	if !s.draft || !s.guarded && !s.secretive {
		s.report(messages.HoldDraft, s.draft)
	}
}

func (s *session) toggleLimit() {
	s.limited = !s.guarded && !s.limited && s.w.fault(0.5)
	s.report(messages.HoldRateLimited, s.limited)
}

func (s *session) report(reason messages.HoldReason, holds bool) {
	if holds {
		s.w.tell(messages.HoldRaised{Reason: reason})
	} else {
		s.w.tell(messages.HoldLifted{Reason: reason})
	}
}

// introduce tells a new courier how things stand.
func (s *session) introduce() {
	if s.working {
		s.w.tell(messages.SessionWorking{})
	}
	s.report(messages.HoldDraft, s.draft && !s.guarded)
	s.report(messages.HoldRateLimited, s.limited)
}
