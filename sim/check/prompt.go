package check

import (
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
)

type unseenExit struct {
	*generation
	heardAt time.Duration
}

// notePrompt catches a lost wake-up, which the next audit would otherwise hide.
func (c *Checker) notePrompt(f fact.Fact) {
	r := c.run
	if r == nil || r.command != fact.Up {
		return
	}
	late := c.Now() - c.slack()
	if r.woken.set && r.woken.at < late && !c.upsetAt.since(r.woken.at-c.slack()) {
		c.Fail(Prompt, "the host was woken %s ago, and no pass has opened", c.Now()-r.woken.at)
	}
	r.unseen = slices.DeleteFunc(r.unseen, func(e unseenExit) bool {
		if !e.lookedAt && e.heardAt < late && !c.excused(e) {
			c.Fail(Prompt, "the exit of %s was heard %s ago, and nothing is done", e, c.Now()-e.heardAt)
		}
		return e.lookedAt || e.heardAt < late
	})
	switch f := f.(type) {
	case fact.Panicked:
		r.woken = stamp{}
	case fact.Asked:
		if _, opens := f.Effect.(messages.OpenPass); opens {
			r.woken = stamp{}
		}
	case fact.Heard:
		c.heardPrompt(f)
	}
}

func (c *Checker) heardPrompt(f fact.Heard) {
	r := c.run
	switch m := f.Message.(type) {
	case messages.Wake, messages.EventsLost:
		if !r.woken.set {
			r.woken = c.stamp()
		}
	case messages.Order:
		if g := c.latest(m.ID); g != nil && !g.running {
			g.lookedAt = true
		}
	case messages.Exited:
		// A holder's PID comes just before its child's.
		g := c.latest(spec.RuntimeID(f.To.Name))
		if g != nil && !g.running && g.condemnedBy == nil && !g.unattended && (g.PID == m.Generation.PID || g.Kind == spec.PTY && g.PID == m.Generation.PID+1) {
			r.unseen = append(r.unseen, unseenExit{g, c.Now()})
		}
	}
}

// excused reports whether the task's actor may have had no watch, or no pass could be made.
func (c *Checker) excused(e unseenExit) bool {
	a, _ := c.local(c.files, e.Program)
	since := e.heardAt - c.Audit - c.slack()
	return a == nil || c.agents[e.Agent].editedAt.since(since) || c.upsetAt.since(since) || c.files.fenced || c.fencedAt.since(since)
}
