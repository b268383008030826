package harness

import "github.com/st2/st2/messages/bus"

// noteSleep follows the request to stop. If that is for sleep and cuts off no
// turn, the next start has nothing to continue, and gives the model no prompt.
func (s *Session) noteSleep() {
	box, err := s.Box()
	if err != nil || !box.FallingAsleep() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turn.State == bus.HarnessIdle && s.failure == nil {
		s.memory.Asleep = true
		s.memory.store(s.memory.ID, 0)
	}
}
