package check

import (
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/sim/fact"
)

// The promises about jobs.
const (
	OneHolder    Invariant = "a job has one holder, and an agent one job"
	JobKept      Invariant = "no job is taken from a live agent"
	NoJobLost    Invariant = "no job is lost"
	JobsInOrder  Invariant = "a job starts after those before it, and is done only if its check passes"
	EndingTold   Invariant = "each ending of a job is told once"
	QueueDrained Invariant = "the queue drains once the faults stop"
)

// jobBook is what has become of the jobs.
type jobBook struct {
	jobs map[string]*job
	// spoken is the latest word of an agent, and passed says whether a check has passed since. A panic can make one run twice.
	spoken fact.JobSpoken
	passed map[spec.AgentID]bool
	// absent holds the agents that have ever been retired or without a file.
	absent             map[spec.AgentID]bool
	parked, unrecorded map[spec.RuntimeID]bool
}

type job struct {
	fact.Job
	// promised is the last revision of which somebody has been told.
	promised int
	// endings holds the revisions that ended it, and told the names of the letters.
	endings []int
	told    []string
}

func holds(j fact.Job) bool { return j.State == "assigned" || j.State == "checking" }
func ended(j fact.Job) bool {
	return j.State == "done" || j.State == "failed" || j.State == "cancelled"
}

func newJobBook() jobBook {
	return jobBook{
		jobs: map[string]*job{}, passed: map[spec.AgentID]bool{}, absent: map[spec.AgentID]bool{},
		parked: map[spec.RuntimeID]bool{}, unrecorded: map[spec.RuntimeID]bool{},
	}
}

func (c *Checker) noteJobs(f fact.Fact) {
	b := &c.queue
	switch f := f.(type) {
	case fact.Declared:
		b.absent[f.ID] = b.absent[f.ID] || f.Agent == nil || f.Agent.State == spec.Retired
	case fact.Parked:
		b.parked[f.Task] = true
	case fact.Launched:
		delete(b.parked, f.Task)
		delete(b.unrecorded, f.Task)
	case fact.RecordDeleted:
		b.unrecorded[f.Task] = true
	case fact.JobSpoken:
		b.spoken = f
	case fact.JobChecked:
		b.passed[f.Agent] = b.passed[f.Agent] || f.Passed
	case fact.JobStored:
		j := entry(b.jobs, f.ID)
		c.checkMove(j.Job, f)
		if f.State == "checking" && j.State != "checking" {
			delete(b.passed, f.Holder)
		}
		if j.Job = f.Job; f.Promised {
			j.promised = f.Revision
		}
		if ended(f.Job) {
			j.endings = append(j.endings, f.Revision)
		}
	case fact.JobsFound:
		c.checkSurvivors(f.Jobs)
	case fact.JobLetter:
		c.checkLetter(b.jobs[f.Job], f)
	}
}

func (c *Checker) checkMove(old fact.Job, f fact.JobStored) {
	j, b := f.Job, &c.queue
	switch {
	case old.State == "done":
		c.Fail(NoJobLost, "job %s was done, and is %s", j.ID, j.State)
	case holds(old) && holds(j) && old.Holder != j.Holder:
		c.Fail(OneHolder, "job %s goes to %s while %s has it", j.ID, j.Holder, old.Holder)
	case f.Promised && holds(old) && j.State != "cancelled" && b.spoken != fact.JobSpoken{Job: j.ID, Agent: old.Holder}:
		c.Fail(OneHolder, "job %s takes the word of %s, and %s has it", j.ID, b.spoken.Agent, old.Holder)
	case holds(j) && !holds(old):
		c.checkAssignment(j)
	case holds(old) && (j.State == "waiting" || j.Parks > old.Parks):
		c.checkRelease(old, j.Parks > old.Parks)
	case j.State == "done" && j.Check != "" && (old.State != "checking" || !b.passed[j.Holder]):
		c.Fail(JobsInOrder, "job %s is done, and its check has not passed", j.ID)
	}
}

func (c *Checker) checkAssignment(j fact.Job) {
	if j.To != "" && j.To != j.Holder {
		c.Fail(OneHolder, "job %s is for %s, and goes to %s", j.ID, j.To, j.Holder)
	}
	if other := c.jobOf(j.Holder); other != "" {
		c.Fail(OneHolder, "%s gets job %s, and has job %s", j.Holder, j.ID, other)
	}
	if before := c.awaited(j); before != "" {
		c.Fail(JobsInOrder, "job %s starts before job %s is done", j.ID, before)
	}
}

func (c *Checker) jobOf(id spec.AgentID) string {
	for _, key := range sortedKeys(c.queue.jobs) {
		if j := c.queue.jobs[key]; j.Holder == id && holds(j.Job) {
			return j.ID
		}
	}
	return ""
}

func (c *Checker) awaited(j fact.Job) string {
	if i := slices.IndexFunc(j.After, func(id string) bool { return c.queue.jobs[id].State != "done" }); i >= 0 {
		return j.After[i]
	}
	return ""
}

func (c *Checker) checkRelease(j fact.Job, forPark bool) {
	task, a := spec.RuntimeID(j.Holder), c.files.agents[j.Holder]
	// What a person has just started, or has left with neither a record nor a declaration, cannot be seen.
	if g := c.latest(task); g != nil && g.running && (!g.unattended || c.Now()-g.launchedAt >= c.Audit+c.slack()) && (a != nil || !c.queue.unrecorded[task]) {
		c.Fail(JobKept, "job %s is taken from %s, which runs", j.ID, g.Program)
	}
	wanted := a != nil && a.Host == c.Host && a.State == spec.Running && !c.agents[j.Holder].editedAt.since(c.Now()-c.Audit-c.slack())
	if wanted && !forPark && !c.upsetAt.set && !c.fencedAt.set || forPark && !c.queue.parked[task] && !c.upsetAt.set {
		c.Fail(JobKept, "job %s is taken from %s, which is only between two launches", j.ID, j.Holder)
	}
}

func (c *Checker) checkLetter(j *job, f fact.JobLetter) {
	j.promised = j.Revision
	if f.Assigns && (j.State != "assigned" || j.Holder != f.To) {
		c.Fail(OneHolder, "%s is told that it has job %s, which is %s with %q", f.To, j.ID, j.State, j.Holder)
	}
	if !f.Ends || slices.Contains(j.told, f.Name) {
		return
	}
	if j.told = append(j.told, f.Name); len(j.told) > len(j.endings) || f.To != j.AddedBy {
		c.Fail(EndingTold, "job %s of %q has ended %d times, and letter %d goes to %q", j.ID, j.AddedBy, len(j.endings), len(j.told), f.To)
	}
}

// checkSurvivors holds a power cut to what was promised, and forgets what it has undone.
func (c *Checker) checkSurvivors(found []fact.Job) {
	if len(found) != len(c.queue.jobs) {
		c.Fail(NoJobLost, "%d jobs were added, and there are %d files", len(c.queue.jobs), len(found))
	}
	for _, f := range found {
		j := entry(c.queue.jobs, f.ID)
		if j.Job = f; f.Revision < j.promised {
			c.Fail(NoJobLost, "job %s is back at revision %d, and somebody was told of %d", f.ID, f.Revision, j.promised)
		}
		j.endings = slices.DeleteFunc(j.endings, func(revision int) bool { return revision > f.Revision })
	}
}

// expectDrained checks a machine at rest, whose agents do their jobs at once.
func (c *Checker) expectDrained(state State) {
	c.checkSurvivors(state.Jobs())
	parked := state.Parked()
	for _, id := range sortedKeys(c.queue.jobs) {
		j := c.queue.jobs[id]
		holder, task := c.files.agents[j.Holder], spec.RuntimeID(j.Holder)
		switch {
		case len(j.told) < len(j.endings) && !c.queue.absent[j.AddedBy]:
			c.Fail(EndingTold, "%q is never told that job %s is %s", j.AddedBy, id, j.State)
		case j.State == "waiting" && c.awaited(j.Job) == "":
			c.expectNoTaker(j.Job, parked)
		case !holds(j.Job) || holder == nil:
		case j.State == "checking" || c.ranThroughout(task, c.Now()) || holder.State != spec.Running || slices.Contains(parked, task):
			c.Fail(QueueDrained, "job %s stays %s with %s", id, j.State, j.Holder)
		}
	}
}

// expectNoTaker leaves out the harnesses that run: a simulated one never renews its report.
func (c *Checker) expectNoTaker(j fact.Job, parked []spec.RuntimeID) {
	for _, id := range sortedKeys(c.files.agents) {
		a := c.files.agents[id]
		main := a.Main()
		if main == nil || a.Host != c.Host || a.State != spec.Running || j.To != "" && j.To != id || c.jobOf(id) != "" {
			continue
		}
		g := c.latest(main.ID)
		asleep := a.Sleeper() != nil && g != nil && c.sleeper(main.ID).stopped == g && !c.presentSince(main.ID, c.Now()-c.slack()) &&
			!slices.Contains(parked, main.ID) && !c.crowded()
		if asleep || !main.Harness && c.ranThroughout(main.ID, c.Now()-c.slack()) {
			c.Fail(QueueDrained, "job %s is ready, and %s is free", j.ID, id)
		}
	}
}
