package top

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/view"
)

// agent is one row.
type agent struct {
	*fleet.Agent
	// limb draws its place in the tree.
	limb string
}

func (m *model) take(s *fleet.Snapshot) {
	tree := s.Tree()
	m.fleet, m.agents, m.troubled, m.progress = s, make([]*agent, len(tree)), 0, 0
	for i, limb := range view.Limbs(tree) {
		a := &agent{Agent: tree[i].Agent, limb: limb}
		m.agents[i], m.progress = a, m.progress+a.progress()
		if a.Troubled() {
			m.troubled++
		}
	}
	m.filter()
	if m.page == jobsPage {
		m.pager.set(jobsText(s))
	}
}

// tasksThat lists the IDs of some of the agent's tasks.
func (a *agent) tasksThat(are func(*fleet.Task) bool) []string {
	var ids []string
	for _, t := range a.Tasks {
		if are(t) {
			ids = append(ids, string(t.RuntimeID))
		}
	}
	return ids
}

func parked(t *fleet.Task) bool  { return t.Parked != nil }
func drifted(t *fleet.Task) bool { return t.Launch.State == fleet.Drifted }
func alive(t *fleet.Task) bool   { return t != nil && t.Runtime.State == fleet.Alive }

func (m *model) withID(id spec.AgentID) *agent {
	if i := slices.IndexFunc(m.agents, func(a *agent) bool { return a.ID == id }); i >= 0 {
		return m.agents[i]
	}
	return nil
}

func (m *model) selected() *agent {
	if m.cursor < len(m.rows) {
		return m.rows[m.cursor]
	}
	return nil
}

func (m *model) move(by int) { m.cursor = max(min(m.cursor+by, len(m.rows)-1), 0) }

func (m *model) nextTroubled() {
	for step := 1; step <= len(m.rows); step++ {
		if i := (m.cursor + step) % len(m.rows); m.rows[i].Troubled() {
			m.cursor = i
			return
		}
	}
	m.notice = "nothing needs attention"
}

func (m *model) searchFor(text string) tea.Cmd {
	m.search = text
	m.filter()
	return nil
}

// filter applies the search, and keeps the selection on its agent. The grid leaves out the others that do not run.
func (m *model) filter() {
	var selected spec.AgentID
	if a := m.selected(); a != nil {
		selected = a.ID
	}
	wanted := strings.ToLower(m.search)
	m.rows = slices.DeleteFunc(slices.Clone(m.agents), func(a *agent) bool {
		if m.page == gridPage && a.ID != selected && !alive(a.Foremost()) {
			return true
		}
		text := strings.Join([]string{string(a.Spec.Host), string(a.Address), string(a.ID), a.Spec.Name, a.Spec.Role, string(a.State), a.flags()}, " ")
		return !strings.Contains(strings.ToLower(text), wanted)
	})
	m.cursor = max(slices.IndexFunc(m.rows, func(a *agent) bool { return a.ID == selected }), 0)
}
