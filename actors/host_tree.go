package actors

import (
	"fmt"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// tree is the host's record of where it has placed agents and tasks. An actor
// cannot move, so a change of supervisor dismisses a subtree and places it anew.
type tree struct {
	host   spec.Host
	agents map[spec.AgentID]*node
	// tasks holds every placed task; strays, the owners of those with no declaration.
	tasks  map[spec.RuntimeID]messages.Target
	strays map[spec.RuntimeID]spec.AgentID
	// adrift holds the agents that hang under the host because their chain was broken.
	adrift map[spec.AgentID]bool
	// clashed means that some runtime ID is declared twice.
	clashed bool
}

type node struct {
	spec *spec.Agent
	// parent is nil under the host.
	parent   *node
	children map[spec.AgentID]*node
	depth    int
}

// growth is the result of bringing the tree up to date.
type growth struct {
	effects effects
	// agents must be reconciled whole.
	agents []*spec.Agent
	// dismissed lists the tasks that lost their actor; with lostTasks, some for good.
	dismissed []spec.RuntimeID
	lostTasks bool
	clashes   []string
}

func newTree(host spec.Host) tree {
	return tree{
		host: host, agents: map[spec.AgentID]*node{}, adrift: map[spec.AgentID]bool{},
		tasks: map[spec.RuntimeID]messages.Target{}, strays: map[spec.RuntimeID]spec.AgentID{},
	}
}

// everyone lists the agents that are declared or placed.
func (t *tree) everyone(fleet *spec.Fleet) []spec.AgentID {
	var ids []spec.AgentID
	for _, a := range fleet.Agents() {
		ids = append(ids, a.ID)
	}
	for _, id := range sortedKeys(t.agents) {
		if declared(fleet, id) == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// local returns an agent's declaration if it has exactly one, on this host.
func (t *tree) local(fleet *spec.Fleet, id spec.AgentID) *spec.Agent {
	if a := declared(fleet, id); a != nil && a.Host == t.host {
		return a
	}
	return nil
}

// above returns the agent that a hangs under, or nil for the host.
func (t *tree) above(fleet *spec.Fleet, a *spec.Agent) *spec.Agent {
	parent := supervisorOf(fleet, a)
	if parent == nil || t.local(fleet, parent.ID) == nil {
		return nil
	}
	for up, depth := parent, 0; up != nil; up, depth = supervisorOf(fleet, up), depth+1 {
		if depth == spec.MaxChain {
			return nil // A cycle, or a chain too long to tell from one.
		}
	}
	return parent
}

// update brings the changed agents' part of the tree in line with the fleet.
func (t *tree) update(fleet *spec.Fleet, changed []spec.AgentID, full bool) growth {
	var g growth
	t.clashed = t.clashed && !full
	if len(changed) > 0 { // A chain can be mended by a change to another agent.
		for _, id := range sortedKeys(t.adrift) {
			if a := t.local(fleet, id); a != nil && t.above(fleet, a) != nil && !slices.Contains(changed, id) {
				changed = append(slices.Clip(changed), id)
			}
		}
	}
	todo := slices.Clone(changed)
	for _, id := range changed {
		n, a := t.agents[id], t.local(fleet, id)
		switch {
		case n == nil:
		case a == nil || !n.hangsUnder(t.above(fleet, a)):
			g.effects = append(g.effects, messages.Dismiss{Actor: messages.AgentActor(id)})
			todo = t.uproot(n, todo, &g)
		case n.spec != a:
			t.dropTasks(n.spec, a, &g)
		}
	}
	done := make(map[spec.AgentID]bool, len(todo))
	for _, id := range todo {
		if a := t.local(fleet, id); a != nil {
			t.place(fleet, a, done, &g)
		}
	}
	g.lostTasks = slices.ContainsFunc(g.dismissed, func(id spec.RuntimeID) bool { return t.tasks[id].Agent == nil })
	return g
}

func (n *node) hangsUnder(a *spec.Agent) bool {
	if n.parent == nil || a == nil {
		return n.parent == nil && a == nil
	}
	return n.parent.spec.ID == a.ID
}

// uproot forgets a dismissed subtree and adds its agents to todo.
func (t *tree) uproot(n *node, todo []spec.AgentID, g *growth) []spec.AgentID {
	for _, id := range sortedKeys(n.children) {
		todo = t.uproot(n.children[id], append(todo, id), g)
	}
	t.dropTasks(n.spec, nil, g)
	if n.parent != nil {
		delete(n.parent.children, n.spec.ID)
	}
	delete(t.agents, n.spec.ID)
	delete(t.adrift, n.spec.ID)
	return todo
}

// dropTasks dismisses the tasks of old that next does not declare.
func (t *tree) dropTasks(old, next *spec.Agent, g *growth) {
	kept := map[spec.RuntimeID]bool{}
	if next != nil {
		for _, task := range next.Tasks {
			kept[task.RuntimeID] = true
		}
	}
	for _, task := range old.Tasks {
		if t.tasks[task.RuntimeID].Agent == old && !kept[task.RuntimeID] {
			t.dropTask(task.RuntimeID, g)
		}
	}
}

func (t *tree) dropTask(id spec.RuntimeID, g *growth) {
	delete(t.tasks, id)
	delete(t.strays, id)
	g.dismissed = append(g.dismissed, id)
	g.effects = append(g.effects, messages.Dismiss{Actor: messages.TaskActor(id)})
}

func (t *tree) place(fleet *spec.Fleet, a *spec.Agent, done map[spec.AgentID]bool, g *growth) {
	if done[a.ID] {
		return
	}
	done[a.ID] = true
	self := messages.AgentActor(a.ID)
	n := t.agents[a.ID]
	if n == nil {
		n = &node{}
		under := messages.HostActor
		if parent := t.above(fleet, a); parent != nil {
			if t.agents[parent.ID] == nil {
				t.place(fleet, parent, done, g)
			}
			n.hang(a.ID, t.agents[parent.ID])
			under = messages.AgentActor(parent.ID)
		}
		t.agents[a.ID] = n
		// The router may have stood in for this agent's inbox.
		inbox := messages.InboxActor(a.ID)
		g.effects = append(g.effects, messages.Spawn{Actor: self, Under: under},
			messages.Dismiss{Actor: inbox}, messages.Spawn{Actor: inbox, Under: self})
	}
	if n.spec = a; n.parent == nil && a.Supervisor != "" {
		if parent := supervisorOf(fleet, a); parent == nil || parent.Host == t.host {
			t.adrift[a.ID] = true
		}
	}
	g.agents = append(g.agents, a)
	for i := range a.Tasks {
		t.placeTask(fleet, messages.Target{ID: a.Tasks[i].RuntimeID, Agent: a, Task: &a.Tasks[i]}, g)
	}
}

func (n *node) hang(id spec.AgentID, parent *node) {
	if parent.children == nil {
		parent.children = map[spec.AgentID]*node{}
	}
	n.parent, n.depth, parent.children[id] = parent, parent.depth+1, n
}

func (t *tree) placeTask(fleet *spec.Fleet, target messages.Target, g *growth) {
	old, placed := t.tasks[target.ID]
	clash := DeclaredTwice(fleet, t.host, target.ID)
	if placed && (clash || old.Agent == nil || old.Agent.ID != target.Agent.ID) {
		t.dropTask(target.ID, g)
		placed = false
	}
	if clash {
		t.clashed = true
		g.clashes = append(g.clashes, fmt.Sprintf("task '%s' is declared twice, so it is left alone; give one of them another id", target.ID))
		return
	}
	t.tasks[target.ID] = target
	if !placed {
		g.effects = append(g.effects, messages.Spawn{Actor: messages.TaskActor(target.ID), Under: messages.AgentActor(target.Agent.ID)})
	}
}

// targets returns an agent's placed tasks: those chosen, or with no choice all.
func (t *tree) targets(a *spec.Agent, chosen []spec.RuntimeID) []messages.Target {
	if chosen == nil {
		for _, task := range a.Tasks {
			chosen = append(chosen, task.RuntimeID)
		}
	} else {
		chosen = slices.Compact(slices.Sorted(slices.Values(chosen)))
	}
	var list []messages.Target
	for _, id := range chosen {
		if target := t.tasks[id]; target.Agent == a {
			list = append(list, target)
		}
	}
	return list
}

func (t *tree) placeStray(id spec.RuntimeID, owner spec.AgentID) messages.Effect {
	t.tasks[id], t.strays[id] = messages.Target{ID: id}, owner
	return messages.Spawn{Actor: messages.TaskActor(id), Under: messages.HostActor}
}

// forgetStrays dismisses the undeclared tasks that are not being stopped.
func (t *tree) forgetStrays(stopping map[spec.RuntimeID]struct{}) effects {
	var g growth
	for _, id := range sortedKeys(t.strays) {
		if _, busy := stopping[id]; !busy {
			t.dropTask(id, &g)
		}
	}
	return g.effects
}

func (t *tree) depth(a *spec.Agent) int {
	if a == nil || t.agents[a.ID] == nil {
		return 0
	}
	return t.agents[a.ID].depth
}
