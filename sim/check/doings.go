package check

import (
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
)

// The promises about what the supervisor makes of agents' doings.
const (
	StuckTruly   Invariant = "a stuck agent is reported, and only proof ends that"
	IdleKept     Invariant = "--when-idle stops nothing over a draft"
	NoticedOnce  Invariant = "each change of a bound file is noticed, and nothing else"
	ShelvedTruly Invariant = "only an agent that is long retired and gone is archived"
)

// doings is what one agent has really done.
type doings struct {
	fact.Doing
	by *generation
	// changedAt is its last Doing; movedAt, the last to begin or end a spell of printing or of not being busy.
	changedAt, movedAt stamp
	writes, notices    int
	writtenAt          stamp
	// owed means that the running supervisor knew the file before its last change.
	owed bool
	// retiredSince is the start of its present retirement.
	retiredSince stamp
}

func (d *doings) moves() bool { return !d.Busy || d.Prints }

func (c *Checker) noteDoings(f fact.Fact) {
	switch f := f.(type) {
	case fact.Doing:
		d := entry(c.doings, spec.AgentID(f.Task))
		moved := d.moves()
		if d.Doing, d.by, d.changedAt = f, c.latest(f.Task), c.stamp(); moved || d.moves() {
			d.movedAt = c.stamp()
		}
	case fact.Stored:
		if f.Kind == messages.StuckKind {
			c.checkStuck(f.Episode)
		}
	case fact.Asked:
		if stop, ok := f.Effect.(messages.AskToStop); ok {
			c.checkIdle(stop.Generation.Task)
		}
	case fact.NotesWritten:
		d, known := entry(c.doings, f.Agent), c.Now()-c.Audit-c.slack()
		d.writes, d.writtenAt = d.writes+1, c.stamp()
		d.owed = c.Settings.Profiles && c.run != nil && c.run.command == fact.Up && c.run.began < known && c.steady(f.Agent, known)
	case fact.Mailed:
		if d := entry(c.doings, f.To); strings.HasPrefix(f.Subject, "Resource") {
			if d.notices, d.owed = d.notices+1, false; d.notices > d.writes && !c.upsetAt.set {
				c.Fail(NoticedOnce, "%s has %d notices of %d changes", f.To, d.notices, d.writes)
			}
		}
	case fact.Declared:
		if d := entry(c.doings, f.ID); f.Agent == nil || f.Agent.State != spec.Retired {
			d.retiredSince = stamp{}
		} else if !d.retiredSince.set {
			d.retiredSince = c.stamp()
		}
	case fact.Shelved:
		c.checkShelved(f.Agent)
	}
}

// steady reports whether an agent has been declared running here since t, with nothing in the supervisor's way.
func (c *Checker) steady(id spec.AgentID, t time.Duration) bool {
	a := c.files.agents[id]
	return a != nil && a.Host == c.Host && a.State == spec.Running && !c.agents[id].editedAt.since(t) &&
		!c.upsetAt.since(t) && !c.fencedAt.since(t) && !c.files.fenced
}

func (c *Checker) checkStuck(version fact.Episode) {
	d, e, recently := entry(c.doings, version.Agent), c.faults.episodes[version.ID], c.Now()-c.slack()
	// A harness that has been given a turn or a prompt may well be stuck in that.
	if c.steppedAt.set || c.agents[version.Agent].unfitAt.set || c.sleeper(version.Task).busyAt.set {
		return
	}
	switch {
	case e == nil && (!d.Busy || d.Prints && d.by == c.latest(version.Task)) && !d.movedAt.since(recently) && !c.upsetAt.set:
		c.Fail(StuckTruly, "%s is reported stuck, and it moves", version.Task)
	case e == nil || e.Ended || !version.Ended:
	case !d.moves() && !d.movedAt.since(e.raisedAt-c.slack()) && c.ranThroughout(e.Task, e.raisedAt-c.slack()) && c.unedited(e.Agent, e.raisedAt) && !c.upsetAt.set:
		c.Fail(StuckTruly, "the stuck fault of %s ends, and it has not moved", version.Task)
	}
}

func (c *Checker) checkIdle(id spec.RuntimeID) {
	d, g, long := entry(c.doings, spec.AgentID(id)), c.latest(id), c.Now()-c.Audit-c.slack()
	asked := func(whenIdle bool) bool {
		return slices.ContainsFunc(c.run.replacing, func(r messages.Replace) bool { return r.Task == id && r.WhenIdle == whenIdle })
	}
	if g != nil && g == d.by && g.running && g.Kind == spec.PTY && (d.Draft || d.Frozen) && !d.changedAt.since(c.Now()-c.slack()) &&
		asked(true) && !asked(false) && c.steady(g.Agent, long) {
		c.Fail(IdleKept, "%s is stopped, and may hold a draft", g)
	}
}

func (c *Checker) checkShelved(id spec.AgentID) {
	a, d := c.files.agents[id], entry(c.doings, id)
	if a == nil || !d.retiredSince.set || c.Now()-d.retiredSince.at < c.Settings.ArchiveAfter && !c.steppedAt.set {
		c.Fail(ShelvedTruly, "%s is archived, and has not been retired for %s", id, c.Settings.ArchiveAfter)
		return
	}
	for _, t := range a.Tasks {
		if c.presentSince(t.ID, c.Now()) {
			c.Fail(ShelvedTruly, "%s is archived while %s is still there", id, t.ID)
		}
	}
}

// checkDoings is the part of ExpectRest that concerns one agent's doings.
func (c *Checker) checkDoings(id spec.AgentID) {
	d, task := entry(c.doings, id), spec.RuntimeID(id)
	if d.owed && c.run.began < d.writtenAt.at && c.steady(id, d.writtenAt.at) {
		c.Fail(NoticedOnce, "%s is never told that its notes have changed", id)
	}
	long := c.Now() - c.Settings.StuckAfter - c.Audit - c.slack()
	e := c.faults.lasting[condition{task, messages.StuckKind}]
	if c.Settings.StuckAfter > 0 && !d.moves() && !d.Frozen && !d.changedAt.since(long) && c.ranThroughout(task, long) &&
		c.steady(id, long) && !c.steppedAt.set && (e == nil || e.Ended) {
		c.Fail(StuckTruly, "%s is busy and silent, and no fault says so", id)
	}
}

// mayBeStuck reports whether nothing need have proved to the supervisor that an agent moves.
func (c *Checker) mayBeStuck(id spec.AgentID) bool {
	return !entry(c.doings, id).moves() || c.steppedAt.set || c.agents[id].unfit
}
