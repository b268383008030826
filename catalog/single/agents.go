package single

import (
	"cmp"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// members reads an agent, or every agent of a team.
func (p *parser) members(n *kdl.Node, prefix string, env spec.Pairs) []Agent {
	label := prefix + p.label(n)
	env = p.ownEnv(n, env)
	if n.Name == "agent" {
		return []Agent{p.agent(n, spec.AgentID(label), env)}
	}
	var agents []Agent
	for c := range children(n) {
		switch c.Name {
		case "env":
		case "agent", "team":
			agents = append(agents, p.members(c, label+".", env)...)
		default:
			p.unknown(c, "env, agent or team")
		}
	}
	return agents
}

func (p *parser) agent(n *kdl.Node, id spec.AgentID, env spec.Pairs) Agent {
	a := Agent{ID: id, Env: env}
	p.claim(n, spec.RuntimeID(id))
	texts := map[string]*string{
		"command": &a.Command, "workspace": &a.Workspace, "supervisor": &a.Supervisor, "name": &a.Name, "description": &a.Description,
	}
	for c := range children(n) {
		switch text := texts[c.Name]; {
		case text != nil:
			*text = p.text(c)
		case c.Name == "ding":
			ding := p.exec(c, spec.RuntimeID(id)+"."+spec.DingTask, env)
			a.Ding = &ding
		case c.Name == "exec":
			leaf := p.label(c)
			if leaf != string(id) && !strings.HasPrefix(leaf, string(id)+".") {
				leaf = string(id) + "." + leaf
			}
			a.Execs = append(a.Execs, p.exec(c, spec.RuntimeID(leaf), env))
		case c.Name != "env":
			p.unknown(c, "command, workspace, supervisor, env, name, description, ding or exec")
		}
	}
	p.require(n, a.Command != "", "command")
	if a.Name != "" {
		p.check(n, spec.CheckName(a.Name))
	}
	if a.Description != "" {
		p.check(n, spec.CheckDescription(a.Description))
	}
	return a
}

func (p *parser) exec(n *kdl.Node, id spec.RuntimeID, env spec.Pairs) Exec {
	e := Exec{ID: id, Env: p.ownEnv(n, env)}
	p.claim(n, id)
	for c := range children(n) {
		switch {
		case c.Name == "command" && n.Name == "exec":
			e.Command = p.text(c)
		case c.Name != "env":
			p.unknown(c, "env, or in an exec also command")
		}
	}
	p.require(n, n.Name != "exec" || e.Command != "", "command")
	return e
}

// claim refuses a runtime ID that is unsafe or taken.
func (p *parser) claim(n *kdl.Node, id spec.RuntimeID) {
	p.check(n, id.Check())
	if p.ids[id] {
		p.fail(n, "the ID '%s' is already taken: rename one of the two", id)
	}
	p.ids[id] = true
}

func (a Agent) tasks() []spec.Task {
	tasks := []spec.Task{{
		Name: spec.MainTask, RuntimeID: spec.RuntimeID(a.ID), Kind: spec.PTY, Command: a.Command, Env: a.Env, Lifecycle: spec.Service,
	}}
	if d := a.Ding; d != nil {
		tasks = append(tasks, spec.Task{Name: spec.DingTask, RuntimeID: d.ID, Kind: spec.Exec, Env: d.Env, Lifecycle: spec.Service, Derived: true})
	}
	for _, e := range a.Execs {
		// Under its whole ID, so that no leaf is taken for the main task.
		tasks = append(tasks, spec.Task{Name: string(e.ID), RuntimeID: e.ID, Kind: spec.Exec, Command: e.Command, Env: e.Env, Lifecycle: spec.Service})
	}
	slices.SortStableFunc(tasks, func(a, b spec.Task) int { return cmp.Compare(a.Name, b.Name) })
	return tasks
}
