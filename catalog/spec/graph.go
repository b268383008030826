package spec

import (
	"iter"
	"slices"
)

// MaxChain bounds a supervisor chain, the agent itself included.
const MaxChain = 64

// Parent returns the agent's supervisor. It is nil when none is declared, and
// when the reference matches no declaration or several.
func (f *Fleet) Parent(a *Agent) *Agent {
	if matches := f.Supervisors(a); len(matches) == 1 {
		return matches[0]
	}
	return nil
}

// Supervisors returns every declaration that the agent's supervisor matches.
func (f *Fleet) Supervisors(a *Agent) []*Agent {
	if a.Supervisor == "" {
		return nil
	}
	matches := f.WithID(AgentID(a.Supervisor))
	// An edge to a declared id holds even when a newcomer's name spells the same.
	if slices.ContainsFunc(matches, func(m *Agent) bool { return m.ExplicitID }) {
		return matches
	}
	matches = append(matches, f.withBusIdentity(a.Supervisor)...)
	return inOrder(append(matches, onHost(f.WithIdentity(Identity(a.Supervisor)), a.Host)...))
}

// ChainFault says why a chain does not reach a top. Its values are issue codes.
type ChainFault string

// The ways in which a chain breaks.
const (
	SupervisorMissing ChainFault = "supervisor-missing"
	SupervisorCycle   ChainFault = "supervisor-cycle"
	SupervisorDepth   ChainFault = "supervisor-depth"
)

// Chain is the way from an agent up to one without a supervisor.
type Chain struct {
	// Ancestors are nearest first, as far as they could be followed, without
	// repeats. Their number is the agent's depth.
	Ancestors []*Agent
	// Top is the last agent reached: the root, unless Fault is set.
	Top   *Agent
	Fault ChainFault
}

// Chain follows the agent's supervisors.
func (f *Fleet) Chain(a *Agent) Chain { return follow(a, f.Parent, nil) }

// Chains yields every agent's chain, resolving each supervisor only once. A
// chain's Ancestors last until the next is yielded.
func (f *Fleet) Chains() iter.Seq2[*Agent, Chain] {
	return func(yield func(*Agent, Chain) bool) {
		parents := make(map[*Agent]*Agent, f.size)
		for parent, children := range f.link().children {
			for _, child := range children {
				parents[child] = parent
			}
		}
		room := make([]*Agent, 0, MaxChain)
		for _, a := range f.Agents() {
			if !yield(a, follow(a, func(a *Agent) *Agent { return parents[a] }, room)) {
				return
			}
		}
	}
}

func follow(a *Agent, parentOf func(*Agent) *Agent, room []*Agent) Chain {
	c := Chain{Top: a, Ancestors: room}
	for c.Top.Supervisor != "" && c.Fault == "" {
		switch parent := parentOf(c.Top); {
		case parent == nil:
			c.Fault = SupervisorMissing
		case parent == a || slices.Contains(c.Ancestors, parent):
			c.Fault = SupervisorCycle
		case len(c.Ancestors)+1 == MaxChain:
			c.Fault = SupervisorDepth
		default:
			c.Ancestors, c.Top = append(c.Ancestors, parent), parent
		}
	}
	return c
}

// Placement returns the agent's chain, and whether the graph vouches for it:
// its ID is unique, its chain is whole and its host has exactly one root.
func (f *Fleet) Placement(a *Agent) (Chain, bool) {
	c := f.Chain(a)
	return c, c.Fault == "" && len(f.WithID(a.ID)) == 1 && len(f.Roots(a.Host)) == 1
}

// links holds the facts that take a look at every agent.
type links struct {
	hosts    []Host
	roots    map[Host][]*Agent
	children map[*Agent][]*Agent
}

func (f *Fleet) link() *links {
	f.linked.Do(func() {
		f.links = links{roots: map[Host][]*Agent{}, children: map[*Agent][]*Agent{}}
		for _, a := range f.Agents() {
			f.links.hosts = append(f.links.hosts, a.Host)
			if a.IsRoot() {
				f.links.roots[a.Host] = append(f.links.roots[a.Host], a)
			} else if parent := f.Parent(a); parent != nil {
				f.links.children[parent] = append(f.links.children[parent], a)
			}
		}
		slices.Sort(f.links.hosts)
		f.links.hosts = slices.Compact(f.links.hosts)
	})
	return &f.links
}

// Hosts lists the hosts that have declarations. Like Roots and Children, its
// first call looks at the whole fleet.
func (f *Fleet) Hosts() []Host { return f.link().hosts }

// Roots returns the host's roots. A sound host has exactly one.
func (f *Fleet) Roots(host Host) []*Agent { return f.link().roots[host] }

// Children returns the agents that a supervises directly.
func (f *Fleet) Children(a *Agent) []*Agent { return f.link().children[a] }
