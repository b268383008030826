package fleet

import (
	"cmp"
	"context"
	"slices"

	"github.com/st2/st2/actors/custody"
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/internal/sys/fanout"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// reading is a Snapshot being taken.
type reading struct {
	*Snapshot
	query Query
	bus   bus.Bus
	// proving is for Prove. A hurried one waits for no pass. An unasked one has no verdicts or faults.
	proving, hurried, unasked bool

	bySpec    map[*spec.Agent]*Agent
	standings map[spec.RuntimeID]control.Standing
	reader    *effects.Performer
	judge     custody.Judge
}

// Read takes a Snapshot. It holds every edit that was saved before the call,
// and what a resident supervisor has made of it.
func Read(scope scope.Scope, q Query) *Snapshot { return newReading(scope, q).take() }

func newReading(scope scope.Scope, q Query) *reading {
	b := bus.Real()
	return &reading{Snapshot: &Snapshot{Scope: scope, Taken: b.Now(), Catalog: q.Catalog, Errors: []string{}}, query: q, bus: b}
}

// load reads the catalog without its lock, as a diagnostic may. It still heeds the fences.
func (r *reading) load(read func() (*catalog.Snapshot, error)) bool {
	err := catalog.CheckFences(fsys.OS{}, r.Scope.Catalog)
	if err == nil {
		_, err = catalog.ReadGeneration(fsys.OS{}, r.Scope.Catalog)
	}
	if err == nil {
		r.Catalog, err = read()
	}
	if err != nil {
		r.Catalog = nil
		r.failWith(err)
		return false
	}
	r.Catalog = r.Catalog.AsRun(fsys.OS{})
	return true
}

func (r *reading) take() *Snapshot {
	if r.Catalog == nil && !r.load(func() (*catalog.Snapshot, error) { return catalog.Load(fsys.OS{}, r.Scope.Catalog, r.Scope.Host) }) {
		return r.Snapshot
	}
	_, broken := r.Catalog.Issues().Lines()
	for _, line := range broken {
		r.fail("%s", line)
	}
	r.listAgents()
	r.askSupervisor()
	if err := r.Catalog.SettingsErr; err != nil {
		r.failWith(err) // The PTY root is unknown, so nothing may be called absent.
		r.Tasks = nil
	} else {
		if r.observe(); r.proving {
			r.explainDowns()
		}
		r.addParks()
	}
	if !r.unasked {
		r.addFaults()
		r.addJobs()
	}
	r.addBudgets()
	r.joinTasks()
	fanout.Each(len(r.Agents), func(i int) { r.describe(r.Agents[i]) })
	return r.Snapshot
}

func (r *reading) joinTasks() {
	for i := range r.Tasks {
		a := r.bySpec[r.Tasks[i].Target.Agent]
		a.Tasks = append(a.Tasks, &r.Tasks[i])
	}
}

// listAgents makes a row for each agent and each local task.
func (r *reading) listAgents() {
	declared := r.query.Only
	if len(declared) == 0 {
		declared = r.Catalog.Fleet.Agents()
	}
	r.Names, r.bySpec = catalog.Names{Fleet: r.Catalog.Fleet, Host: r.Scope.Host}, make(map[*spec.Agent]*Agent, len(declared))
	for _, a := range declared {
		r.list(a, "")
	}
	if len(r.query.Only) == 0 {
		r.listUnloaded()
	}
	slices.SortFunc(r.Agents, func(x, y *Agent) int {
		if order := cmp.Compare(x.Identity, y.Identity); order != 0 {
			return order
		}
		return spec.CompareAgents(x.Spec, y.Spec)
	})
	r.sortTasks()
	r.Hosts = hosts.Open(r.bus.FS, r.Scope.Catalog).Lives(declared, r.Taken)
}

func (r *reading) listUnloaded() {
	var unloaded []*spec.Agent
	for _, flawed := range r.Catalog.Flawed() {
		// A block that is only begun takes its name from the folder, and is no second agent.
		a, last := flawed.Agent, len(unloaded)-1
		if flawed.Loaded || last >= 0 && unloaded[last].Source.Path == a.Source.Path && unloaded[last].Identity == a.Identity {
			continue
		}
		r.list(a, flawed.Issue.String())
		unloaded = append(unloaded, a)
	}
	if len(unloaded) > 0 {
		r.Names.Fleet = r.Names.Fleet.With(nil, unloaded)
	}
}

func (r *reading) list(a *spec.Agent, loadError string) {
	if r.bySpec[a] != nil {
		return
	}
	row := newAgent(a)
	row.Remote, row.LoadError = a.Host != r.Scope.Host, loadError
	r.bySpec[a], r.Agents = row, append(r.Agents, row)
	if row.Remote || loadError != "" {
		return
	}
	if len(r.Catalog.Fleet.WithID(a.ID)) > 1 {
		r.fail("agent ID '%s' is declared twice", a.ID)
	}
	for i := range a.Tasks {
		r.Tasks = append(r.Tasks, newTask(a, &a.Tasks[i]))
	}
}

func (r *reading) sortTasks() {
	slices.SortStableFunc(r.Tasks, func(a, b Task) int {
		return cmp.Or(cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Task, b.Task), cmp.Compare(a.RuntimeID, b.RuntimeID))
	})
}

// openReader readies the performer through which processes are looked at.
func (r *reading) openReader(ptyRoot string) {
	fixed := &effects.Fixed{Fleet: r.Catalog.Fleet, Settings: r.Catalog.Settings}
	r.reader = daemon.Reader(daemon.Options{Scope: r.Scope, Fixed: fixed, PTYRoot: ptyRoot})
	opened := r.reader.Do(context.Background(), messages.OpenPass{Full: true}).(messages.PassOpened)
	if r.PTYRoot = r.reader.PTYRoot(); opened.Blocked != "" {
		r.fail("%s", opened.Blocked)
	}
	registers, err := hosts.NewRegistry(fsys.OS{}, r.Scope).Read()
	if err != nil {
		r.fail("%v", err)
	}
	r.judge = custody.NewJudge(r.Scope.Catalog, r.Scope.Host, registers)
}

func (r *reading) addFaults() {
	store := faults.Open(r.bus, r.Scope)
	lasting, err := store.Lasting()
	if r.FaultsErr = err; len(lasting) == 0 {
		return
	}
	r.Faults, r.FaultsErr = store.Unattended(r.Catalog.Fleet)
	byID := make(map[spec.AgentID]*Agent, len(r.Agents))
	for _, a := range r.Agents {
		byID[a.ID] = a
	}
	for _, e := range lasting {
		if a := byID[e.Agent]; a != nil && !e.Ended {
			a.lasting = append(a.lasting, e)
		}
	}
	for _, e := range r.Faults {
		if a := byID[e.Agent]; a != nil {
			a.Faults = append(a.Faults, e)
		}
	}
}
