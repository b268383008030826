package hosts

import (
	"context"
	"time"

	"github.com/st2/st2/actors/courier"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/fact"
)

// session is one launch of an agent with its courier. Like a terminal's holder,
// it answers a repeat without typing, and remembers nothing of earlier launches.
type session struct {
	*world
	host    *host
	program fact.Program
	courier *courier.Courier
	post    delivery.Post
	typed   map[bus.Name]bool
}

func (w *world) startCourier(h *host, p fact.Program) {
	s := &session{world: w, host: h, program: p, courier: courier.New(courier.Policy{}), typed: map[bus.Name]bool{}}
	s.post = delivery.Post{Transport: s, Alarm: s, Locate: h.directory().FollowID(p.Agent).Box}
	s.look()
}

func (s *session) look() {
	if s.ledger.running[s.program.Agent] == (launch{s.host, s.program.PID}) {
		s.step(messages.CourierWoken{})
		s.step(messages.InboxPoked{})
		s.line.After(3*time.Second, s.look)
	}
}

func (s *session) step(m messages.Message) {
	for _, effect := range s.courier.Step(messages.Instant(s.line.Now()), m) {
		if _, timer := effect.(messages.WakeCourier); timer {
			continue
		}
		if outcome := s.post.Perform(context.Background(), effect); outcome != nil {
			defer s.step(outcome)
		}
	}
}

func (s *session) Name() string { return "fake" }

func (s *session) Find(context.Context, delivery.Notice) (string, error) { return "", nil }

func (s *session) Send(_ context.Context, n delivery.Notice) (string, error) {
	if n.Kind == messages.MailNotice && !s.typed[n.Name] {
		s.typed[n.Name] = true
		s.ledger.tell(s.host, n.Name)
	}
	return "typed", nil
}

func (s *session) Raise(messages.ReportOverdue) error { return nil }

func (s *session) Clear() error { return nil }
