package actors

import (
	"maps"
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

const jobService = "jobs"

// JobsActor gives out the host's jobs.
var JobsActor = serviceActor(jobService)

// foreman gives each ready job to one free agent, and takes it back only from
// one that is proved stopped for good. The files are the truth: it changes one
// at a time, each change names the revision that it was decided on, and after
// any failure it reads before it decides again.
type foreman struct {
	plan    *Plan
	backlog backlog
	workers workers
	// informed means that the backlog has every holder. busy is a read, a look
	// or a move in flight, and posting a delivery.
	informed, busy, posting bool
	// stalls means that a job's fault may be open, so each audit reviews them.
	stalls bool
	// audit and stale ask for the next read.
	audit bool
	stale set[messages.JobID]
	// unposted jobs have letters to deliver. Those that are owed have been tried, and overdue, tried before an audit.
	unposted, owed, overdue set[messages.JobID]
	// moves are decided, and wait their turn.
	moves []messages.MoveJob
	// review holds the holders of which there is news.
	review  set[spec.AgentID]
	leaving set[spec.AgentID]
	idling  set[spec.AgentID]
	// lingering holds the idle holders that are to be examined for processes, viewers and output.
	lingering set[spec.AgentID]
	// turns holds what the last look found, until there is news of the agent.
	turns map[spec.AgentID]availability
	// spent holds the agents that are over a budget. It is nil until a count, which serves one assignment.
	spent set[spec.AgentID]
	// checks holds the one that runs in each agent's folder, and judged the revision of each job that has had one.
	checks map[spec.AgentID]messages.JobID
	judged map[messages.JobID]int

	retry, grace alarm
	pause        time.Duration
	graced       set[spec.AgentID]
}

func newForeman(p *Plan, l *Ledger) Actor {
	return &foreman{
		plan: p, backlog: newBacklog(), workers: workers{host: p.Host, ledger: l, down: map[spec.RuntimeID]messages.Sighting{}},
		stale: set[messages.JobID]{}, unposted: set[messages.JobID]{}, owed: set[messages.JobID]{}, overdue: set[messages.JobID]{},
		review: set[spec.AgentID]{}, leaving: set[spec.AgentID]{}, idling: set[spec.AgentID]{}, graced: set[spec.AgentID]{}, lingering: set[spec.AgentID]{},
		turns: map[spec.AgentID]availability{}, checks: map[spec.AgentID]messages.JobID{}, judged: map[messages.JobID]int{},
	}
}

func (f *foreman) Step(now messages.Instant, m messages.Message) (out effects) {
	switch m := m.(type) {
	case messages.PassEnded:
		f.passEnded(m)
	case messages.JobChanged:
		f.stale.add(m.Job)
	case messages.Stirred:
		f.hearOf(m.Agent)
	case messages.JobsRead:
		out = f.read(now, m)
	case messages.JobMoved:
		out = f.moved(now, m)
	case messages.JobsPosted:
		f.posting, out = false, show(m.Diagnostics)
		f.owed.add(m.Owed...)
	case messages.Looked:
		f.busy = false
		for i, s := range m.At {
			out = append(out, f.saw(now, s.Agent.ID, messages.Rest{Signs: m.Signs[i]}, false)...)
		}
	case messages.RestSeen:
		f.busy = false
		for i, s := range m.At {
			out = append(out, f.saw(now, s.Agent.ID, m.Rest[i], true)...)
		}
	case messages.BudgetsCounted:
		f.counted(m)
	case messages.CheckRan:
		f.checked(m)
	case messages.EpisodesUpdated:
		out = f.reviewStalls(m.Lasting)
	case messages.Due:
		if f.retry.rings(m); f.grace.rings(m) {
			f.review.add(f.graced.take()...)
		}
	}
	if f.workers.fleet == nil {
		return out
	}
	return slices.Concat(out, f.reviewHolders(), f.next(), f.post())
}

func (f *foreman) passEnded(m messages.PassEnded) {
	f.workers.passEnded(m)
	f.audit = f.audit || m.Full
	if m.Full {
		f.overdue.add(f.owed.take()...)
	} else if m.Changed {
		f.unposted.add(f.owed.take()...)
	}
	if m.Changed || m.Strays != nil {
		f.review.add(sortedKeys(f.backlog.held)...)
	}
	for _, s := range m.Seen {
		f.hearOf(s.Agent.ID)
		// A holder may have died between its word and the hint.
		if id, holds := f.backlog.held[s.Agent.ID]; holds && s.Life != messages.Alive {
			f.stale.add(id)
		}
	}
}

func (f *foreman) hearOf(id spec.AgentID) {
	delete(f.turns, id)
	if _, holds := f.backlog.held[id]; holds {
		f.review.add(id)
	}
}

// next starts the one thing that is most urgent.
func (f *foreman) next() effects {
	if f.busy || f.retry.set {
		return nil
	}
	e := f.choose()
	if f.busy = e != nil; f.busy {
		return effects{e}
	}
	f.spent = nil
	maps.DeleteFunc(f.turns, func(_ spec.AgentID, a availability) bool { return a == available }) // It does not keep.
	return nil
}

func (f *foreman) choose() messages.Effect {
	if all := f.audit || !f.informed; all || len(f.stale) > 0 {
		e := messages.ReadJobs{IDs: f.stale.take(), All: all}
		if f.audit = false; all {
			e.Known = slices.Sorted(maps.Keys(f.backlog.jobs))
		}
		return e
	}
	if len(f.moves) > 0 {
		return f.moves[0]
	}
	for _, id := range sortedKeys(f.leaving) {
		delete(f.leaving, id)
		if j, holds := f.backlog.heldBy(id); holds && f.judged[j.ID] != j.Revision {
			if e, proved := f.workers.release(j); proved {
				return e
			}
		}
	}
	if live := f.beginLook(f.idling.take()); live != nil {
		return messages.Look{At: live}
	}
	if live := f.beginLook(f.lingering.take()); live != nil {
		return messages.LookAtRest{At: live}
	}
	return f.assign()
}

func (f *foreman) read(now messages.Instant, m messages.JobsRead) effects {
	f.busy = false
	out := show(m.Diagnostics)
	for _, id := range m.Gone {
		out = append(out, f.learn(messages.Job{ID: id, State: messages.JobCancelled})...)
		delete(f.unposted, id)
	}
	for _, j := range m.Jobs {
		out = append(out, f.learn(j)...)
	}
	for _, j := range m.Jobs {
		if j.State == messages.JobDone {
			f.stale.add(f.backlog.followers[j.ID].sorted()...)
		}
	}
	if len(m.Errors) > 0 {
		return append(out, f.backOff(now)...)
	}
	if m.All && (!f.informed || f.stalls) {
		f.informed, out = true, append(out, messages.UpdateEpisodes{Read: true})
	}
	return out
}

func (f *foreman) moved(now messages.Instant, m messages.JobMoved) effects {
	if f.busy = false; m.Err != "" {
		return append(f.backOff(now), complain(m.Err))
	}
	if f.pause = 0; len(f.moves) > 0 && f.moves[0].Job == m.Job.ID && f.moves[0].Revision <= m.Job.Revision {
		f.moves = f.moves[1:]
	}
	if m.Job.State == messages.JobDone {
		f.stale.add(f.backlog.followers[m.Job.ID].sorted()...)
	}
	return f.learn(m.Job)
}

// backOff forgets nothing, but believes nothing either until it has read again.
func (f *foreman) backOff(now messages.Instant) effects {
	f.informed, f.pause = false, longer(f.pause, firstRetry, f.plan.Audit)
	return f.retry.setFor(now, now.Add(f.pause))
}

// learn takes in a job as its file has it.
func (f *foreman) learn(j messages.Job) (out effects) {
	before := f.backlog.jobs[j.ID]
	f.backlog.put(j)
	_, tried := f.owed[j.ID]
	if _, late := f.overdue[j.ID]; j.Revision == before.Revision || j.State.Ended() && before.Revision == 0 && (tried || late) {
		return nil
	}
	delete(f.judged, j.ID)
	if j.Notice.Kind != "" || j.State.Ended() {
		f.unposted.add(j.ID)
	}
	if before.State.Held() {
		delete(f.turns, before.Holder)
	}
	if j.State.Held() {
		f.review.add(j.Holder)
	}
	if f.checks[before.Holder] == j.ID {
		out = effects{messages.StopCheck{Job: j.ID}}
	}
	return append(out, f.followStall(before, j)...)
}

func (f *foreman) post() effects {
	if f.posting || len(f.unposted)+len(f.overdue) == 0 {
		return nil
	}
	e := messages.PostJobs{IDs: f.unposted.take(), Fleet: f.workers.fleet}
	// An editor's save can take a file away for a moment, so a recipient is gone only if an audit misses it too.
	if len(e.IDs) == 0 {
		e.IDs, e.Whole = f.overdue.take(), f.workers.whole
	}
	f.posting = true
	return effects{e}
}
