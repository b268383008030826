package harness

import (
	"context"

	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/messages/bus"
)

// Received reports the harness's receipt for a notice; proof says what it was.
// Should the turn fail, the receipt is taken back.
func (s *Session) Received(name bus.Name, proof string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.returned[name] && s.failure != nil {
		return
	}
	s.courier.Received(name, proof)
	delete(s.returned, name)
	s.taken[name] = true
	if s.failure != nil { // The news of the failure came first.
		s.returnTaken()
	}
}

// returnTaken has the mail of a failed turn announced again.
func (s *Session) returnTaken() {
	for name := range s.taken {
		s.returned[name] = true
		s.courier.Returned(name)
	}
	clear(s.taken)
}

// Returned reports a notice that must be sent anew, though the conversation holds it.
func (s *Session) Returned(name bus.Name) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.returned[name]
}

// transport is a Driver as the courier sees it.
type transport struct {
	Driver
	session *Session
}

func (t *transport) Name() string { return string(t.session.Harness) }

// Find does not count a notice that only a failed turn has seen.
func (t *transport) Find(ctx context.Context, n delivery.Notice) (string, error) {
	proof, err := t.Driver.Find(ctx, n)
	s := t.session
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case proof == "":
	case s.failure != nil || s.returned[n.Name]:
		s.returned[n.Name], proof = true, ""
	case s.turn.State == bus.HarnessActive:
		s.taken[n.Name] = true
	}
	return proof, err
}
