package actors

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// availability is whether a live agent can take a job.
type availability int

const (
	unlooked availability = iota
	looking
	available
	occupied
)

// mostLooked bounds one look for an idle agent, so that a large pool costs no more than a small one.
const mostLooked = 8

// availabilityOf takes a program that has no driver for idle, unless it holds its mail.
func availabilityOf(s messages.Signs) availability {
	if !s.Started.IsZero() && s.Prompt == "" && s.Presence != messages.PresenceDND && (s.Turn == messages.TurnIdle || s.Turn == messages.NoDriver) {
		return available
	}
	return occupied
}

// assign gives out the oldest ready job that somebody can take, or looks for somebody.
func (f *foreman) assign() messages.Effect {
	for _, who := range f.backlog.takers() {
		j := f.backlog.jobs[f.backlog.ready[who][0]]
		chosen, unknown := f.candidates(who, j.TakenFrom)
		if chosen == nil && len(unknown) == 0 && j.TakenFrom != "" {
			chosen, unknown = f.candidates(who, "") // Nobody else is free.
		}
		if chosen == nil {
			if live := f.beginLook(unknown); live != nil {
				return messages.Look{At: live}
			}
			continue
		}
		if f.spent == nil && f.workers.budgeted(chosen) {
			return messages.CountBudgets{}
		}
		f.spent = nil
		t, _ := f.workers.worker(chosen.ID)
		return messages.MoveJob{
			JobMove: messages.JobMove{Job: j.ID, Step: messages.AssignJob, Agent: chosen.ID, Task: t.ID, Revision: j.Revision}, Fleet: f.workers.fleet,
		}
	}
	return nil
}

// candidates returns an idle agent, else some that may be idle, else one that sleeps.
func (f *foreman) candidates(who taker, except spec.AgentID) (chosen *spec.Agent, unknown []spec.AgentID) {
	var idle, sleeper *spec.Agent
	for _, a := range f.workers.of(who) {
		_, spent := f.spent[a.ID]
		if _, holds := f.backlog.held[a.ID]; holds || spent || f.checks[a.ID] != 0 || a.ID == except {
			continue
		}
		// One that has a job of its own waiting is the last choice for a role's.
		spare := who.agent != "" || len(f.backlog.ready[taker{agent: a.ID}]) == 0
		switch _, runs := f.workers.live(a.ID); {
		case !runs:
			if sleeper == nil && f.workers.asleep(a) {
				sleeper = a
			}
		case f.turns[a.ID] == available && spare:
			return a, nil
		case f.turns[a.ID] == available:
			idle = a
		case f.turns[a.ID] == unlooked && len(unknown) < mostLooked:
			unknown = append(unknown, a.ID)
		}
	}
	if idle == nil && len(unknown) == 0 {
		return sleeper, nil
	}
	return idle, unknown
}

// counted notes whose mail a budget holds. A job would wait there until the period turns.
func (f *foreman) counted(m messages.BudgetsCounted) {
	f.busy, f.spent = false, set[spec.AgentID]{}
	for _, use := range m.Uses {
		if use.Spent() {
			f.spent.add(use.Covers...)
		}
	}
}

// beginLook returns those of the agents that run.
func (f *foreman) beginLook(ids []spec.AgentID) (live []messages.Subject) {
	for _, id := range ids {
		if s, runs := f.workers.live(id); runs {
			f.turns[id], live = looking, append(live, s)
		}
	}
	return live
}

// saw takes in a look at one agent. Unless it is examined, r has only its Signs.
func (f *foreman) saw(now messages.Instant, id spec.AgentID, r messages.Rest, examined bool) effects {
	if f.turns[id] != looking {
		return nil // There has been news since.
	}
	f.turns[id] = availabilityOf(r.Signs)
	if j, holds := f.backlog.heldBy(id); holds {
		return f.watchHolder(now, j, r, examined)
	}
	return nil
}
