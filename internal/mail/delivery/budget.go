package delivery

import (
	"context"
	"slices"

	"github.com/st2/st2/messages"
)

// WithinBudget is a Transport that hands over nothing while a budget is spent.
// It counts just before each send, so no hint has to outrun the next notice.
type WithinBudget struct {
	Transport
	// Uses counts the budgets over the agent.
	Uses func() []messages.BudgetUse
	// Counting reports that the last turn's tokens may not be recorded yet.
	Counting func() bool
}

// Send implements Transport.
func (t WithinBudget) Send(ctx context.Context, n Notice) (string, error) {
	counting := t.Counting()
	switch uses := t.Uses(); {
	case slices.ContainsFunc(uses, messages.BudgetUse.Spent):
		return "", Held(messages.HoldBudget)
	case len(uses) > 0 && counting:
		return "", Held(messages.HoldNotReady)
	}
	return t.Transport.Send(ctx, n)
}
