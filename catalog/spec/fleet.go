package spec

import (
	"cmp"
	"slices"
	"sync"
)

// Fleet is an immutable index of declarations. Every list that it returns is
// in declaration order, by path and then by place in the file, and must not
// be changed.
type Fleet struct {
	index       index
	size        int
	explicitIDs int

	// Facts about the whole fleet are worked out on first use, so that With
	// never pays for them.
	listed sync.Once
	agents []*Agent
	linked sync.Once
	links  links
}

// NewFleet indexes agents, duplicates included.
func NewFleet(agents []*Agent) *Fleet {
	f := new(Fleet).With(nil, agents)
	f.listed.Do(func() { f.agents = inOrder(slices.Clone(agents)) })
	return f
}

// With returns the fleet without removed, which must be members, and with
// added. Its cost depends on those two alone.
func (f *Fleet) With(removed, added []*Agent) *Fleet {
	edit := indexEdit{index: f.index}
	next := &Fleet{size: f.size - len(removed) + len(added), explicitIDs: f.explicitIDs}
	for _, a := range removed {
		edit.remove(a)
		if a.ExplicitID {
			next.explicitIDs--
		}
	}
	for _, a := range added {
		edit.add(a)
		if a.ExplicitID {
			next.explicitIDs++
		}
	}
	next.index = edit.index
	return next
}

// Since returns what With would take to make f of earlier. If one was derived
// from the other, its cost depends on the difference alone.
func (f *Fleet) Since(earlier *Fleet) (removed, added []*Agent) {
	return inOrder(earlier.index.without(&f.index)), inOrder(f.index.without(&earlier.index))
}

// Len counts the declarations.
func (f *Fleet) Len() int { return f.size }

// HasExplicitIDs reports whether any declaration has an id.
func (f *Fleet) HasExplicitIDs() bool { return f.explicitIDs > 0 }

// Agents returns every declaration. The first call sorts the whole fleet.
func (f *Fleet) Agents() []*Agent {
	f.listed.Do(func() { f.agents = inOrder(slices.AppendSeq(make([]*Agent, 0, f.size), f.unordered)) })
	return f.agents
}

func (f *Fleet) unordered(yield func(*Agent) bool) {
	for _, node := range f.index {
		if node == nil {
			continue
		}
		for _, bucket := range node {
			for _, e := range bucket {
				if e.key == byID && !yield(e.agent) {
					return
				}
			}
		}
	}
}

// OnHost returns the declarations pinned to host.
func (f *Fleet) OnHost(host Host) []*Agent { return onHost(slices.Clone(f.Agents()), host) }

// WithID returns every declaration of an ID. More than one is a conflict.
func (f *Fleet) WithID(id AgentID) []*Agent { return f.index.find(byID, string(id)) }

// InFile returns the declarations of one file, named by its absolute path.
func (f *Fleet) InFile(path string) []*Agent { return f.index.find(byPath, path) }

// DeclaresIn reports whether a folder anchors some agent's state.
func (f *Fleet) DeclaresIn(dir string) bool {
	for range f.index.entries(byDir, dir) {
		return true
	}
	return false
}

// Housemate returns another agent, not retired, that is declared in a's folder
// and so has the same inbox, presence and context. As a rule there is none.
func (f *Fleet) Housemate(a *Agent) *Agent {
	var found []*Agent
	for e := range f.index.entries(byDir, a.Source.Dir) {
		if other := e.agent; other.ID != a.ID && other.Desired.State != Retired {
			found = append(found, other)
		}
	}
	if len(found) == 0 {
		return nil
	}
	return slices.MinFunc(found, CompareAgents)
}

// WithIdentity returns the declarations of a bare identity, on any host.
func (f *Fleet) WithIdentity(identity Identity) []*Agent {
	return f.index.find(byIdentity, string(identity))
}

// WithAddress returns the declarations with a bare effective address, on any
// host, retired ones included.
func (f *Fleet) WithAddress(address Address) []*Agent {
	found := append(f.index.find(byAddress, string(address)), f.WithIdentity(Identity(address))...)
	return inOrder(only(found, func(a *Agent) bool { return a.Address == address }))
}

// TaskRef is a task with its agent.
type TaskRef struct {
	Agent *Agent
	Task  *Task
}

// CountTasks returns how often host declares a task with that ID.
func (f *Fleet) CountTasks(host Host, id RuntimeID) (n int) {
	for _, ref := range f.WithRuntimeID(id) {
		if ref.Agent.Host == host {
			n++
		}
	}
	return n
}

// WithRuntimeID returns every task with that ID, on any host.
func (f *Fleet) WithRuntimeID(id RuntimeID) []TaskRef {
	var found []TaskRef
	for e := range f.index.entries(byTask, string(id)) {
		found = append(found, TaskRef{e.agent, &e.agent.Tasks[e.task]})
	}
	slices.SortStableFunc(found, func(a, b TaskRef) int { return CompareAgents(a.Agent, b.Agent) })
	return found
}

// ComparePaths orders paths folder by folder, as a walk meets them.
func ComparePaths(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}

// CompareAgents is declaration order.
func CompareAgents(a, b *Agent) int {
	if c := ComparePaths(a.Source.Path, b.Source.Path); c != 0 {
		return c
	}
	return cmp.Or(cmp.Compare(a.Source.Index, b.Source.Index), cmp.Compare(a.ID, b.ID))
}

// inOrder sorts agents and drops repeats, in place.
func inOrder(agents []*Agent) []*Agent {
	slices.SortFunc(agents, CompareAgents)
	return slices.Compact(agents)
}

// only filters agents in place.
func only(agents []*Agent, keep func(*Agent) bool) []*Agent {
	return slices.DeleteFunc(agents, func(a *Agent) bool { return !keep(a) })
}

func onHost(agents []*Agent, host Host) []*Agent {
	return only(agents, func(a *Agent) bool { return a.Host == host })
}
