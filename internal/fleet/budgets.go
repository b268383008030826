package fleet

import (
	"fmt"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/usage"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/messages"
)

// addBudgets counts the host's budgets, if it has any.
func (r *reading) addBudgets() {
	budgets := usage.BudgetsOf(r.Catalog.Fleet, r.Scope.Host, r.Taken)
	if len(budgets) == 0 {
		return
	}
	byID := make(map[spec.AgentID]*Agent, len(r.Agents))
	for _, a := range r.Agents {
		byID[a.ID] = a
	}
	for _, use := range usage.Open(r.bus, r.Scope).Tally().Count(budgets) {
		if owner := byID[use.Owner]; owner != nil {
			owner.Budget = &use
		}
		for _, id := range use.Covers {
			if a := byID[id]; a != nil && use.Spent() && a.Spec.Driver != "" && (a.spent == nil || use.Until.After(a.spent.Until)) {
				a.spent = &use
			}
		}
	}
}

// OverBudget reports an agent that a budget keeps from starting a turn.
func (a *Agent) OverBudget() bool { return a.spent != nil }

// overBudget says which budget stops the agent, and until when.
func (r *reading) overBudget(use *messages.BudgetUse) string {
	switch {
	case use == nil:
		return ""
	case use.Err != "":
		return use.Err
	}
	return fmt.Sprintf("the budget of %s is spent until %s", r.Catalog.Fleet.WithID(use.Owner)[0].Address, human.Time(use.Until, r.Taken))
}
