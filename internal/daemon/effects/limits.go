package effects

import (
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/usage"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// budgets is the host's, as of the latest pass. Only openPass writes it.
type budgets struct {
	list  []usage.Budget
	tally *usage.Tally
	// published is unset until the drivers have this list.
	published bool
}

// publishBudgets comes before any launch, and costs a fleet with no budget nothing after the first pass.
func (p *Performer) publishBudgets(full bool, opened *messages.PassOpened) {
	hasBudget := func(id spec.AgentID) bool {
		return slices.ContainsFunc(opened.Fleet.WithID(id), func(a *spec.Agent) bool { return a.Budget.Tokens > 0 })
	}
	b := &p.budgets
	if p.ReadOnly || b.published && (len(b.list) == 0 || !full && len(opened.Changed) == 0) && !slices.ContainsFunc(opened.Changed, hasBudget) {
		return
	}
	store := usage.Open(p.Bus, p.Scope)
	list := usage.BudgetsOf(opened.Fleet, p.Scope.Host, p.Bus.Now())
	var err error
	if opened.Partial {
		err = store.PublishMore(list) // A file that does not load may hold a budget.
	} else {
		err = store.Publish(list)
	}
	if err != nil && len(list)+len(b.list) > 0 {
		opened.Errors = append(opened.Errors, "cannot publish the budgets: "+err.Error())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	b.list, b.published = list, err == nil && !opened.Partial
	if b.tally == nil {
		b.tally = store.Tally()
	}
}

func (p *Performer) countBudgets() messages.BudgetsCounted {
	p.mu.Lock()
	b := p.budgets
	p.mu.Unlock()
	if len(b.list) == 0 {
		return messages.BudgetsCounted{}
	}
	return messages.BudgetsCounted{Uses: b.tally.Count(b.list)}
}

func (p *Performer) readLimits(agents []*spec.Agent) messages.LimitsRead {
	limits := make([]messages.Limit, len(agents))
	p.Each(len(agents), func(i int) {
		record, _ := p.Bus.Agent(agents[i].Source.Dir).Observed() // Without one, nothing is known.
		l := messages.Limit{Agent: agents[i], Since: record.Since.Time(), Until: record.Until.Time()}
		l.Left = max(min(l.Until.Sub(p.Bus.Now()), l.Until.Sub(l.Since)), 0) // The clock may have stepped back.
		switch state := record.State; {
		case state == bus.HarnessRateLimited, state == bus.HarnessIdle && record.Unanswered:
			l.Stage = messages.Refusing
		case state == bus.HarnessActive && record.Unanswered:
			l.Stage = messages.Trying
		case state == bus.HarnessActive, state == bus.HarnessIdle:
			l.Stage = messages.Through
		}
		limits[i] = l
	})
	return messages.LimitsRead{Limits: limits}
}

func (p *Performer) retry(agent spec.AgentID) messages.Done {
	err := p.Nudge(agent)
	if err == nil {
		p.Record(messages.Event{Kind: messages.RetryEvent, Agent: agent, Summary: "was told to try its provider again"})
	}
	return done(err)
}
