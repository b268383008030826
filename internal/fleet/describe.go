package fleet

import (
	"cmp"
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// firstReportBy is when a driver has reported, or raised a fault. A program that
// has done neither was started by hand or from an earlier declaration, and has none.
const firstReportBy = 5 * time.Minute

// describe gathers the facts about an agent and its tasks, and gives each its state.
func (r *reading) describe(a *Agent) {
	a.readBus(r.bus, r.query.Mail)
	a.heedHost(r.Hosts, r.Scope.Host)
	main := a.Main()
	for _, t := range a.Tasks {
		t.Status = StateOf(r.facts(a, t, t == main))
		t.Status.Cause = r.Names.Text(t.Status.Cause)
	}
	for _, t := range a.Tasks {
		if down := t.Seen.Life > messages.Alive; down && t.Target.Task.Derived && t.Parked == nil && main != nil && main.Seen.Life > messages.Alive {
			t.Status = Status{State: main.Status.State} // A companion is launched only with its agent.
		}
	}
	var status Status
	switch {
	case main != nil:
		status, a.Stuck = main.Status, main.Stuck
	case len(a.Tasks) > 0:
		status = slices.MinFunc(a.Tasks, func(x, y *Task) int {
			return cmp.Compare(slices.Index(States, x.Status.State), slices.Index(States, y.Status.State))
		}).Status
	case a.Remote:
		status = StateOf(a.remoteFacts(r.bus))
	case r.Catalog.SettingsErr != nil:
		status = StateOf(Facts{Desired: a.Spec.Desired, Seen: messages.Observation{Reason: r.Catalog.SettingsErr.Error()}})
	case a.LoadError != "" && len(r.Undeclared) > 0: // Its ID may be lost, and one of those its task.
		status = StateOf(Facts{Desired: a.Spec.Desired, Seen: messages.Observation{Reason: a.LoadError}})
	default:
		status = StateOf(Facts{
			Desired: a.Spec.Desired, Seen: messages.Observation{Life: messages.Absent}, Unlaunchable: cmp.Or(a.LoadError, "it declares no task"),
		})
	}
	a.State, a.Cause = status.State, status.Cause
	for _, t := range a.Tasks {
		t.AgentState = a.State
	}
}

func (r *reading) facts(a *Agent, t *Task, main bool) Facts {
	task := t.Target.Task
	f := Facts{
		Desired: a.Spec.Desired, Unlaunchable: a.LoadError, Keep: task.Keep, AdoptOnly: task.Lifecycle == spec.AdoptOnly,
		Seen: t.Seen, Frozen: t.Frozen, Supervised: r.Supervisor.Running, Mute: r.Supervisor.Err != nil, Parked: t.Parked != nil,
		Verdict: t.Standing.Verdict, Reason: t.Standing.Reason, Held: t.Held, Asleep: t.asleep(), Sleeps: t.Target.Sleeps(),
	}
	if main {
		f.OverBudget = r.overBudget(a.spent)
	}
	if !task.HasLaunch() {
		f.Unlaunchable = cmp.Or(a.LoadError, "it declares no command")
	}
	if !main || t.Seen.Life != messages.Alive || a.DesiredState != spec.Running {
		return f
	}
	if a.report.State != "" && !a.report.WrittenAt.Time().Before(t.Started) { // Else it is an earlier launch's.
		f.Harness = a.report
	}
	f.Driven = (task.Harness != nil || a.Spec.Deliver != "") && (f.Harness.State != "" || r.Taken.Sub(t.Started) < firstReportBy)
	f.Overdue = slices.ContainsFunc(a.lasting, func(e messages.Episode) bool { return e.Kind == messages.NotReadyKind && !e.LastAt.Before(t.Started) })
	t.Stuck = r.judgeStuck(a, t)
	f.Stuck = t.Stuck
	return f
}

func (r *reading) judgeStuck(a *Agent, t *Task) *messages.Stuck {
	if t.Started.IsZero() || t.Frozen {
		return nil
	}
	signs, after := effects.SignsOf(a.Spec, a.report, a.Status, t.Started, r.Taken), r.Catalog.Settings.StuckAfter
	found, known := signs.Stuck(after)
	if !known && signs.Busy() {
		signs.Pulse = daemon.TakePulse(r.Scope.Catalog, r.PTYRoot, t.Seen.Generation)
		found, _ = signs.Stuck(after)
	}
	return found
}

// remoteFacts believes what another host's agent last said, while that host gives signs of life.
func (a *Agent) remoteFacts(b bus.Bus) Facts {
	f := Facts{Desired: a.Spec.Desired, Remote: true}
	if a.Spec.Sleeper() != nil {
		_, f.Asleep, _ = b.Agent(a.Spec.Source.Dir).Sleep()
	}
	switch reporting := a.report.State != "" && a.report.State != bus.HarnessEnded && a.report.State != bus.HarnessUnknown; {
	case a.Host == nil:
		f.Seen.Reason = "it is on another host"
	case a.Host.Silent:
		f.Seen.Reason = "its host is silent"
	case f.Asleep:
		f.Seen.Life = messages.Absent
	case reporting:
		f.Seen.Life, f.Harness = messages.Alive, a.report
	case a.Status != bus.Offline && a.Status != bus.Unknown:
		f.Seen.Life = messages.Alive
	default:
		f.Seen.Reason = "it is on another host, and gives no sign"
	}
	return f
}
