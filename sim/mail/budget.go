package mail

import (
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/usage"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

const budgetPeriod = 10 * time.Minute

// budget is the real usage store, beside the truth that it is checked against.
type budget struct {
	w *world
	// limit is zero while there is no budget.
	limit int64
	// spent is indexed by the start of a period, in Unix seconds.
	spent  map[int64]int64
	meters map[spec.AgentID]*usage.Meter
}

func (b *budget) store() usage.Store {
	return usage.Open(b.w.busOn(b.w.outside), scope.Scope{Catalog: "/catalog", State: "/state"})
}

func (b *budget) period() int64 {
	now := b.w.wall().Unix()
	return now - now%int64(budgetPeriod.Seconds())
}

// around puts the session behind the budget, as a driver does.
func (b *budget) around(s *session) delivery.Transport {
	tally := b.store().Tally()
	return delivery.WithinBudget{
		Transport: s, Uses: func() []messages.BudgetUse { return tally.Over("agent") }, Counting: func() bool { return false },
	}
}

// change declares, raises, lowers or removes the budget.
func (b *budget) change() {
	if b.w.session.guarded {
		return
	}
	var budgets []usage.Budget
	if b.limit = 0; b.w.fault(0.8) {
		b.limit = 100 * int64(1+b.w.rng.IntN(8))
		budgets = []usage.Budget{{Owner: "lead", Covers: []spec.AgentID{"agent", "lead"}, Tokens: b.limit, Per: budgetPeriod}}
	}
	b.w.log("budget: %d", b.limit)
	b.w.must(b.store().Publish(budgets))
}

// spend counts a reply of the agent's, of its lead's, or of one that the budget does not cover.
func (b *budget) spend(agent spec.AgentID) {
	if b.meters == nil {
		b.spent, b.meters = map[int64]int64{}, map[spec.AgentID]*usage.Meter{}
	}
	var err error
	if b.meters[agent] == nil {
		b.meters[agent], err = b.store().Meter(agent)
		b.w.must(err)
	}
	_, err = b.meters[agent].Add(usage.Reading{Tokens: usage.Tokens{Input: 10, Cached: 70, Output: 20}})
	if b.w.must(err); agent != "stranger" {
		b.spent[b.period()] += 100
	}
}

func (b *budget) othersSpend() { b.spend([]spec.AgentID{"lead", "stranger"}[b.w.rng.IntN(2)]) }

// check is called for each notice that reaches the session.
func (b *budget) check(n delivery.Notice) {
	if used := b.spent[b.period()]; b.limit > 0 && used >= b.limit {
		b.w.fail("%s starts a turn over budget: %d of %d are used", n.Name, used, b.limit)
	}
}
