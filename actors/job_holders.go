package actors

import (
	"fmt"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

const (
	// idleGrace lets mail that waited for the end of a turn start the next one.
	idleGrace = 3 * time.Second
	// busyGrace lets a background command or subagent finish, and a viewer who has stopped the turn say what comes next.
	busyGrace = 10 * time.Minute
)

// reviewHolders starts the checks that are due, and notes who may have stopped or gone idle.
func (f *foreman) reviewHolders() (out effects) {
	for _, id := range f.review.take() {
		j, holds := f.backlog.heldBy(id)
		if !holds {
			continue
		}
		f.leaving.add(id)
		t, found := f.workers.worker(id)
		check, known := f.workers.ledger.catalog.settings.Checks[j.Check]
		switch {
		case j.State == messages.JobAssigned && !j.Stalled:
			f.idling.add(id)
		case j.State != messages.JobChecking || !found || f.checks[id] != 0 || f.judged[j.ID] == j.Revision:
		case known:
			f.checks[id], f.judged[j.ID] = j.ID, j.Revision
			out = append(out, messages.RunCheck{Job: j.ID, Revision: j.Revision, Holder: t, Check: check})
		default:
			f.judged[j.ID] = j.Revision
			f.decide(j.ID, j.Revision, messages.AbortCheck, fmt.Sprintf("its check %q is no longer declared", j.Check))
		}
	}
	return out
}

func (f *foreman) decide(id messages.JobID, revision int, step messages.JobStep, text string) {
	f.moves = append(f.moves, messages.MoveJob{JobMove: messages.JobMove{Job: id, Step: step, Text: text, Revision: revision}})
}

func (f *foreman) checked(m messages.CheckRan) {
	delete(f.checks, m.Holder.Agent.ID)
	f.hearOf(m.Holder.Agent.ID)
	switch {
	case m.Interrupted:
		delete(f.judged, m.Job)
	case m.Passed:
		f.decide(m.Job, m.Revision, messages.PassCheck, "")
	default:
		f.decide(m.Job, m.Revision, messages.FailCheck, m.Output)
	}
}

// watchHolder reminds a harness that has ended a turn since it last heard of its job. The next time, that is a fault.
func (f *foreman) watchHolder(now messages.Instant, j messages.Job, r messages.Rest, examined bool) effects {
	s := r.Signs
	idleFor := s.At.Sub(s.Since)
	switch {
	case j.State != messages.JobAssigned || j.Stalled || s.Turn != messages.TurnIdle || availabilityOf(s) != available:
	case !s.Since.After(j.Notice.At) || idleFor < 0:
	case idleFor < idleGrace:
		return f.reviewLater(now, j.Holder, idleGrace-idleFor)
	case idleFor < busyGrace && !examined:
		f.lingering.add(j.Holder)
	case idleFor < busyGrace && (r.Work != "" || s.Pulse.Viewers > 0 || s.At.Sub(s.Pulse.LastOutput) < idleGrace): // Each ends unannounced.
		return f.reviewLater(now, j.Holder, idleGrace)
	case j.Notice.Kind == messages.ReminderLetter:
		f.decide(j.ID, j.Revision, messages.StallJob, "")
	default:
		f.decide(j.ID, j.Revision, messages.RemindJob, "")
	}
	return nil
}

func (f *foreman) reviewLater(now messages.Instant, holder spec.AgentID, after time.Duration) effects {
	if f.graced.add(holder); f.grace.set {
		return nil
	}
	return f.grace.setFor(now, now.Add(after))
}

// followStall keeps the fault of an idle holder in step with its job.
func (f *foreman) followStall(before, j messages.Job) effects {
	var found messages.Conditions
	if f.stalls = f.stalls || before.Stalled || j.Stalled; before.Stalled && !j.Stalled {
		found.End = []messages.Ending{{Task: before.HolderTask, Kinds: []messages.FaultKind{messages.JobStalledKind}}}
	}
	if t, declared := f.workers.worker(j.Holder); j.Stalled && declared {
		t.ID = j.HolderTask
		found.Raise = []messages.Fault{f.plan.fault(t, messages.JobStalledKind, "is idle with job "+j.ID.String()+" open", fmt.Sprintf(
			"It is idle with job %s open, though it was reminded. The job stays with it: write to it, or run `st2 job cancel %[1]s` and `st2 job retry %[1]s`.", j.ID))}
	}
	return report(found)
}

// reviewStalls mends the faults that a full disk, a panic or a dead supervisor has left out of step with their jobs.
func (f *foreman) reviewStalls(episodes []messages.Episode) (out effects) {
	f.stalls = false
	var found messages.Conditions
	for _, e := range episodes {
		if j, _ := f.backlog.heldBy(e.Agent); e.Kind == messages.JobStalledKind && !e.Ended && !j.Stalled {
			f.stalls, found.End = true, append(found.End, messages.Ending{Task: e.Task, Kinds: []messages.FaultKind{e.Kind}})
		}
	}
	for _, holder := range sortedKeys(f.backlog.held) {
		j, _ := f.backlog.heldBy(holder)
		out = append(out, f.followStall(j, j)...)
	}
	return append(report(found), out...)
}
