package fleet

import (
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/terminal"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

// MarkStuck fills in Stuck for the local agents. It observes only those that
// show a sign of work, and runs no foreign pty: listing agents must stay cheap.
func MarkStuck(scope scope.Scope, rows []Row) {
	var suspects []*spec.Agent
	rowOf := map[*spec.Agent]*Row{}
	for i, r := range rows {
		working := r.Status == bus.Busy || r.ObservedState != nil && r.ObservedState.State != bus.HarnessIdle
		if working && r.Agent.Host == scope.Host {
			suspects, rowOf[r.Agent] = append(suspects, r.Agent), &rows[i]
		}
	}
	if len(suspects) == 0 || !terminal.Find().Native {
		return
	}
	settings, err := catalog.LoadSettings(fsys.OS{}, scope.Catalog)
	// What cannot be observed is not known to be stuck.
	inv, _ := Survey(scope, &catalog.Snapshot{Fleet: spec.NewFleet(suspects), Settings: settings, SettingsErr: err}, suspects...)
	for _, t := range inv.Tasks {
		if t.Stuck != nil {
			rowOf[t.Target.Agent].Stuck = t.Stuck
		}
	}
}
