package harness

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/st2/st2/internal/daemon/store/usage"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// countingTime is how far a harness's count may trail the end of its turn.
const countingTime = 750 * time.Millisecond

// Spends records a harness's count of tokens. Repeating one adds nothing.
func (s *Session) Spends(r usage.Reading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.home.meter.Add(r); err != nil {
		s.Logf("%v", err)
	}
}

// withinBudget is the session's transport, behind the budgets over its agent.
func (s *Session) withinBudget() delivery.Transport {
	return delivery.WithinBudget{
		Transport: &transport{s.driver, s},
		Uses:      func() []messages.BudgetUse { return s.home.budgets.Over(s.Agent) },
		Counting: func() bool {
			s.mu.Lock()
			defer s.mu.Unlock()
			return s.turn.State != bus.HarnessActive && time.Since(s.idleAt) < countingTime
		},
	}
}

// awaitBudget keeps a harness from starting, since its prompt would be a turn. It returns the signal that ends the wait, if one does.
func (h *home) awaitBudget(c Config, signals <-chan os.Signal) os.Signal {
	const recheck = 2 * time.Second
	for told := false; slices.ContainsFunc(h.budgets.Over(c.Agent), messages.BudgetUse.Spent); told = true {
		if !told {
			fmt.Printf("st2: %s starts when its budget's period turns, or the budget is raised; `st2 usage` shows it.\n", c.Harness)
		}
		select {
		case sig := <-signals:
			return sig
		case <-time.After(recheck):
		}
	}
	return nil
}
