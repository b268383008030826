package check

import (
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
)

// budget is a task's launches in one run.
type budget struct {
	policy spec.Restart
	// launches holds those made under this policy since the operator last forgave it.
	launches []time.Duration
	// streak counts those since it last stayed up for an interval, and total all of them.
	streak, total int
	parked        bool
	// charged is the last of the launches.
	charged fact.Program
}

func (c *Checker) spend(id spec.RuntimeID, policy spec.Restart, previous *generation) {
	b, now := entry(c.run.budgets, id), c.Now()
	if b.parked {
		c.Fail(BudgetKept, "%s is launched while it is parked", id)
	}
	if b.policy != policy {
		*b = budget{policy: policy, total: b.total}
	}
	if previous != nil && previous.condemnedBy != nil && previous.Program == b.charged && len(b.launches) > 0 {
		b.launches, b.streak = b.launches[:len(b.launches)-1], b.streak-1 // It was stopped on request.
	}
	if previous != nil && previous.lifetime()+c.slack() >= policy.Interval { // The news of an exit can be late.
		b.streak = 0
	}
	attempts, n := max(policy.Attempts, 1), len(b.launches)
	switch {
	case n > 0 && now-b.launches[n-1] < policy.Delay && c.sleeper(id).stopped != previous:
		c.Fail(BudgetKept, "%s is launched %s after its last launch, with a delay of %s", id, now-b.launches[n-1], policy.Delay)
	case policy.Mode == spec.Delay && n >= attempts && now-b.launches[n-attempts] < policy.Interval:
		c.Fail(BudgetKept, "%s is launched %d times within %s", id, attempts+1, policy.Interval)
	case policy.Mode == spec.Fail && b.streak >= attempts:
		c.Fail(BudgetKept, "%s is launched %d times without recovering, and is not parked", id, attempts+1)
	}
	b.launches, b.streak, b.total = append(b.launches, now), b.streak+1, b.total+1
	b.charged = c.latest(id).Program
}

// forgiveCompanions follows a launch, which for a main task starts its companions afresh.
func (c *Checker) forgiveCompanions(a *fact.Agent, launched spec.RuntimeID) {
	for _, t := range a.Tasks {
		if t.Companion && a.Main().ID == launched {
			b := entry(c.run.budgets, t.ID)
			*b = budget{total: b.total}
		}
	}
}

// lifetime is how long an ended generation has counted as up. A terminal does
// until its holder has emptied the group.
func (g *generation) lifetime() time.Duration {
	if g.Kind == spec.PTY {
		return g.emptiedAt - g.launchedAt
	}
	return g.exitedAt - g.launchedAt
}

func (c *Checker) noteBudget(f fact.Fact) {
	r := c.run
	switch f := f.(type) {
	case fact.Launched:
		if r != nil && f.Unattended {
			entry(r.budgets, f.Task).streak = 0 // It may yet recover under this launch.
		}
	case fact.Parked:
		b := entry(r.budgets, f.Task)
		if _, declared := c.local(r.view, c.latest(f.Task).Program); declared != nil && !c.upsetAt.since(r.began) {
			if policy := r.view.agents[c.latest(f.Task).Agent].Restart; b.total < policy.Attempts || policy.Mode != spec.Fail {
				c.Fail(BudgetKept, "%s is parked after %d launches, under %+v", f.Task, b.total, policy)
			}
		}
		b.parked = true
	case fact.Heard:
		if opened, ok := f.Message.(messages.PassOpened); ok {
			for _, id := range opened.Unparks {
				if b := entry(r.budgets, id); b.parked || c.upsetAt.since(r.began) {
					*b = budget{total: b.total}
				}
			}
		}
	case fact.Asked:
		if stop, ok := f.Effect.(messages.AskToStop); ok {
			if id := stop.Generation.Task; slices.ContainsFunc(r.replacing, func(asked messages.Replace) bool { return asked.Task == id }) {
				b := entry(r.budgets, id)
				*b = budget{total: b.total}
			}
		}
	}
}
