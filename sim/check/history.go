package check

import (
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
)

// TrueHistory is the promise that the history invents nothing, and misses
// nothing that an untroubled supervisor did.
const TrueHistory Invariant = "the history says what happened"

// happenings is what the history may say, and must.
type happenings map[spec.RuntimeID][]*life

// life is one launch as it really went.
type life struct {
	fact.Program
	exit  messages.Exit
	ended bool
	// by is the run that launched it, and at is when. Without by, a person did.
	by *run
	at stamp
	// toldLaunch and toldEnd say what the history has of it.
	toldLaunch, toldEnd bool
}

func (c *Checker) noteHistory(f fact.Fact) {
	latest := func(id spec.RuntimeID) *life {
		if lives := c.happenings[id]; len(lives) > 0 {
			return lives[len(lives)-1]
		}
		return &life{}
	}
	switch f := f.(type) {
	case fact.Launched:
		l := &life{Program: f.Program, at: c.stamp()}
		if !f.Unattended {
			l.by = c.run
		}
		c.happenings[f.Task] = append(c.happenings[f.Task], l)
	case fact.Held:
		latest(f.Task).PID = f.Holder // The history knows a terminal by its holder.
	case fact.Exited:
		latest(f.Task).exit, latest(f.Task).ended = f.Exit, true
	case fact.Orphaned:
		latest(f.Task).ended = true
	case fact.Recorded:
		c.recorded(f)
	}
}

// recorded matches an event with the earliest launch that it can be about.
func (c *Checker) recorded(e fact.Recorded) {
	lives := c.happenings[e.Task]
	about := func(l *life) bool { return l.PID == e.PID }
	switch e.Kind {
	case "launched":
		i := slices.IndexFunc(lives, func(l *life) bool { return about(l) && l.by == c.run && !l.toldLaunch && l.Agent == e.Agent })
		if i < 0 {
			c.Fail(TrueHistory, "%s, which this supervisor did not launch", e)
			return
		}
		lives[i].toldLaunch = true
	case "exited", "stopped", "slept":
		matched := false
		for _, l := range lives {
			if about(l) && l.ended && (e.ExitCode == nil || *e.ExitCode == l.exit.Code) && (e.Signal == 0 || e.Signal == l.exit.Signal) {
				l.toldEnd, matched = true, true
			}
		}
		// A process that was recorded and never ran its program has ended too.
		if !matched && slices.ContainsFunc(lives, about) {
			c.Fail(TrueHistory, "%s, which did not end so", e)
		}
	}
}

// expectWholeHistory checks a machine at rest.
func (c *Checker) expectWholeHistory() {
	for _, id := range sortedKeys(c.happenings) {
		for i, l := range c.happenings[id] {
			if l.by != c.run || c.upsetAt.since(l.at.at-c.slack()) || c.Now()-l.at.at < c.slack() {
				continue
			}
			if !l.toldLaunch {
				c.Fail(TrueHistory, "it lacks the launch of %s", l.Program)
			} else if i+1 < len(c.happenings[id]) && c.happenings[id][i+1].by == c.run && !l.toldEnd && c.Now()-c.happenings[id][i+1].at.at > c.slack() {
				c.Fail(TrueHistory, "it lacks the end of %s", l.Program)
			}
		}
	}
}
