package fleet

import (
	"slices"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/terminal"
	"github.com/st2/st2/internal/sys/fanout"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
)

const schema = "st2.task-inventory.v2"

// Inventory is what `st2 tasks --json` prints.
type Inventory struct {
	Schema   string    `json:"schema"`
	Catalog  string    `json:"catalog"`
	Host     spec.Host `json:"host"`
	Complete bool      `json:"complete"`
	Errors   []string  `json:"errors"`
	Tasks    []Task    `json:"tasks"`
	// Undeclared lists the live tasks whose declaration is gone.
	Undeclared []Undeclared `json:"undeclared,omitempty"`
}

// Prove observes every local task for itself, and finds its resource target.
// Evidence that moved while it was read makes the inventory incomplete.
func Prove(scope scope.Scope) Inventory {
	files := fsys.OS{}
	r := newReading(scope, Query{Observe: true, Launches: true})
	r.proving = true
	before, _ := catalog.ReadGeneration(files, scope.Catalog) // Loading reports a bad one.
	loader := catalog.NewLoader(files, scope.Catalog, scope.Host)
	loader.Parallel = true
	var change catalog.Change
	refresh := func() (declared *catalog.Snapshot, err error) {
		declared, change, err = loader.RefreshAll()
		return declared, err
	}
	if r.load(refresh) && r.take().Catalog.SettingsErr == nil {
		r.locateAll()
		ptyRoot := r.Catalog.Settings.PTYRoot
		loaded := r.load(refresh)
		if after, _ := catalog.ReadGeneration(files, scope.Catalog); loaded && (after != before || len(change.Changed) > 0 || r.Catalog.Settings.PTYRoot != ptyRoot) {
			r.fail("the catalog changed while the tasks were observed")
		}
	}
	if r.Tasks == nil {
		r.Tasks = []Task{} // In JSON a list, never null.
	}
	return Inventory{schema, scope.Catalog, scope.Host, len(r.Errors) == 0, r.Errors, r.Tasks, r.Undeclared}
}

// locateAll finds the resource targets. A foreign pty gives no start token, so
// its holder's is believed only if it is the same before and after the holder
// has answered as that generation.
func (r *reading) locateAll() {
	pty := terminal.Find()
	holders := make([]proc.ID, len(r.Tasks))
	fanout.Each(len(r.Tasks), func(i int) {
		switch t := &r.Tasks[i]; {
		case t.Runtime.State != Alive || t.Frozen:
		case pty.Native || t.Seen.Generation.Kind != spec.PTY:
			t.Runtime.ResourceTarget = locate(proc.ID(t.Evidence.Process))
		default:
			if holder, err := proc.Identify(*t.Runtime.PID); err == nil {
				holders[i] = holder
			}
		}
	})
	if !slices.ContainsFunc(holders, func(holder proc.ID) bool { return holder.PID != 0 }) {
		return
	}
	answered, err := pty.Answering(r.PTYRoot)
	for i, holder := range holders {
		t := &r.Tasks[i]
		switch gen, ok := answered[t.RuntimeID]; {
		case !ok || holder.PID == 0:
		case gen == t.Seen.Generation:
			t.Runtime.ResourceTarget = locate(holder)
		case err == nil:
			t.Runtime.ResourceTarget = unavailable(generationChanged)
		}
	}
}

// locate finds a process's resource target, and then proves that it was that process's.
func locate(id proc.ID) ResourceTarget {
	target := resourceTarget(id.PID)
	switch presence, _ := id.Probe(); {
	case id.Start == 0 || presence == proc.Gone || presence == proc.Unknown:
		return unavailable(processUnavailable)
	case presence == proc.Reused:
		return unavailable(generationChanged)
	}
	return target
}
