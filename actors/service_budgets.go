package actors

import (
	"fmt"
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// budgetWatch tells the operator of a budget that runs low or out. It stops
// nothing: each courier holds its own mail, with or without a supervisor.
type budgetWatch struct {
	plan    *Plan
	catalog *catalogView
	// owners holds the task that stands for each budget of the last count.
	owners []spec.RuntimeID
	// informed means that faults of budgets that are gone have been ended.
	informed bool
	// counting is set while a count is in flight, and again if another must follow.
	counting, again bool
}

var budgetKinds = []messages.FaultKind{messages.BudgetLowKind, messages.BudgetSpentKind}

func (w *budgetWatch) Step(_ messages.Instant, m messages.Message) effects {
	switch m := m.(type) {
	case messages.PassEnded:
		if m.Full && !w.informed {
			w.informed = true
			for _, s := range m.Seen {
				w.owners = append(w.owners, s.ID)
			}
		}
		if (m.Full || m.Changed) && len(w.owners) > 0 || slices.ContainsFunc(m.Edited, w.hasBudget) {
			return w.count()
		}
	case messages.Stirred:
		if len(w.owners) > 0 {
			return w.count()
		}
	case messages.BudgetsCounted:
		out := w.judge(m.Uses)
		if w.counting = false; w.again {
			out = append(out, w.count()...)
		}
		return out
	}
	return nil
}

func (w *budgetWatch) hasBudget(id spec.AgentID) bool {
	a := declared(w.catalog.fleet, id)
	return a != nil && a.Budget.Tokens > 0
}

func (w *budgetWatch) count() effects {
	if w.again = w.counting; w.again {
		return nil
	}
	w.counting = true
	return effects{messages.CountBudgets{}}
}

func (w *budgetWatch) judge(uses []messages.BudgetUse) effects {
	var found messages.Conditions
	gone := w.owners
	w.owners = nil
	for _, use := range uses {
		a := declared(w.catalog.fleet, use.Owner)
		if a == nil {
			continue
		}
		task := standingTask(a)
		w.owners = append(w.owners, task)
		raise := func(kind messages.FaultKind, what, then string) {
			cause := fmt.Sprintf("It and the agents below it have used %d of %d tokens. The period turns at %s. %s",
				use.Used, use.Tokens, use.Until.Format(time.RFC3339), then)
			found.Raise = append(found.Raise, w.plan.subject(a.ID, task).Fault(kind, string(a.Address)+what, cause))
		}
		switch {
		case use.Err != "":
			raise(messages.BudgetSpentKind, " is held, since its use is unknown", use.Err)
		case use.Spent():
			raise(messages.BudgetSpentKind, " has spent its budget", "Until then, or until it is raised, their mail waits.")
			found.End = append(found.End, messages.Ending{Task: task, Kinds: budgetKinds[:1]})
		case use.Low():
			raise(messages.BudgetLowKind, " has used 80% of its budget", "At 100% no new turn is started.")
			found.End = append(found.End, messages.Ending{Task: task, Kinds: budgetKinds[1:]})
		default:
			found.End = append(found.End, messages.Ending{Task: task, Kinds: budgetKinds})
		}
	}
	slices.Sort(w.owners)
	for _, task := range gone {
		if _, stays := slices.BinarySearch(w.owners, task); !stays {
			found.End = append(found.End, messages.Ending{Task: task, Kinds: budgetKinds})
		}
	}
	return report(found)
}
