package check

import (
	"maps"
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
)

// bootPatience is how long a silent harness may keep its place.
const bootPatience = 30 * time.Second

// task is the history of one runtime ID.
type task struct {
	latest *generation
	// troubledAt is the last exit that could have been taken for a crash.
	troubledAt stamp
}

// generation is one launch.
type generation struct {
	fact.Program
	launchedAt, exitedAt, emptiedAt time.Duration
	bootedAt                        stamp
	straggles                       bool
	unattended                      bool
	running, occupied               bool
	// unrecorded means that it has lost its record.
	unrecorded bool
	// lookedAt means that its task has had an order since it ended.
	lookedAt bool
	// condemnedBy is the last run that had a reason to stop it.
	condemnedBy *run
}

func (c *Checker) latest(id spec.RuntimeID) *generation {
	if t := c.tasks[id]; t != nil {
		return t.latest
	}
	return nil
}

// presentSince reports whether anything of a task has been there at any time since t.
func (c *Checker) presentSince(id spec.RuntimeID, t time.Duration) bool {
	g := c.latest(id)
	return g != nil && (g.occupied || g.emptiedAt >= t)
}

// ranThroughout reports whether one generation of a task has run all the time since t.
func (c *Checker) ranThroughout(id spec.RuntimeID, t time.Duration) bool {
	g := c.latest(id)
	return g != nil && g.running && g.launchedAt < t
}

func (c *Checker) noteProcess(f fact.Fact) {
	switch f := f.(type) {
	case fact.Launched:
		c.launched(f)
	case fact.Exited:
		t := c.tasks[f.Task]
		t.latest.running, t.latest.exitedAt, t.troubledAt = false, c.Now(), c.stamp()
	case fact.Orphaned:
		// Without its terminal it is as good as ended.
		t := c.tasks[f.Task]
		t.latest.running, t.latest.exitedAt, t.troubledAt = false, c.Now(), c.stamp()
	case fact.Emptied:
		g := c.latest(f.Task)
		g.occupied, g.emptiedAt = false, c.Now()
	case fact.Booted:
		c.latest(f.Task).bootedAt = c.stamp()
		if c.run != nil {
			c.run.booting = slices.DeleteFunc(c.run.booting, func(g *generation) bool { return g.Program == f.Program })
		}
	case fact.Asked:
		for _, id := range c.stopsRecordedBy(f.Effect) {
			if g := c.latest(id); g != nil && c.mayStop(g) {
				g.condemnedBy = c.run
			}
		}
	case fact.Signalled:
		if g := c.latest(f.Task); g == nil || g.Program != f.Program || g.running && g.condemnedBy != c.run {
			c.Fail(Undisturbed, "%s is signalled, and nobody wants it stopped", f.Program)
		}
	case fact.Archived:
		if !c.slots.sending {
			c.archived(f)
		}
	}
	c.noteBudget(f)
}

// stopsRecordedBy lists the tasks that an effect marks as asked to end.
func (c *Checker) stopsRecordedBy(e messages.Effect) (ids []spec.RuntimeID) {
	switch e := e.(type) {
	case messages.AskToStop:
		ids = append(ids, e.Generation.Task)
	case messages.Sweep:
		if e.All {
			return sortedKeys(c.tasks)
		}
	case messages.Observe:
		for _, t := range e.Targets {
			if e.Halt {
				ids = append(ids, t.ID)
			}
		}
	}
	return ids
}

func (c *Checker) launched(f fact.Launched) {
	t := entry(c.tasks, f.Task)
	if old := t.latest; old != nil && old.occupied {
		c.Fail(OneGeneration, "%s is launched while the group of PID %d is still there", f.Program, old.PID)
	}
	previous := t.latest
	t.latest = &generation{Program: f.Program, launchedAt: c.Now(), unattended: f.Unattended, straggles: f.Straggler, running: true, occupied: true}
	if f.Unattended {
		return
	}
	r := c.run
	a, declared := c.local(r.view, f.Program)
	switch {
	case c.agents[f.Agent].withdrawn:
		c.Fail(RetirementWins, "%s is launched, and its agent is %s", f.Program, c.files.agents[f.Agent].State)
	case !r.inPass || r.view.fenced:
		c.Fail(OnlyWanted, "%s is launched outside a pass, or behind a fence", f.Program)
	case a == nil || a.State != spec.Running || declared.AdoptOnly || declared.Kind != f.Kind:
		c.Fail(OnlyWanted, "%s is launched, though its file said otherwise before the pass began", f.Program)
	case r.command == fact.Down || r.command == fact.DownUndeclared || r.command == fact.Relay:
		c.Fail(OnlyWanted, "st2 %s launches %s", r.command, f.Program)
	case declared.Companion && r.command != fact.Replace && !c.presentSince(a.Main().ID, r.viewedAt-c.slack()):
		c.Fail(OnlyWanted, "the companion %s is launched without its agent's task", f.Program)
	default:
		c.spend(f.Task, a.Restart, previous)
		c.forgiveCompanions(a, f.Task)
		if declared.Harness {
			c.boot(t.latest)
		}
	}
}

func (c *Checker) boot(g *generation) {
	r := c.run
	r.booting = append(slices.DeleteFunc(r.booting, func(b *generation) bool {
		s := c.sleeper(b.Task)
		reported := s.by == b.Program && s.with != fact.Viewed && s.with != fact.HasAChild // A turn or a prompt, or its end.
		return reported || !b.running || b.condemnedBy != nil || c.Now()-b.launchedAt > bootPatience-c.slack() ||
			c.upsetAt.since(b.launchedAt-c.slack()) || c.agents[b.Agent].unfitAt.since(b.launchedAt-c.slack())
	}), g)
	// A boot is known by the wall clock.
	if len(r.booting) > c.Settings.MaxStarting && !c.steppedAt.set {
		c.Fail(FewStarting, "%s is launched while %s still boots", g, r.booting[0])
	}
}

// mayStop reports whether the present pass has a reason to stop a generation.
func (c *Checker) mayStop(g *generation) bool {
	r := c.run
	a, declared := c.local(r.view, g.Program)
	switch {
	case r.view.fenced || r.command == fact.Relay:
		return false
	case a == nil:
		owner := r.view.agents[g.Agent]
		return r.command == fact.DownUndeclared || r.command == fact.Down || g.condemnedBy != nil || owner != nil && owner.State != spec.Running
	case r.command == fact.DownUndeclared:
		return false
	case r.command == fact.Down || a.State != spec.Running:
		return true
	case declared.Companion && !c.ranThroughout(a.Main().ID, r.viewedAt):
		return true
	}
	return slices.ContainsFunc(r.replacing, func(asked messages.Replace) bool { return asked.Task == g.Task })
}

func (c *Checker) archived(f fact.Archived) {
	if !f.Settled {
		return
	}
	recently := c.Now() - c.slack()
	a := c.files.agents[f.Agent]
	if c.run.command != fact.Up {
		a = c.run.view.agents[f.Agent] // It acts on the snapshot that it began with.
	}
	if a == nil || a.State != spec.Retired {
		if !c.agents[f.Agent].retiredAt.since(recently) {
			c.Fail(SettledLast, "the inbox of %s is settled, and it is not retired", f.Agent)
		}
		return
	}
	for _, t := range a.Tasks {
		if g := c.latest(t.ID); g != nil && g.occupied && g.launchedAt < recently && !g.unattended && !c.agents[f.Agent].retiredAt.since(recently) {
			c.Fail(SettledLast, "the inbox of %s is settled while %s is still there", f.Agent, g)
		}
	}
}

func sortedKeys[K ~string, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
