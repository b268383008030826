package inventory

import (
	"fmt"
	"strings"
	"sync"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/place"
)

// HasRecord returns a test of whether any task of an agent has a record, alive
// or dead. It takes one inventory, without the catalog lock, when first asked.
func HasRecord(scope place.Scope) func(*spec.Agent) (bool, error) {
	var taken Inventory
	recorded := sync.OnceValue(func() map[spec.AgentID]bool {
		taken = Take(scope)
		found := map[spec.AgentID]bool{}
		for _, t := range taken.Tasks {
			found[t.Agent] = found[t.Agent] || t.Runtime.State != Absent
		}
		for _, t := range taken.Undeclared {
			found[t.Agent] = true
		}
		return found
	})
	return func(a *spec.Agent) (bool, error) {
		has, seen := recorded()[a.ID]
		if !has && !taken.Complete || !seen && len(a.Tasks) > 0 {
			return false, fmt.Errorf("the inventory of tasks is incomplete: %s", strings.Join(taken.Errors, "; "))
		}
		return has, nil
	}
}
