package messages

import (
	"time"

	"github.com/st2/st2/catalog/spec"
)

// HoldBudget is why mail waits for an agent whose budget is spent.
const HoldBudget HoldReason = "budget spent"

// BudgetUse is how much of a budget's present period has gone.
type BudgetUse struct {
	// Owner declares the budget, and Covers lists whom it counts and stops.
	Owner  spec.AgentID   `json:"owner"`
	Covers []spec.AgentID `json:"-"`
	Tokens int64          `json:"tokens"`
	Used   int64          `json:"used"`
	// Until is when the period turns.
	Until time.Time `json:"until"`
	// Err means that Used is unknown.
	Err string `json:"error,omitempty"`
}

// Spent reports that no turn may start. Unknown means wait.
func (u BudgetUse) Spent() bool { return u.Err != "" || u.Used >= u.Tokens }

// Low reports that four fifths have gone.
func (u BudgetUse) Low() bool { return u.Used >= u.Tokens-u.Tokens/5 }

// LimitStage is how far an agent has come with a rate limit or an outage.
type LimitStage int

const (
	// Elsewhere says nothing of the provider: the agent is down, logged out or unknown.
	Elsewhere LimitStage = iota
	// Refusing means that the provider ended its last turn.
	Refusing
	// Trying is a turn after that, which has had no answer yet.
	Trying
	// Through means that the provider has answered since.
	Through
)

// Limit is what an agent's driver says of its provider.
type Limit struct {
	Agent *spec.Agent
	Stage LimitStage
	// Since is when it was refused. Until is the reset, if the harness gave one, and Left the time to go.
	Since, Until time.Time
	Left         time.Duration
}

type (
	// CountBudgets adds up what each of the host's budgets has used. Answer: BudgetsCounted.
	CountBudgets struct{ task }
	// BudgetsCounted has one use for each budget.
	BudgetsCounted struct{ Uses []BudgetUse }
	// ReadLimits reads how these agents stand with their providers. Answer: LimitsRead.
	ReadLimits struct {
		task
		Agents []*spec.Agent
	}
	// LimitsRead has one Limit for each.
	LimitsRead struct{ Limits []Limit }
	// Retry has an agent's courier lift its rate limit and make it take a turn. Answer: Done.
	Retry struct {
		task
		Agent spec.AgentID
	}
)

func (BudgetsCounted) message() {}
func (LimitsRead) message()     {}
