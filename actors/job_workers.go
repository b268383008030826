package actors

import (
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// workers is what the passes have proved about the agents that can hold a job.
type workers struct {
	host   spec.Host
	ledger *Ledger
	// fleet is that of the last pass to end, and roles its local agents, once they are asked for.
	fleet *spec.Fleet
	roles map[string][]*spec.Agent
	// down holds the tasks that were last seen with no process.
	down map[spec.RuntimeID]messages.Sighting
	// strays holds the agents that may run a task which they no longer declare.
	// With whole, an agent that is neither there nor in fleet has no process.
	strays map[spec.AgentID]bool
	whole  bool
}

func (w *workers) passEnded(m messages.PassEnded) {
	if m.Full {
		clear(w.down)
	}
	if w.fleet != w.ledger.catalog.fleet {
		w.fleet, w.roles, w.whole = w.ledger.catalog.fleet, nil, false
	}
	if m.Strays != nil {
		w.strays, w.whole = m.Strays, m.Whole
	}
	for _, s := range m.Seen {
		if delete(w.down, s.ID); s.Life == messages.Dead || s.Life == messages.Absent {
			w.down[s.ID] = s
		}
	}
}

// worker returns the task that does a local agent's jobs: its main task, or else its first.
func (w *workers) worker(id spec.AgentID) (t messages.Target, found bool) {
	a := declared(w.fleet, id)
	if a == nil || a.Host != w.host {
		return t, false
	}
	task := a.Task(spec.MainTask)
	if i := slices.IndexFunc(a.Tasks, func(t spec.Task) bool { return !t.Derived }); task == nil && i >= 0 {
		task = &a.Tasks[i]
	}
	if task == nil {
		return t, false
	}
	return messages.Target{ID: task.RuntimeID, Agent: a, Task: task}, true
}

// live returns an agent's worker if that runs, and is meant to.
func (w *workers) live(id spec.AgentID) (s messages.Subject, runs bool) {
	t, found := w.worker(id)
	a := w.ledger.accounts[t.ID]
	if !found || a == nil || !a.live.Exists() || t.Agent.Desired.State != spec.Running {
		return s, false
	}
	s = messages.Subject{Sighting: messages.Sighting{Target: t, Life: messages.Alive, Generation: a.live}, Main: a.live}
	return s, slices.Contains([]messages.Verdict{messages.Adopted, messages.Started, messages.Restarted}, a.latest.verdict)
}

// of lists the agents that a job may go to.
func (w *workers) of(who taker) []*spec.Agent {
	if who.agent != "" {
		return w.fleet.WithID(who.agent)
	}
	if w.roles == nil {
		w.roles = map[string][]*spec.Agent{}
		for _, a := range w.fleet.OnHost(w.host) {
			w.roles[a.Role] = append(w.roles[a.Role], a)
		}
	}
	return w.roles[who.role]
}

// release returns the move that takes a job from a holder which is proved
// stopped, and which nothing will start again.
func (w *workers) release(j messages.Job) (e messages.MoveJob, proved bool) {
	e = messages.MoveJob{JobMove: messages.JobMove{Job: j.ID, Step: messages.ReleaseJob, Revision: j.Revision}, Fleet: w.fleet}
	if w.fleet != w.ledger.catalog.fleet || w.strays == nil || w.strays[j.Holder] {
		return e, false
	}
	found := w.fleet.WithID(j.Holder)
	if !slices.ContainsFunc(found, func(a *spec.Agent) bool { return a.Host == w.host }) {
		return e, w.whole
	}
	if len(found) > 1 {
		return e, false
	}
	tasks := found[0].Tasks
	if found[0].Desired.State == spec.Running {
		t, _ := w.worker(j.Holder)
		if a := w.ledger.accounts[t.ID]; a == nil || !a.parked || a.latest.verdict != messages.Parked {
			return e, false
		}
		e.Step, tasks = messages.ParkJob, []spec.Task{*t.Task}
	}
	for _, t := range tasks {
		s, down := w.down[t.RuntimeID]
		if !down {
			return e, false
		}
		e.Proof = append(e.Proof, s)
	}
	return e, true
}

// budgeted reports an agent that a budget may cover.
func (w *workers) budgeted(a *spec.Agent) bool {
	return a.Budget.Tokens > 0 || slices.ContainsFunc(w.fleet.Chain(a).Ancestors, func(above *spec.Agent) bool { return above.Budget.Tokens > 0 })
}

// asleep reports an agent that mail would wake.
func (w *workers) asleep(a *spec.Agent) bool {
	return declared(w.fleet, a.ID) == a && a.Host == w.host && a.Desired.State == spec.Running && w.ledger.Asleep(a)
}
