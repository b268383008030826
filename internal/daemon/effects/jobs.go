package effects

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/jobs"
	"github.com/st2/st2/messages"
)

// CheckRunner runs a check in a task's folder and environment. Its output is masked and bounded.
type CheckRunner func(context.Context, spec.Launch, spec.Check) messages.CheckRan

func (p *Performer) queue() jobs.Store { return jobs.Open(p.Bus, p.Scope) }

// withoutTexts keeps a long queue out of the supervisor's memory.
func withoutTexts(j messages.Job) messages.Job {
	j.Title, j.Body, j.Key, j.Result, j.CheckOutput, j.Holds = "", "", "", "", "", nil
	return j
}

func (p *Performer) readJobs(e messages.ReadJobs) messages.JobsRead {
	read, queue, ids := messages.JobsRead{All: e.All}, p.queue(), e.IDs
	if e.All {
		untouched, begun, err := queue.Unfiled()
		if err != nil {
			read.Errors = []string{err.Error()}
		}
		ids = slices.Concat(ids, begun, except(untouched, e.Known), except(e.Known, untouched))
		slices.Sort(ids)
	}
	for _, id := range slices.Compact(ids) {
		switch j, err := queue.Get(id); {
		case err == nil:
			read.Jobs = append(read.Jobs, withoutTexts(j))
		case errors.Is(err, jobs.ErrNoJob):
			read.Gone = append(read.Gone, id)
		case errors.Is(err, jobs.ErrDamaged):
			read.Warnings = append(read.Warnings, err.Error())
		case len(read.Errors) == 0:
			read.Errors = []string{err.Error()}
		}
	}
	return read
}

func except(ids, sorted []messages.JobID) []messages.JobID {
	return slices.DeleteFunc(slices.Clone(ids), func(id messages.JobID) bool {
		_, found := slices.BinarySearch(sorted, id)
		return found
	})
}

func (p *Performer) moveJob(e messages.MoveJob) messages.JobMoved {
	queue := p.queue()
	var still func(messages.Job) error
	switch e.Step {
	case messages.AssignJob:
		_ = queue.Post(e.Job, jobs.Recipients{Fleet: e.Fleet, Poke: p.Poke}) // The last holder's letter is about to be replaced.
	case messages.ReleaseJob, messages.ParkJob:
		still = func(j messages.Job) error { return p.stillStopped(e, j) }
	}
	j, err := queue.Move(e.JobMove, still)
	var refusal messages.JobRefusal
	switch {
	case errors.Is(err, jobs.ErrNoJob), errors.Is(err, jobs.ErrDamaged):
		return messages.JobMoved{Job: messages.Job{ID: e.Job, State: messages.JobCancelled, Revision: e.Revision}}
	case errors.As(err, &refusal):
		err = nil
	}
	return messages.JobMoved{Job: withoutTexts(j), Err: text(err)}
}

// stillStopped refuses a release whose proof has been overtaken by an edit or a launch.
func (p *Performer) stillStopped(e messages.MoveJob, j messages.Job) error {
	const mayRun = messages.JobRefusal("its holder may be running")
	v := p.current()
	launchedSince := func(s messages.Sighting) bool {
		m := p.recall(s.ID)
		return m.generation != s.Generation && !m.emptied && !p.groupGone(m.group.Leader)
	}
	if v.fleet != e.Fleet || slices.ContainsFunc(e.Proof, launchedSince) {
		return mayRun
	}
	if slices.ContainsFunc(e.Proof, func(s messages.Sighting) bool { return s.ID == j.HolderTask }) {
		return nil
	}
	// A session that was adopted names no owner, so no pass finds it once its declaration is gone.
	sessions, err := v.terminals.List()
	if err != nil || slices.ContainsFunc(sessions, func(s Session) bool {
		return s.ID == j.HolderTask && s.Status != SessionExited && s.Status != SessionVanished
	}) {
		return mayRun
	}
	return nil
}

func (p *Performer) postJobs(e messages.PostJobs) (posted messages.JobsPosted) {
	queue := p.queue()
	for _, id := range e.IDs {
		err := queue.Post(id, jobs.Recipients{Fleet: e.Fleet, Whole: e.Whole, Poke: p.Poke, Announce: p.AnnounceItems})
		if err == nil || errors.Is(err, jobs.ErrNoJob) || errors.Is(err, jobs.ErrDamaged) {
			continue
		}
		if posted.Owed = append(posted.Owed, id); !errors.Is(err, jobs.ErrUnreachable) {
			posted.Errors = append(posted.Errors, err.Error())
		}
	}
	return posted
}

// runningChecks holds, for each job, what ends its check and waits for that.
type runningChecks struct{ stops sync.Map }

func (c *runningChecks) stop(id messages.JobID) {
	if stop, found := c.stops.Load(id); found {
		(*stop.(*func()))()
	}
}

func (p *Performer) runCheck(ctx context.Context, e messages.RunCheck) messages.CheckRan {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan struct{})
	defer close(ended)
	stop := func() { cancel(); <-ended }
	p.checks.stop(e.Job)
	p.checks.stops.Store(e.Job, &stop)
	defer p.checks.stops.CompareAndDelete(e.Job, &stop)
	// It may have waited long for its turn.
	if j, err := p.queue().Get(e.Job); err == nil && j.Revision != e.Revision {
		return messages.CheckRan{RunCheck: e}
	}
	launch, err := p.Lower(e.Holder)
	ran := messages.CheckRan{Output: text(err)}
	if err == nil {
		ran = p.RunCheck(ctx, launch, e.Check)
	}
	ran.RunCheck, ran.Output = e, strings.ToValidUTF8(strings.ReplaceAll(ran.Output, "\x00", ""), "?")
	return ran
}
