package check

import (
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
)

// The promises about sleep.
const (
	SleepsIdle   Invariant = "no agent sleeps over work"
	MailOutlasts Invariant = "no mail is lost or repeated across a sleep"
	FewAwake     Invariant = "no more sleepers run at once than max-awake"
)

const (
	// leastIdle is how long an agent must be idle to make room, and stopGrace the length of a stop.
	leastIdle, stopGrace = 5 * time.Second, 5 * time.Second
)

// sleeper is what has really happened to one task that may sleep.
type sleeper struct {
	// with has taken up the launch by since busyAt. toldAt is its last notice.
	with           fact.Occupation
	by             fact.Program
	busyAt, toldAt stamp
	// stopped is the last launch that was put to sleep, at stoppedAt.
	stopped   *generation
	stoppedAt time.Duration
	// waiting holds when each message came that has not been announced, and told the others.
	waiting map[string]time.Duration
	told    map[string]bool
}

func (c *Checker) sleeper(id spec.RuntimeID) *sleeper {
	s := entry(c.sleepers, id)
	if s.told == nil {
		s.waiting, s.told = map[string]time.Duration{}, map[string]bool{}
	}
	return s
}

// noteSleep comes before noteProcess, which would take a launch for the latest.
func (c *Checker) noteSleep(f fact.Fact) {
	switch f := f.(type) {
	case fact.Occupied:
		s := c.sleeper(f.Task)
		s.with, s.by, s.busyAt = f.With, f.Program, c.stamp()
	case fact.Mailed:
		c.sleeper(spec.RuntimeID(f.To)).waiting[f.Name] = c.Now()
	case fact.Archived:
		delete(c.sleeper(spec.RuntimeID(f.Agent)).waiting, f.Name)
	case fact.PowerCut:
		for _, s := range c.sleepers {
			clear(s.told) // A receipt may be lost, and a message that was not yet synced.
			clear(s.waiting)
		}
	case fact.Announced:
		c.announced(f)
	case fact.Asked:
		if stop, ok := f.Effect.(messages.AskToStop); ok {
			switch g := c.latest(stop.Generation.Task); {
			case g == nil || c.mayStop(g):
			case g.running:
				c.checkSleep(g)
			case g.exitedAt >= c.Now()-2*c.SlowestStep: // It died after the last look, and counts as asleep.
				g.condemnedBy, c.sleeper(g.Task).stopped = c.run, g
			}
		}
	case fact.Launched:
		if !f.Unattended {
			c.checkPlace(f.Program)
		}
	}
}

func (c *Checker) announced(f fact.Announced) {
	s, g := c.sleeper(f.Task), c.latest(f.Task)
	switch {
	case s.told[f.Name]:
		c.Fail(MailOutlasts, "%s is told of %s twice", g, f.Name)
	case s.stopped == g && c.run != nil && g.condemnedBy == c.run && c.Now()-s.stoppedAt < stopGrace && !c.upsetAt.since(s.stoppedAt-c.slack()) &&
		!c.steppedAt.since(s.stoppedAt-c.slack()) && c.unedited(g.Agent, s.stoppedAt):
		c.Fail(MailOutlasts, "%s is told of %s while it is being put to sleep", g, f.Name)
	}
	delete(s.waiting, f.Name)
	s.told[f.Name], s.toldAt = true, c.stamp()
}

// checkSleep judges a stop for which there is no other reason. Only what began
// within the two steps between the last look and the stop can have been missed.
func (c *Checker) checkSleep(g *generation) {
	a, _ := c.local(c.run.view, g.Program)
	if a == nil || a.Sleeper() == nil || a.Sleeper().ID != g.Task || c.run.command != fact.Up {
		return
	}
	s, d, looked := c.sleeper(g.Task), entry(c.doings, g.Agent), c.Now()-2*c.SlowestStep
	g.condemnedBy, s.stopped, s.stoppedAt = c.run, g, c.Now()
	least := min(a.SleepAfter, leastIdle) - 2*time.Millisecond
	// A provider's refusal, or the end of a boot, overwrites what a simulated harness has reported.
	overwritten := (s.with == fact.InATurn || s.with == fact.AtAPrompt) && (c.agents[g.Agent].unfitAt.since(s.busyAt.at) || g.bootedAt.since(s.busyAt.at))
	busy := d.Busy && !c.steppedAt.set && c.tries.latest[g.Agent].at < g.launchedAt // A harness's report counts, not its presence.
	switch {
	case s.by == g.Program && s.with != fact.Unoccupied && !s.busyAt.since(looked) && !overwritten:
		c.Fail(SleepsIdle, "%s is put to sleep, and is taken up with a %s", g, s.with)
	case d.by == g && !d.changedAt.since(looked) && (busy || d.Prints || d.Frozen || d.Draft && g.Kind == spec.PTY):
		c.Fail(SleepsIdle, "%s is put to sleep, though %s", g, d.Doing)
	case slices.ContainsFunc(c.daemons, func(child daemon) bool { return child.of == g && child.since < looked }):
		c.Fail(SleepsIdle, "%s is put to sleep, and has a daemon", g)
	case g.launchedAt > c.Now()-least:
		c.Fail(SleepsIdle, "%s is put to sleep %s after its launch", g, c.Now()-g.launchedAt)
	case s.toldAt.since(c.Now()-least) && !c.steppedAt.since(s.toldAt.at):
		c.Fail(MailOutlasts, "%s is put to sleep %s after it was told of mail", g, c.Now()-s.toldAt.at)
	}
	for _, name := range sortedKeys(s.waiting) {
		if s.waiting[name] < looked {
			c.Fail(SleepsIdle, "%s is put to sleep, and has not been told of %s", g, name)
		}
	}
}

// checkPlace counts the other sleepers that the supervisor cannot have overlooked.
func (c *Checker) checkPlace(p fact.Program) {
	a, _ := c.local(c.run.view, p)
	if c.Settings.MaxAwake == 0 || a == nil || a.Sleeper() == nil || a.Sleeper().ID != p.Task || c.failedAt.since(c.Now()-c.Audit-c.slack()) {
		return
	}
	awake := 0
	for id, other := range c.run.view.agents {
		if main := other.Sleeper(); main != nil && other.Host == c.Host && id != p.Agent && c.ranThroughout(main.ID, c.Now()+1) && c.unedited(id, c.Now()) {
			awake++
		}
	}
	if awake >= c.Settings.MaxAwake && c.run.command != fact.Replace { // That launches only what it has stopped.
		c.Fail(FewAwake, "%s is launched while %d others are awake", p, awake)
	}
}

// restsAsleep checks a sleeper at rest, and reports whether it may be down.
func (c *Checker) restsAsleep(a *fact.Agent, id spec.RuntimeID) bool {
	if main := a.Sleeper(); main == nil || main.ID != id || a.State != spec.Running {
		return false
	}
	s, g := c.sleeper(id), c.latest(id)
	switch {
	case a.Schedule != fact.Schedule{} && s.toldAt.since(c.Now()-2*c.Audit): // It wakes and sleeps for good.
	case g != nil && g.running:
		if !c.keptAwake(g) {
			c.Fail(Converges, "%s is idle, and does not fall asleep", g)
		}
	case c.crowded():
	case g == nil || s.stopped != g && !c.upsetAt.set && g.condemnedBy == nil:
		return false
	case len(s.waiting) > 0:
		c.Fail(MailOutlasts, "%s sleeps on, and has not been told of %s", id, sortedKeys(s.waiting)[0])
	}
	return true
}

// keptAwake reports whether something may rightly keep a launch from sleeping for good.
func (c *Checker) keptAwake(g *generation) bool {
	s, d := c.sleeper(g.Task), entry(c.doings, g.Agent)
	return c.steppedAt.set || c.Foreign && g.Kind == spec.PTY || g.straggles || s.by == g.Program && s.with != fact.Unoccupied || d.Doing != fact.Doing{Task: d.Task} ||
		c.agents[g.Agent].unfit || c.Now()-g.launchedAt < 2*c.files.agents[g.Agent].SleepAfter ||
		slices.ContainsFunc(c.daemons, func(child daemon) bool { return child.of == g })
}

// crowded reports whether every place is taken.
func (c *Checker) crowded() bool {
	awake := 0
	for _, a := range c.files.agents {
		if main := a.Sleeper(); main != nil && a.Host == c.Host && c.presentSince(main.ID, c.Now()) {
			awake++
		}
	}
	return c.Settings.MaxAwake > 0 && awake >= c.Settings.MaxAwake
}

// restless reports whether a sleeper has a schedule to wake it, or a sleeper or a job may be waiting for the wall clock to catch up.
func (c *Checker) restless() bool {
	for _, j := range c.queue.jobs {
		if c.steppedAt.set && j.State == "waiting" && c.awaited(j.Job) == "" {
			return true
		}
	}
	for _, a := range c.files.agents {
		if main := a.Sleeper(); main != nil && (a.Schedule != fact.Schedule{} || c.steppedAt.set && c.presentSince(main.ID, c.Now())) {
			return true
		}
	}
	return false
}
