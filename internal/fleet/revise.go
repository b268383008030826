package fleet

import (
	"maps"
	"slices"

	"github.com/st2/st2/catalog/spec"
)

// revise describes again the agents declared in dirs, in a copy of r that keeps
// its catalog and processes. It returns nil where that would not be enough.
func (r *reading) revise(dirs map[string]bool) *reading {
	next, snapshot := *r, *r.Snapshot
	next.Snapshot, snapshot.Taken = &snapshot, r.bus.Now()
	if !next.Taken.Before(r.expiry()) {
		return nil
	}
	next.detachRows()
	next.addBudgets() // They are shared, so one agent's turn can stop another.
	unowned := maps.Clone(dirs)
	for i, a := range next.Agents {
		if dir := a.Spec.Source.Dir; dirs[dir] || a.spent != nil || r.Agents[i].spent != nil {
			delete(unowned, dir)
			next.describe(a)
		}
	}
	if len(unowned) > 0 {
		return nil
	}
	return &next
}

// detachRows copies the agents and tasks, which a view may still be reading, without their budgets.
func (r *reading) detachRows() {
	rows := make([]Agent, len(r.Agents))
	r.Agents, r.Tasks, r.bySpec = slices.Clone(r.Agents), slices.Clone(r.Tasks), make(map[*spec.Agent]*Agent, len(rows))
	for i, old := range r.Agents {
		a := &rows[i]
		*a = *old
		a.Tasks, a.Budget, a.spent = nil, nil, nil
		r.Agents[i], r.bySpec[a.Spec] = a, a
	}
	r.joinTasks()
}
