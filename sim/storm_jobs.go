package sim

import (
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
	"github.com/st2/st2/sim/timeline"
)

// team is the people of a storm that has jobs.
type team struct {
	*storm
	jobs []messages.JobID
	// lazy is the chance that an agent ends its turn with the job open.
	lazy   float64
	booted map[spec.AgentID]bool
}

// beginJobs gives some storms a queue, which fills while they rage.
func (s *storm) beginJobs() {
	if !s.line.Chance(0.4) {
		return
	}
	t := &team{storm: s, lazy: timeline.Pick(s.line, 0, 0.3, 0.9), booted: map[spec.AgentID]bool{}}
	s.host.Faults.FailedCheck = timeline.Pick(s.line, 0, 0.3, 0.9)
	s.listeners = append(s.listeners, t.react)
	for range 3 + s.line.IntN(10) {
		s.host.After(s.line.UpTo(disturbances*longestSpell/3), t.add)
	}
	s.repertoire = append(s.repertoire, t.meddle, t.troubleHolder)
}

func (t *team) add() {
	if !t.raging {
		return
	}
	o, chance := messages.JobOrder{Title: "work", Role: fact.Role}, t.line.Chance
	if a := t.anyAgent(); chance(0.2) {
		o.Role, o.To = "", a.ID
	}
	if chance(0.7) {
		o.AddedBy = t.anyAgent().ID
	}
	for len(t.jobs) > 0 && chance(0.4) {
		o.After = append(o.After, timeline.Pick(t.line, t.jobs...))
	}
	if chance(0.4) {
		o.Check = fact.Check
	}
	t.jobs = append(t.jobs, t.host.AddJob(o))
}

// meddle is the operator's second thought, or a word from an agent that may not hold the job.
func (t *team) meddle() {
	if len(t.jobs) == 0 {
		return
	}
	move := messages.JobMove{Job: timeline.Pick(t.line, t.jobs...)}
	if move.Step = timeline.Pick(t.line, messages.CancelJob, messages.RetryJob, messages.RetryJob, messages.FinishJob); move.Step == messages.FinishJob {
		move.Agent = t.anyAgent().ID
	}
	t.host.MoveJob(move)
}

// troubleHolder aims the next disturbance at an agent that has a job.
func (t *team) troubleHolder() {
	for i, a := range t.fleet.Agents {
		if t.host.HeldJob(a.ID) != 0 {
			t.victim = i
		}
	}
	timeline.Pick(t.line, t.sicken, t.sicken, t.edit, t.raceRetirement, t.deleteAgent)()
}

// react has an agent take up its job when it gets mail, or is launched with that in its context.
func (t *team) react(f fact.Fact) {
	switch f := f.(type) {
	case fact.JobLetter:
		t.workSoon(f.To)
	case fact.Launched:
		t.booted[f.Agent] = false
		t.workSoon(f.Agent)
	case fact.Booted:
		t.booted[f.Agent] = true
	}
}

func (t *team) workSoon(id spec.AgentID) {
	if id != "" {
		t.host.After(t.line.UpTo(time.Millisecond), func() { t.work(id, t.host.HeldJob(id)) })
	}
}

func (t *team) work(id spec.AgentID, job messages.JobID) {
	takes := t.line.UpTo(time.Second)
	if job == 0 {
		return
	} else if t.raging {
		takes = t.spell()
	}
	t.host.After(takes, func() {
		if !t.host.Runs(spec.RuntimeID(id)) {
			return
		}
		switch move := (messages.JobMove{Job: job, Step: messages.FinishJob, Agent: id}); {
		case t.raging && t.line.Chance(t.lazy):
			t.work(id, job)
		case t.raging && t.line.Chance(0.1):
			move.Step = messages.FailJob
			fallthrough
		default:
			t.host.MoveJob(move)
		}
		if t.booted[id] {
			t.host.EndTurn(id)
		}
	})
}
