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
		chosen, unknown := f.candidates(who)
		if chosen == nil {
			if e := f.lookAt(unknown, false); e != nil {
				return e
			}
			continue
		}
		if f.spent == nil && f.workers.budgeted(chosen) {
			return messages.CountBudgets{}
		}
		f.spent = nil
		j := f.backlog.jobs[f.backlog.ready[who][0]]
		t, _ := f.workers.worker(chosen.ID)
		return messages.MoveJob{
			JobMove: messages.JobMove{Job: j.ID, Step: messages.AssignJob, Agent: chosen.ID, Task: t.ID, Revision: j.Revision}, Fleet: f.workers.fleet,
		}
	}
	return nil
}

// candidates returns an idle agent, else some that may be idle, else one that sleeps.
func (f *foreman) candidates(who taker) (chosen *spec.Agent, unknown []spec.AgentID) {
	var idle, sleeper *spec.Agent
	for _, a := range f.workers.of(who) {
		_, spent := f.spent[a.ID]
		if _, holds := f.backlog.held[a.ID]; holds || spent || f.checks[a.ID] != 0 {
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

func (f *foreman) lookAt(ids []spec.AgentID, pulse bool) messages.Effect {
	e := messages.Look{Pulse: pulse}
	for _, id := range ids {
		if s, runs := f.workers.live(id); runs {
			f.turns[id], e.At = looking, append(e.At, s)
		}
	}
	if len(e.At) == 0 {
		return nil
	}
	return e
}

func (f *foreman) looked(now messages.Instant, m messages.Looked) (out effects) {
	f.busy = false
	for i, s := range m.At {
		if f.turns[s.Agent.ID] != looking {
			continue // There has been news since.
		}
		f.turns[s.Agent.ID] = availabilityOf(m.Signs[i])
		if j, holds := f.backlog.heldBy(s.Agent.ID); holds {
			out = append(out, f.watchHolder(now, j, m.Signs[i], m.Pulse)...)
		}
	}
	return out
}
