package check

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/fact"
)

// State is what can be seen of a machine from outside.
type State interface {
	HasRecord(spec.RuntimeID, spec.TaskKind) bool
	Unread(spec.AgentID) []bus.Message
	Parked() []spec.RuntimeID
	Announced() bool
	Jobs() []fact.Job
}

// quiet is a stretch of time in which only audits may run.
type quiet struct {
	since  time.Duration
	passes int
}

// ExpectRest checks that the machine has converged, and from then on that it
// is quiet. The faults must have stopped long enough ago, with `st2 up` running.
func (c *Checker) ExpectRest(state State) {
	if c.run == nil || c.run.command != fact.Up {
		c.Fail(CommandsEnd, "st2 up cannot start, because an earlier command never ends")
		return
	}
	c.expectWholeHistory()
	c.expectDrained(state)
	if !state.Announced() {
		c.Fail(Stays, "the host lock does not name st2 up, though there is room")
	}
	for _, id := range sortedKeys(c.files.agents) {
		if a := c.files.agents[id]; a.Host == c.Host {
			c.checkAgent(a, state)
			c.checkDoings(id)
			c.checkSlots(a, state)
		}
	}
	// With neither a record nor a declaration, a daemon cannot be told from its task.
	c.checkDaemons("the fleet is at rest", func(d daemon) bool { return !d.of.unrecorded || c.declaredHere(d.of.Task) })
	if len(c.run.replacing) > 0 {
		c.Fail(CommandsEnd, "the replacement of %s has no answer", c.run.replacing[0].Task)
	}
	if due := c.faults.due; len(due) > 0 {
		c.Fail(ReportedOnce, "the %s of %s is never reported", due[0].kind, due[0].task)
	}
	for _, id := range sortedKeys(c.faults.episodes) {
		c.checkEpisode(c.faults.episodes[id])
	}
	if !c.restless() {
		c.quiet = &quiet{since: c.Now()}
	}
}

// ExpectChange ends the quiet.
func (c *Checker) ExpectChange() { c.quiet = nil }

func (c *Checker) checkAgent(a *fact.Agent, state State) {
	parked := state.Parked()
	for i := range a.Tasks {
		t := &a.Tasks[i]
		g := c.latest(t.ID)
		running, occupied := g != nil && g.running, g != nil && g.occupied
		frozen := a.Keeps(t) && (state.HasRecord(t.ID, spec.PTY) || state.HasRecord(t.ID, spec.Exec))
		switch {
		case a.State != spec.Running && occupied:
			c.Fail(Converges, "%s is still there, and its agent is %s", g, a.State)
		case a.State != spec.Running && state.HasRecord(t.ID, t.Kind) && (a.State == spec.Retired || !frozen):
			c.Fail(Converges, "the dead record of %s is never collected", t.ID)
		case a.State != spec.Running:
		case c.restsAsleep(a, t.ID):
		case t.Companion && a.Sleeper() != nil && c.restless() && c.ranThroughout(a.Main().ID, c.Now()) && !c.ranThroughout(a.Main().ID, c.Now()-c.slack()): // It is waking.
		case t.Companion && !c.ranThroughout(a.Main().ID, c.Now()):
			if running {
				c.Fail(Converges, "the companion %s runs without its agent's task", g)
			}
		case !running && !t.AdoptOnly && !frozen && slices.Contains(parked, t.ID):
			if e := c.faults.lasting[condition{t.ID, crashLoop}]; e == nil || e.Ended {
				c.Fail(ReportedOnce, "%s is parked, and no fault says so", t.ID)
			}
		case !running && !t.AdoptOnly && !frozen:
			c.Fail(Converges, "%s does not run", t.ID)
		}
	}
	if n := len(state.Unread(a.ID)); a.State == spec.Retired && n > 0 {
		c.Fail(Converges, "%s is retired, and has %d messages in its inbox", a.ID, n)
	}
}

func (c *Checker) checkEpisode(e *episode) {
	if e.fragile || e.closedAt.set && e.Ended {
		return
	}
	paged := slices.ContainsFunc(e.tellings, func(t telling) bool { return t.to == messages.Operator })
	stored := c.faults.lasting[condition{e.Task, e.Kind}] == e
	switch a := c.files.agents[e.Agent]; {
	case len(e.tellings) == 0 && !e.closedAt.set:
		c.Fail(ReportedOnce, "nobody is told of fault %s (%s of %s)", e.ID, e.Kind, e.Task)
	case e.Ended || !stored:
	case e.Kind == messages.NoPlaceKind && c.restless(): // A schedule can raise it at any time.
	case !paged && !e.closedAt.set && e.Closure == "":
		c.Fail(Escalated, "fault %s (%s of %s) is unanswered, and never reaches the operator", e.ID, e.Kind, e.Task)
	case e.Task != "" && !c.declaredHere(e.Task) && !c.presentSince(e.Task, c.Now()-2*c.Audit):
		c.Fail(Converges, "fault %s (%s of %s) lasts, though the task is gone", e.ID, e.Kind, e.Task)
	case e.Kind == messages.StuckKind && c.mayBeStuck(e.Agent):
	case a.Task(e.Task) != nil && a.Host == c.Host && e.Kind != "rate-limited" && c.ranThroughout(e.Task, c.Now()):
		c.Fail(Converges, "fault %s (%s of %s) lasts, though the task is well", e.ID, e.Kind, e.Task)
	}
}

func (c *Checker) declaredHere(id spec.RuntimeID) bool {
	for _, a := range c.files.agents {
		if a.Host == c.Host && a.Task(id) != nil {
			return true
		}
	}
	return false
}

func (c *Checker) noteQuiet(f fact.Fact) {
	q := c.quiet
	if q == nil || c.slots.sending {
		return
	}
	switch f := f.(type) {
	case fact.Wrote:
		// A segment of the history ends by its age, with no new event.
		if ages := strings.Contains(f.Path, "/history/") && (f.Op != "create" || path.Base(f.Path) == "lock"); !ages {
			c.Fail(GoesQuiet, "%s", f)
		}
	case fact.Launched, fact.Signalled, fact.Said, fact.Paged:
		c.Fail(GoesQuiet, "%s", f)
	case fact.Asked:
		if _, opens := f.Effect.(messages.OpenPass); opens {
			if q.passes++; time.Duration(q.passes-1)*c.Audit > c.Now()-q.since {
				c.Fail(GoesQuiet, "%d passes open within %s", q.passes, c.Now()-q.since)
			}
		}
	}
}
