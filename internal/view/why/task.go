package why

import (
	"fmt"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/messages"
)

func (a *account) task(t *fleet.Task) {
	switch state := t.Runtime.State; {
	case state == fleet.Alive:
		a.running(t)
	case state == fleet.Indeterminate:
		a.say("%s may or may not be running: %s.", t.Name, *t.Runtime.Error)
	case state == fleet.Absent, t.Status.State == fleet.Asleep:
		a.say("%s is not running.", t.Name)
	case t.Seen.StopAsked:
		a.say("%s is not running: it was stopped on request.", t.Name)
	case state == fleet.Vanished:
		a.say("%s is not running: its terminal's holder died.", t.Name)
	default:
		if t.Seen.Exit.Known {
			a.say("%s is not running: it %s.", t.Name, t.Seen.Exit)
		} else {
			a.say("%s is not running: it has ended.", t.Name)
		}
		a.suggest("read its last output", "logs", t.Name)
	}
	if standing := t.Standing; standing.Verdict != "" {
		a.verdict(t, standing)
		if a.fleet.Supervisor.Answered && t.DesiredState == fleet.Alive && t.Lifecycle != spec.AdoptOnly {
			a.budget(standing)
		}
	}
	for _, e := range a.fleet.Past(t) {
		a.say("    %s ago: %s", a.age(e.Time.Time), e.Summary)
	}
}

func (a *account) running(t *fleet.Task) {
	id := t.Name
	a.say("%s has been running for %s, as PID %d.", id, a.age(t.Started), *t.Runtime.PID)
	if t.Frozen {
		a.recommend("continue its terminal's holder", []string{"kill", "-CONT", fmt.Sprint(*t.Runtime.PID)})
	}
	if t.Status.State == fleet.Stuck {
		a.say("  It is stuck: %s for %s. st2 stops nothing for that.", t.Stuck, a.age(t.Stuck.Since))
		a.suggest("restart it", "replace", "--task", id)
	}
	a.wakeful(t)
	switch t.Launch.State {
	case fleet.Drifted:
		a.say("  Its declaration has changed since its launch (%s), which restarts nothing.", strings.Join(t.Launch.Fields, ", "))
		a.suggest("apply the change", "replace", "--when-idle", "--task", id)
	case fleet.UnknownDrift:
		if t.LoadError == "" {
			a.say("  Whether it runs what is declared is unknown, as for any launch that st2 did not make.")
		}
	}
}

func (a *account) verdict(t *fleet.Task, s fleet.Standing) {
	id := t.Name
	switch s.Verdict {
	case messages.Adopted, messages.Started, messages.Restarted:
		if !a.fleet.Supervisor.Answered && s.Verdict != messages.Adopted {
			a.say("  Nothing stands in the way of a launch.")
			a.suggest("launch it and keep it running", "up")
		}
	case messages.Stopping, messages.Stopped, messages.Collected:
		if a.fleet.Supervisor.Answered {
			a.say("  It is wanted stopped, because %s.", s.Reason)
		} else {
			a.say("  The next pass will clear it away, because %s.", s.Reason)
			a.suggest("make that pass", "up", "--once")
		}
	case messages.Refused:
		a.say("  It is not launched: %s.", s.Reason)
		a.suggest("see the fix", "doctor", "--quiet")
	case messages.Unknown:
		a.say("  st2 neither launches nor signals it until that is clear.")
	default:
		a.say("  %s.", sentence(s.Reason))
	}
	switch s.Verdict {
	case messages.Parked:
		a.suggest("try again", "unpark", id)
	case messages.LaunchFailed:
		a.say("  It is declared in %s, and is tried again as soon as that changes, or else by the next audit.", a.agent.Spec.Source.Path)
	}
}

func (a *account) budget(s fleet.Standing) {
	policy := a.agent.Spec.Restart
	if policy.Mode == spec.Fail {
		a.say("  It has %d of %d launches left; staying up for %s restores them, and without any it is parked.",
			s.LaunchesLeft, max(policy.Attempts, 1), spec.FormatDuration(policy.Interval))
		return
	}
	a.say("  It has %d of the %d launches left that any %s allows.", s.LaunchesLeft, max(policy.Attempts, 1), spec.FormatDuration(policy.Interval))
}
