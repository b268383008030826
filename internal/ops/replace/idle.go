package replace

import (
	"fmt"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/stuck"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/ptyd/wire"
)

// quietFor is how long a terminal with no driver must be silent to count as idle.
const quietFor = 2 * time.Second

func (r *run) mustWait(ptyRoot string, t *fleet.Task, tasks map[spec.RuntimeID]*fleet.Task) bool {
	a := t.Target.Agent
	box := bus.Real().Agent(a.Source.Dir)
	var s signs
	s.presence, _ = box.Presence()
	if main := a.Task(spec.MainTask); main != nil && tasks[main.RuntimeID].Runtime.State == fleet.Alive {
		started, _ := time.Parse(time.RFC3339, *tasks[main.RuntimeID].Runtime.CreatedAt)
		if record, ok := box.Observed(); ok && stuck.Describes(record, started) {
			s.harness = record
		}
		s.driven = main.Harness != nil || a.Deliver != ""
	}
	if s.terminal = t.Seen.Generation.Kind == spec.PTY; s.terminal {
		s.pulse, s.pulseErr = stuck.TakePulse(r.Scope.Catalog, ptyRoot, t.Seen.Generation)
	}
	why := s.whyNotIdle(time.Now())
	if why != "" && why != r.waits[t.RuntimeID] {
		r.waits[t.RuntimeID] = why
		r.OnWait(t.RuntimeID, why)
	}
	return why != ""
}

// signs is what tells whether stopping a task now would lose work.
type signs struct {
	presence bus.Presence
	// harness is zero unless a driver has reported on this launch. driven means that one should.
	harness          bus.Observed
	driven, terminal bool
	pulse            stuck.Pulse
	pulseErr         error
}

// whyNotIdle is "" only when idleness is proved: unknown means wait.
func (s signs) whyNotIdle(now time.Time) string {
	reported := s.harness.State != ""
	switch {
	case s.pulseErr != nil:
		return "its terminal cannot be asked about a draft: " + s.pulseErr.Error()
	case s.terminal && s.pulse.Draft == wire.DraftPresent, s.harness.InputBuffer == bus.InputNonempty:
		return "somebody has typed a line there and not sent it"
	case s.terminal && s.pulse.Draft != wire.DraftClean:
		return "its terminal may hold a half-typed line; `st2 pty draft --clear` says that it does not"
	case s.harness.State == bus.HarnessActive:
		return "it is in the middle of a turn"
	case reported:
		return ""
	case s.driven:
		return "its driver has not said what it is doing"
	case s.presence == bus.Busy || s.presence == bus.DND || s.presence == bus.Unknown:
		return fmt.Sprintf("its presence is %s", s.presence)
	case s.terminal && now.Sub(s.pulse.LastOutput) < quietFor:
		return "it is printing"
	}
	return ""
}
