package actors

import "github.com/st2/st2/messages"

// syncUpkeep keeps what a synced catalog needs in step with the snapshot.
type syncUpkeep struct{ busy, owed bool }

func (s *syncUpkeep) Step(_ messages.Instant, m messages.Message) (out effects) {
	switch m := m.(type) {
	case messages.PassEnded:
		s.owed = s.owed || m.Synced && (m.Full || m.Changed)
	case messages.Diagnostics:
		s.busy, out = false, show(m)
	}
	if s.owed && !s.busy {
		s.busy, s.owed, out = true, false, append(out, messages.FollowSync{})
	}
	return out
}
