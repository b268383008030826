package spec

import (
	"slices"
	"time"
)

// LongestBudget is as far back as usage is kept.
const LongestBudget = 90 * 24 * time.Hour

// Budget bounds the tokens of an agent and of those below it on its host. The zero value is none.
type Budget struct {
	Tokens int64
	Per    time.Duration
}

// Covered lists the agents that a's budget covers, in order.
func (f *Fleet) Covered(a *Agent) []AgentID {
	var ids []AgentID
	seen := map[*Agent]bool{}
	for todo := []*Agent{a}; len(todo) > 0; todo = todo[1:] {
		if next := todo[0]; !seen[next] {
			seen[next], todo = true, append(todo, f.Children(next)...)
			if next.Host == a.Host {
				ids = append(ids, next.ID)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
