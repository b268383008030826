package actors

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// agent turns a desired state into orders for its tasks, makes companions
// follow the main task, and answers for its children's faults and panics.
type agent struct {
	plan    *Plan
	id      spec.AgentID
	catalog *catalogView
	spec    *spec.Agent
	// verdicts holds the latest verdict of each task, in the order of spec.Tasks.
	verdicts []messages.Verdict
	// followers wait for the main task's verdict in this pass.
	followers []messages.Order
	// settling means that the inbox is to be settled once every task is down.
	settling bool
	unable   string
}

func (a *agent) Step(_ messages.Instant, m messages.Message) effects {
	switch m := m.(type) {
	case messages.Reconcile:
		return a.reconcile(m)
	case messages.Unanswered:
		return a.supervise(m)
	case messages.Panicked:
		return a.plan.reportPanic(a.id, m)
	case messages.Sighting:
		return a.sighted(m)
	case messages.Outcome:
		if m.Agent == a.spec {
			return a.hear(m)
		}
	}
	return nil
}

func (a *agent) reconcile(m messages.Reconcile) effects {
	if a.spec != m.Agent {
		a.spec, a.verdicts = m.Agent, make([]messages.Verdict, len(m.Agent.Tasks))
	}
	a.followers = nil
	a.settling = m.Agent.Desired.State == spec.Retired && !m.Halt && !m.Strays
	hasMain := slices.ContainsFunc(m.Orders, func(o messages.Order) bool { return o.Task.Name == spec.MainTask })
	var out effects
	for _, order := range m.Orders {
		a.verdicts[a.index(order.Task)] = ""
		order.Want, order.Because = want(m, order.Task)
		if order.Want == messages.Run && order.Task.Derived && hasMain {
			a.followers = append(a.followers, order)
			continue
		}
		if order.Want == messages.Run && order.Task.Derived && order.Replace.Task == "" && len(a.plan.Replace) == 0 {
			order.Want, order.Because = messages.AsIs, "a companion starts only with its agent"
		}
		out = append(out, tell(messages.TaskActor(order.ID), order))
	}
	return append(out, a.settle()...)
}

func want(m messages.Reconcile, task *spec.Task) (messages.Want, string) {
	desired := m.Agent.Desired
	because := fmt.Sprintf("its agent is %s", desired.State)
	switch {
	case m.Halt:
		return messages.Stop, "the fleet is being taken down"
	case desired.State == spec.Running && m.Hold != "":
		return messages.AsIs, m.Hold
	case desired.State == spec.Running && !task.HasLaunch() && task.Lifecycle != spec.AdoptOnly:
		return messages.AsIs, "it declares no command"
	case desired.State == spec.Running:
		return messages.Run, ""
	case task.Keep && (desired.State == spec.Suspended || desired.Legacy):
		return messages.Stop, because
	}
	return messages.Collect, because
}

// index finds a task of this agent; they are sorted by name.
func (a *agent) index(task *spec.Task) int {
	i, _ := slices.BinarySearchFunc(a.spec.Tasks, task.Name, func(t spec.Task, name string) int { return cmp.Compare(t.Name, name) })
	for &a.spec.Tasks[i] != task {
		i++ // A pty and an exec may share a name.
	}
	return i
}

func (a *agent) hear(o messages.Outcome) effects {
	a.verdicts[a.index(o.Task)] = o.Verdict
	var out effects
	if o.Task.Name == spec.MainTask && !o.Late && o.Verdict != messages.Queued {
		for _, order := range a.followers {
			order.Want, order.Because = follow(o.Verdict)
			order.Afresh = o.Verdict == messages.Started || o.Verdict == messages.Restarted
			out = append(out, tell(messages.TaskActor(order.ID), order))
		}
		a.followers = nil
	}
	// It is said again while it holds, in case the inbox has lost its state.
	if unable := a.whyUnable(); unable != "" || a.unable != "" {
		a.unable = unable
		out = append(out, tell(messages.InboxActor(a.spec.ID), messages.Fitness{Unable: unable}))
	}
	if o.Late && a.plan.resident() {
		return out // The retirement may have been undone meanwhile. The pass that follows will know.
	}
	return append(out, a.settle()...)
}

// follow says what a companion does, given its main task's verdict.
func follow(main messages.Verdict) (messages.Want, string) {
	switch main {
	case messages.Adopted, messages.Started, messages.Restarted:
		return messages.Run, ""
	case messages.Asleep:
		return messages.Sleep, "its agent is asleep"
	case messages.Held, messages.Kept, messages.Parked, messages.LaunchFailed, messages.Refused, messages.NoPlace:
		return messages.Stop, fmt.Sprintf("its agent's task is not running (%s)", main)
	}
	return messages.AsIs, fmt.Sprintf("it waits for its agent's task (%s)", main)
}

// whyUnable says why nobody would read this agent's mail: its main task is
// not running, or it has none and no task at all is. Unknown means wait.
func (a *agent) whyUnable() string {
	verdicts := a.verdicts
	if main := a.spec.Task(spec.MainTask); main != nil {
		i := a.index(main)
		verdicts = verdicts[i : i+1]
	}
	if a.spec.Desired.State != spec.Running {
		return "it is " + string(a.spec.Desired.State)
	}
	for _, v := range verdicts {
		switch v {
		case messages.Waiting, messages.LaunchFailed, messages.Refused, messages.Parked, messages.Held, messages.Kept:
		default:
			return ""
		}
	}
	return "it is not running"
}

// settle archives a retired agent's inbox, but only when every task is proved down.
func (a *agent) settle() effects {
	up := func(v messages.Verdict) bool {
		return v != messages.Down && v != messages.Stopped && v != messages.Collected
	}
	if !a.settling || slices.ContainsFunc(a.verdicts, up) {
		return nil
	}
	a.settling = false
	return effects{tell(messages.InboxActor(a.spec.ID), messages.Settle{Agent: a.spec})}
}
