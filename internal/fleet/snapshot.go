// Package fleet is the read model. A Snapshot joins the catalog, the
// supervisor's verdicts, the bus and the drivers' reports, and gives each agent
// its state; views render it. Reading changes nothing and fails closed: what
// cannot be proved is unknown, never absent.
package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

// Snapshot is a fleet at one moment, as one host sees it.
type Snapshot struct {
	Scope scope.Scope
	Taken time.Time
	// Catalog is nil if it could not be read.
	Catalog *catalog.Snapshot
	// Names also knows the agents whose files do not load.
	Names      catalog.Names
	PTYRoot    string
	Supervisor Supervisor

	// Agents holds those of every host, by HOST.IDENTITY.
	Agents []*Agent
	// Tasks holds this host's, by agent ID and name.
	Tasks      []Task
	Undeclared []Undeclared
	// Hosts is nil unless the catalog is synced.
	Hosts map[spec.Host]hosts.Life
	// Faults holds the open ones. FaultsErr means that some could not be read.
	Faults    []messages.Episode
	FaultsErr error
	// Jobs holds this host's open ones, with Query.Jobs. JobsErr means that some could not be read.
	Jobs    []Job
	JobsErr error
	// Launcher is set with Query.Launches.
	Launcher Launcher

	// Err says that the catalog or the runtime could not be read. Errors has
	// that, and every other thing that could not be proved.
	Err    error
	Errors []string
}

// Query says what a Snapshot must hold. The zero value gives every agent's state.
type Query struct {
	// Catalog is one that the caller has read already, and Only some of its agents.
	Catalog *catalog.Snapshot
	Only    []*spec.Agent
	// Mail adds each agent's Mail.
	Mail bool
	// Jobs adds the whole queue. Each agent has its own Job without that.
	Jobs bool
	// Launches adds each task's Launch and Evidence.
	Launches bool
	// Observe looks at every process as a pass does, and takes the supervisor's
	// word for none. A foreign pty is asked for one list and nothing else.
	Observe bool
	// Patience bounds the wait for the supervisor. The default is a second.
	Patience time.Duration
}

func (s *Snapshot) fail(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if i, found := slices.BinarySearch(s.Errors, line); !found {
		s.Errors = slices.Insert(s.Errors, i, line)
	}
}

func (s *Snapshot) failWith(err error) {
	s.Err = cmp.Or(s.Err, err)
	s.fail("%v", err)
}

// Advice says what to do about a host that nothing supervises, and is empty otherwise.
func (s *Snapshot) Advice() string {
	wanted := func(a *Agent) bool { return !a.Remote && a.DesiredState == spec.Running }
	if s.Supervisor.Running || !slices.ContainsFunc(s.Agents, wanted) {
		return ""
	}
	return "no supervisor is running, so nothing is started or restarted: run `st2 up`"
}

// Lasting lists the faults whose condition still holds, answered or not.
func (a *Agent) Lasting() []messages.Episode { return a.lasting }

// Holder says who has a fault, or how it was closed.
func (s *Snapshot) Holder(e messages.Episode) string { return faults.Standing(e, s.Catalog.Fleet) }

// Branch is an agent in its place in the supervisor graph.
type Branch struct {
	*Agent
	Depth int
	// Last marks the last of its supervisor's agents.
	Last bool
}

// Tree walks the supervisor graph, this host's trees first. Agents in a cycle come last.
func (s *Snapshot) Tree() []Branch {
	bySpec := make(map[*spec.Agent]*Agent, len(s.Agents))
	for _, a := range s.Agents {
		bySpec[a.Spec] = a
	}
	var roots []*Agent
	children := map[*Agent][]*Agent{}
	for _, a := range s.Agents {
		if parent := bySpec[s.Names.Fleet.Parent(a.Spec)]; parent != nil {
			children[parent] = append(children[parent], a)
		} else {
			roots = append(roots, a)
		}
	}
	tree, placed := make([]Branch, 0, len(s.Agents)), map[*Agent]bool{}
	var walk func(Branch)
	walk = func(b Branch) {
		if placed[b.Agent] {
			return
		}
		placed[b.Agent], tree = true, append(tree, b)
		for i, child := range children[b.Agent] {
			walk(Branch{Agent: child, Depth: b.Depth + 1, Last: i == len(children[b.Agent])-1})
		}
	}
	local := slices.DeleteFunc(slices.Clone(roots), func(a *Agent) bool { return a.Remote })
	for _, a := range slices.Concat(local, roots, s.Agents) {
		walk(Branch{Agent: a})
	}
	return tree
}
