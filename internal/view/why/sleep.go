package why

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/human"
)

// wakeful says what keeps a running task from sleeping, if its agent asks for that.
func (a *account) wakeful(t *fleet.Task) {
	after := a.agent.Spec.SleepAfter
	if after == 0 || t.Task != spec.MainTask || t.DesiredState != fleet.Alive {
		return
	}
	switch why, idle := a.fleet.Wakeful(t); {
	case why != "":
		a.say("  It stays awake, because %s.", why)
	case !a.fleet.Supervisor.Running:
		a.say("  It stays awake, because no supervisor runs.")
	default:
		a.say("  It has been idle for %s, and falls asleep after %s.", human.Duration(idle), spec.FormatDuration(after))
	}
}
