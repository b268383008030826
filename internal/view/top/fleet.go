package top

import (
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/view"
)

// agent is one row.
type agent struct {
	*spec.Agent
	now *fleet.Agent
	// branch draws its place in the tree.
	branch string
	tasks  []*fleet.Task
}

// arrange puts the agents in the order of the supervisor tree.
func arrange(s *fleet.Snapshot) []*agent {
	tree := s.Tree()
	rows := make([]*agent, len(tree))
	for i, limb := range view.Limbs(tree) {
		rows[i] = &agent{Agent: tree[i].Spec, now: tree[i].Agent, branch: limb, tasks: tree[i].Tasks}
	}
	return rows
}

// preview is the screen, or the log, of the agent that it is of.
type preview struct {
	text string
	of   spec.AgentID
}

func readPreview(s *fleet.Snapshot, selected *agent) preview {
	if selected == nil || len(selected.tasks) == 0 {
		return preview{}
	}
	return preview{text: s.Screen(selected.foremost()), of: selected.ID}
}

// foremost is the task whose output is shown: the main one, else a terminal, else the first.
func (a *agent) foremost() *fleet.Task {
	if main := a.now.Main(); main != nil {
		return main
	}
	return a.tasks[max(slices.IndexFunc(a.tasks, func(t *fleet.Task) bool { return t.Kind == spec.PTY }), 0)]
}

// tasksThat lists the IDs of some of the agent's tasks.
func (a *agent) tasksThat(are func(*fleet.Task) bool) []string {
	var ids []string
	for _, t := range a.tasks {
		if are(t) {
			ids = append(ids, string(t.RuntimeID))
		}
	}
	return ids
}

func parked(t *fleet.Task) bool  { return t.Parked != nil }
func drifted(t *fleet.Task) bool { return t.Launch.State == fleet.Drifted }
