package check

import (
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
)

// ownership holds the processes that are easy to mistake or to miss.
type ownership struct {
	daemons []daemon
	// neighbours holds the IDs under which another catalog runs a task.
	neighbours []spec.RuntimeID
}

type daemon struct {
	pid   int
	of    *generation
	since time.Duration
}

func (c *Checker) noteOwnership(f fact.Fact) {
	switch f := f.(type) {
	case fact.Detached:
		c.daemons = append(c.daemons, daemon{pid: f.Daemon, of: c.latest(f.Task), since: c.Now()})
	case fact.DaemonEnded:
		c.daemons = slices.DeleteFunc(c.daemons, func(d daemon) bool { return d.pid == f.Daemon })
	case fact.DaemonSignalled:
		if g := c.latest(f.Task); g.Program == f.Program && g.running && (c.run == nil || c.run.command != fact.Down) {
			c.Fail(Undisturbed, "the daemon %d is signalled while %s runs", f.Daemon, g)
		}
	case fact.Neighbour:
		if c.neighbours = slices.DeleteFunc(c.neighbours, func(id spec.RuntimeID) bool { return id == f.Task }); f.PID != 0 {
			c.neighbours = append(c.neighbours, f.Task)
		}
	case fact.Heard:
		if o, ok := f.Message.(messages.Outcome); ok && o.Verdict == messages.Adopted && slices.Contains(c.neighbours, o.ID) && c.latest(o.ID) == nil {
			c.Fail(OwnTasks, "another catalog's %s is adopted", o.ID)
		}
	case fact.RecordDeleted:
		for _, d := range c.daemons {
			d.of.unrecorded = d.of.unrecorded || d.of.Task == f.Task
		}
		if g := c.latest(f.Task); g != nil {
			g.unrecorded = true
		}
	case fact.PowerCut:
		c.neighbours = nil
	case fact.Named:
		if f.Host != c.Host {
			c.Fail(OwnTasks, "st2 takes the host %s for %s", c.Host, f.Host)
		}
	}
}

// checkDaemons requires that none has outlived its launch, of those that count.
func (c *Checker) checkDaemons(when string, counts func(daemon) bool) {
	for _, d := range c.daemons {
		if !d.of.occupied && !d.of.unattended && counts(d) {
			c.Fail(NothingLeft, "%s, and the daemon %d of %s is still there", when, d.pid, d.of)
		}
	}
}
