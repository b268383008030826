package replace

import (
	"errors"
	"testing"
	"time"

	"github.com/st2/st2/internal/daemon/stuck"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/ptyd/wire"
)

func TestOnlyProvedIdlenessEndsTheWait(t *testing.T) {
	now := time.Unix(1e9, 0)
	for name, c := range map[string]struct {
		change func(*signs)
		idle   bool
	}{
		"a quiet terminal":           {func(*signs) {}, true},
		"an idle harness that ticks": {func(s *signs) { s.harness.State, s.pulse.LastOutput = bus.HarnessIdle, now }, true},
		"a turn":                     {func(s *signs) { s.harness.State = bus.HarnessActive }, false},
		"a driver yet to report":     {func(s *signs) { s.driven = true }, false},
		"a draft in an idle harness": {func(s *signs) { s.harness.State, s.pulse.Draft = bus.HarnessIdle, wire.DraftPresent }, false},
		"a possible draft":           {func(s *signs) { s.pulse.Draft = wire.DraftUnknown }, false},
		"a holder with no guard":     {func(s *signs) { s.pulse.Draft = "" }, false},
		"a holder that is silent":    {func(s *signs) { s.pulseErr = errors.New("timed out") }, false},
		"a stale presence":           {func(s *signs) { s.presence = bus.Unknown }, false},
		"recent output":              {func(s *signs) { s.pulse.LastOutput = now }, false},
	} {
		s := signs{presence: bus.Available, terminal: true, pulse: stuck.Pulse{Draft: wire.DraftClean}}
		c.change(&s)
		if why := s.whyNotIdle(now); (why == "") != c.idle {
			t.Errorf("%s: got %q", name, why)
		}
	}
}
