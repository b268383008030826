package top

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/ptyd/client"
)

// reading is one reading of everything but the agents' own state.
type reading struct {
	// agents is in the order of the supervisor tree.
	agents               []*agent
	ptyRoot              string
	problem              string
	openFaults, troubled int
	supervised           bool

	// signs, taken and cost decide when it is read again.
	signs signs
	taken time.Time
	cost  time.Duration
}

// agent is one row.
type agent struct {
	*spec.Agent
	// branch draws its place in the tree.
	branch string
	remote bool
	// life is its host's, in a synced catalog.
	life   *hosts.Life
	tasks  []fleet.Task
	faults []messages.Episode
}

// signs are the stats of the files and folders that change when a task, a park,
// a fault or a transaction does.
type signs [6]fsys.Info

func readSigns(scope scope.Scope, ptyRoot string) (s signs) {
	store := records.Open(fsys.OS{}, scope)
	for i, path := range [len(s)]string{
		store.ExecDir(), store.ParkDir(), ptyRoot, faults.Open(bus.Real(), scope).Dir(),
		filepath.Join(scope.Catalog, catalog.GenerationFile), scope.Catalog,
	} {
		s[i], _ = fsys.OS{}.Stat(path) // A missing one is a state too.
	}
	return s
}

func readFleet(scope scope.Scope, ptyRoot string) reading {
	f := reading{signs: readSigns(scope, ptyRoot), taken: time.Now(), supervised: daemon.ReadHostLock(scope).Live}
	inv := fleet.Take(scope)
	f.ptyRoot = inv.PTYRoot
	if len(inv.Errors) > 0 {
		f.problem = inv.Errors[0]
	}
	if inv.Fleet != nil {
		f.agents = arrange(inv.Fleet, scope.Host)
		lives := hosts.Open(fsys.OS{}, scope.Catalog).Lives(inv.Fleet.Agents(), f.taken)
		for _, a := range f.agents {
			if life, synced := lives[a.Host]; synced && a.remote {
				a.life = &life
			}
		}
	}
	byID := make(map[spec.AgentID]*agent, len(f.agents))
	for _, a := range f.agents {
		byID[a.ID] = a
	}
	for _, t := range inv.Tasks {
		byID[t.Agent].tasks = append(byID[t.Agent].tasks, t)
	}
	open, _ := faults.Open(bus.Real(), scope).Unattended(inv.Fleet) // `st2 faults` names an unreadable one.
	for _, e := range open {
		if a := byID[e.Agent]; a != nil {
			a.faults = append(a.faults, e)
		}
	}
	for _, a := range f.agents {
		if a.troubled() {
			f.troubled++
		}
	}
	f.openFaults, f.cost = len(open), time.Since(f.taken)
	return f
}

// arrange walks the supervisor graph, this host's trees first. Agents in a cycle come last.
func arrange(declared *spec.Fleet, host spec.Host) []*agent {
	var rows []*agent
	placed := map[*spec.Agent]bool{}
	var walk func(a *spec.Agent, indent, joint string)
	walk = func(a *spec.Agent, indent, joint string) {
		if placed[a] {
			return
		}
		placed[a] = true
		rows = append(rows, &agent{Agent: a, branch: indent + joint, remote: a.Host != host})
		indent += map[string]string{"├ ": "│ ", "└ ": "  "}[joint]
		children := declared.Children(a)
		for i, child := range children {
			if i == len(children)-1 {
				walk(child, indent, "└ ")
			} else {
				walk(child, indent, "├ ")
			}
		}
	}
	rank := func(a *spec.Agent) int {
		switch {
		case declared.Parent(a) != nil:
			return 2
		case a.Host != host:
			return 1
		}
		return 0
	}
	for _, a := range slices.SortedStableFunc(slices.Values(declared.Agents()), func(a, b *spec.Agent) int { return cmp.Compare(rank(a), rank(b)) }) {
		walk(a, "", "")
	}
	return rows
}

// glance is what changes too often to wait for the next reading of the fleet.
type glance struct {
	states map[spec.AgentID]fleet.Row
	// preview is the screen, or the log, of the agent that it is of.
	preview string
	of      spec.AgentID
	signs   signs
}

func readGlance(scope scope.Scope, ptyRoot string, visible []*agent, selected *agent) glance {
	g := glance{states: make(map[spec.AgentID]fleet.Row, len(visible)), signs: readSigns(scope, ptyRoot)}
	for _, a := range visible {
		g.states[a.ID] = fleet.WithHosts(bus.Real(), scope, fleet.Describe(bus.Real(), a.Agent, fleet.WithMail))[0]
	}
	if selected == nil || len(selected.tasks) == 0 {
		return g
	}
	g.of = selected.ID
	if t := selected.foremost(); t.Kind == spec.PTY {
		// The whole view waits for this, so a holder that is frozen must not hold it up.
		ctx, cancel := context.WithTimeout(context.Background(), client.RequestLimit)
		defer cancel()
		g.preview, _ = client.New(ptyRoot).Peek(ctx, string(t.RuntimeID), client.PeekOptions{Plain: true})
	} else {
		g.preview = proc.LogTail(effects.LogPath(scope.Catalog, t.RuntimeID))
	}
	return g
}

// foremost is the task that stands for the agent: its main one, else a terminal, else the first.
func (a *agent) foremost() fleet.Task {
	main := slices.IndexFunc(a.tasks, func(t fleet.Task) bool { return t.Task == spec.MainTask })
	terminal := slices.IndexFunc(a.tasks, func(t fleet.Task) bool { return t.Kind == spec.PTY })
	if main >= 0 {
		return a.tasks[main]
	}
	return a.tasks[max(terminal, 0)]
}

// tasksThat lists the IDs of some of the agent's tasks.
func (a *agent) tasksThat(are func(fleet.Task) bool) []string {
	var ids []string
	for _, t := range a.tasks {
		if are(t) {
			ids = append(ids, string(t.RuntimeID))
		}
	}
	return ids
}

func parked(t fleet.Task) bool  { return t.Parked != nil }
func drifted(t fleet.Task) bool { return t.Launch.State == fleet.Drifted }
