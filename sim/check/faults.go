package check

import (
	"maps"
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
)

// The kinds of fault that can be told from the facts alone.
const (
	crash        messages.FaultKind = "crash"
	crashLoop    messages.FaultKind = "crash-loop"
	launchFailed messages.FaultKind = "launch-failed"
)

// faultBook is every fault that there has been, and that there should have been.
type faultBook struct {
	episodes map[messages.EpisodeID]*episode
	// lasting holds the newest episode of each condition.
	lasting map[condition]*episode
	// due holds the conditions that the present run has yet to store or page.
	due []condition
}

type condition struct {
	task spec.RuntimeID
	kind messages.FaultKind
}

type episode struct {
	fact.Episode
	raisedAt time.Duration
	// closedAt is when somebody answered or acknowledged it.
	closedAt stamp
	tellings []telling
	// fragile means that a power cut came before anybody was told.
	fragile bool
}

type telling struct {
	to      spec.AgentID
	message string
	at      time.Duration
	by      *run
}

func newFaultBook() faultBook {
	return faultBook{episodes: map[messages.EpisodeID]*episode{}, lasting: map[condition]*episode{}}
}

func (c *Checker) noteFault(f fact.Fact) {
	book := &c.faults
	switch f := f.(type) {
	case fact.Exited:
		c.expectCrash(f)
	case fact.LaunchFailed:
		c.expect(f.Task, launchFailed)
	case fact.Asked:
		if park, ok := f.Effect.(messages.ShowPark); ok && park.Parked && !c.upsetAt.since(c.run.began) {
			c.expect(park.Task, crashLoop)
		}
	case fact.Performed:
		if stop, ok := f.Effect.(messages.AskToStop); ok {
			book.excuse(condition{stop.Generation.Task, crash})
		}
	case fact.Declared:
		book.due = slices.DeleteFunc(book.due, func(d condition) bool { return d.kind == crash && c.latest(d.task).Agent == f.ID })
	case fact.Ended, fact.Panicked:
		book.due = nil
	case fact.PowerCut:
		for _, e := range book.episodes {
			e.fragile = true
		}
		// Telling an episode syncs it, so only the others may be gone.
		maps.DeleteFunc(book.lasting, func(_ condition, e *episode) bool { return len(e.tellings) == 0 })
	case fact.Stored:
		c.stored(f.Episode)
	case fact.Mailed:
		for _, id := range f.Faults {
			c.told(book.episodes[id], telling{to: f.To, message: f.Name})
		}
	case fact.Paged:
		for _, e := range f.Faults {
			c.told(c.episode(e), telling{to: messages.Operator})
		}
	case fact.Archived:
		c.answered(f)
	}
}

// expectCrash notes a crash that the supervisor cannot have missed.
func (c *Checker) expectCrash(f fact.Exited) {
	g := c.latest(f.Task)
	a, declared := c.local(c.files, f.Program)
	if f.Seen && !f.Exit.Clean() && c.run != nil && c.run.command == fact.Up && g.condemnedBy == nil &&
		a != nil && a.State == spec.Running && a.Restart.Mode == spec.Delay && !declared.Companion &&
		!c.agents[a.ID].editedAt.since(c.Now()-c.slack()) {
		c.expect(f.Task, crash)
	}
}

func (c *Checker) expect(id spec.RuntimeID, kind messages.FaultKind) {
	key := condition{id, kind}
	if e := c.faults.lasting[key]; (e == nil || e.Ended) && !slices.Contains(c.faults.due, key) {
		c.faults.due = append(c.faults.due, key)
	}
}

func (b *faultBook) excuse(key condition) {
	b.due = slices.DeleteFunc(b.due, func(d condition) bool { return d == key })
}

func (c *Checker) episode(version fact.Episode) *episode {
	e := c.faults.episodes[version.ID]
	if e == nil {
		e = &episode{Episode: version, raisedAt: c.Now()}
		c.faults.episodes[version.ID] = e
		c.raised(e)
	}
	if !version.Ended {
		c.faults.excuse(condition{e.Task, e.Kind})
	}
	return e
}

// raised checks that a new episode is about something new.
func (c *Checker) raised(e *episode) {
	if e.Kind != crash {
		return
	}
	if t := c.tasks[e.Task]; (t == nil || !t.troubledAt.set) && !c.upsetAt.set {
		c.Fail(ReportedOnce, "a crash of %s is reported, and it has never ended", e.Task)
	}
}

func (c *Checker) stored(version fact.Episode) {
	e := c.episode(version)
	key := condition{e.Task, e.Kind}
	if version.Ended && !e.Ended && e.Kind == crash {
		c.checkRecovered(e)
	}
	if version.Closure == messages.Acknowledged && !e.closedAt.set {
		e.closedAt = c.stamp()
	}
	e.Episode, c.faults.lasting[key] = version, e
}

// checkRecovered holds a crash's episode open while the task keeps dying, as
// otherwise each death would be told anew.
func (c *Checker) checkRecovered(e *episode) {
	g, a := c.latest(e.Task), c.files.agents[e.Agent]
	if g == nil || a == nil || a.State != spec.Running || c.agents[e.Agent].editedAt.since(c.run.began) {
		return
	}
	if recently := c.Now() - c.slack(); g.running && g.launchedAt < recently && c.Now()-g.launchedAt+c.slack() < a.Restart.Interval && !c.upsetAt.since(c.run.began) {
		c.Fail(ReportedOnce, "the crash of %s counts as over, though it has run for only %s", e.Task, c.Now()-g.launchedAt)
	}
}

func (c *Checker) told(e *episode, t telling) {
	if e == nil {
		c.Fail(ReportedOnce, "%s is told of a fault that was never stored", t.to)
		return
	}
	t.at, t.by = c.Now(), c.run
	for _, earlier := range e.tellings {
		// A page is stored after it is sent, so it can be repeated if the disk fails.
		excused := t.to == messages.Operator && c.failedAt.since(earlier.at-c.slack())
		redelivered := e.fragile && earlier.message == t.message && t.to != messages.Operator
		if earlier.to == t.to && !excused && !redelivered {
			c.Fail(ReportedOnce, "%s is told twice of fault %s (%s of %s)", name(t.to), e.ID, e.Kind, e.Task)
		}
	}
	c.checkClimb(e, t)
	c.checkRelayed(e, t)
	e.tellings = append(e.tellings, t)
	if e.Closure != messages.Acknowledged {
		e.closedAt = stamp{} // An answer that came too late counts for nothing.
	}
}

func name(id spec.AgentID) string {
	if id == messages.Operator {
		return "the operator"
	}
	return string(id)
}

func (c *Checker) answered(f fact.Archived) {
	for _, e := range c.faults.episodes {
		if n := len(e.tellings); !f.Settled && n > 0 && e.tellings[n-1].message == f.Name && !e.closedAt.set {
			e.closedAt = c.stamp()
		}
	}
}

// checkClimb checks that whoever held the fault before, or should have, has failed it.
func (c *Checker) checkClimb(e *episode, t telling) {
	if t.to != messages.Operator && !c.everAbove(t.to, e.Agent) {
		c.Fail(Escalated, "%s is told of a fault of %s, and has never been above it", t.to, e.Agent)
	}
	// A declaration that failed to read breaks the graph until the next audit.
	if c.upsetAt.since(e.raisedAt-c.Audit-c.slack()) || c.steppedAt.since(e.raisedAt) || c.run.command != fact.Up {
		return
	}
	if e.Kind == messages.StuckKind && c.sleeper(e.Task).busyAt.set {
		return // It may be at a prompt, which only a person can answer.
	}
	if len(e.tellings) == 0 {
		if a := c.files.agents[e.Agent]; a != nil && a.Supervisor != t.to && a.Supervisor != a.ID && c.unedited(e.Agent, e.raisedAt) && c.fit(a.Supervisor, e.raisedAt) {
			c.Fail(Escalated, "fault %s goes to %s, past %s, which can act", e.ID, name(t.to), a.Supervisor)
		}
		return
	}
	last := e.tellings[len(e.tellings)-1]
	switch {
	case last.to == t.to:
	case e.closedAt.set && t.at-e.closedAt.at > 2*c.slack() && c.unedited(last.to, last.at):
		c.Fail(Escalated, "fault %s climbs to %s after it was answered", e.ID, name(t.to))
	case last.by == t.by && t.at-last.at < c.Settings.EscalateAfter-c.slack() && c.fit(last.to, last.at):
		c.Fail(Escalated, "fault %s leaves %s, which can act, after only %s", e.ID, last.to, t.at-last.at)
	}
}

// checkRelayed holds a run that stands in for the resident to the same rule: the dead get no mail.
func (c *Checker) checkRelayed(e *episode, t telling) {
	r, a := c.run, c.files.agents[t.to]
	if r.command != fact.Relay || a == nil || a.Host != c.Host || a.Main() == nil || c.upsetAt.since(r.began) || c.agents[t.to].editedAt.since(r.began) {
		return
	}
	// Its state is unknown if another catalog has its ID, or another process a dead exec task's PID.
	if main := a.Main(); main.Kind == spec.PTY && c.latest(main.ID) != nil && !c.presentSince(main.ID, r.began) {
		c.Fail(Escalated, "fault %s is mailed to %s, which does not run", e.ID, t.to)
	}
}

func (c *Checker) everAbove(up, id spec.AgentID) bool {
	seen, todo := map[spec.AgentID]bool{}, []spec.AgentID{id}
	for len(todo) > 0 {
		a := c.agents[todo[0]]
		if todo = todo[1:]; a == nil {
			continue
		}
		for _, s := range a.supervisors {
			if !seen[s] {
				seen[s], todo = true, append(todo, s)
			}
		}
	}
	return seen[up]
}

// unedited reports whether the supervisor has had one version of a file since t,
// even if it lost the event for the last.
func (c *Checker) unedited(id spec.AgentID, t time.Duration) bool {
	a := c.agents[id]
	if a == nil {
		return false
	}
	return a.editedAt.at < c.run.began && t >= c.run.began || !a.editedAt.since(t-c.Audit-c.slack()) && !c.fencedAt.since(t-c.Audit-c.slack())
}

// fit reports whether an agent has been able to act, beyond doubt, ever since t.
func (c *Checker) fit(id spec.AgentID, t time.Duration) bool {
	a, history := c.files.agents[id], c.agents[id]
	if a == nil || a.State != spec.Running || a.Main() == nil || !c.unedited(id, t) || history.unfit || history.unfitAt.since(t) {
		return false
	}
	if a.Host != c.Host {
		return true
	}
	since := t - c.slack()
	if g := c.latest(a.Main().ID); g != nil && g.unattended {
		since -= c.Audit // Only an audit finds it.
	}
	return c.ranThroughout(a.Main().ID, since)
}
