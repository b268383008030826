package fleet

import (
	"context"
	"errors"
	"slices"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

// Survey is Take for a snapshot in hand, and if any agents are listed, for
// those alone. It observes as a pass does: a foreign pty is asked for one list
// and nothing else. It fails if the runtime cannot be read.
func Survey(scope scope.Scope, snapshot *catalog.Snapshot, only ...*spec.Agent) (Inventory, error) {
	if snapshot.SettingsErr != nil {
		return Inventory{}, snapshot.SettingsErr
	}
	c := newCensus(daemon.Options{Scope: scope, Fixed: &effects.Fixed{Fleet: snapshot.Fleet, Settings: snapshot.Settings}})
	c.open()
	c.Fleet, c.Settings, c.PTYRoot = snapshot.Fleet, snapshot.Settings, c.reader.PTYRoot()
	targets := c.targets()
	if len(only) > 0 {
		wanted := make(map[*spec.Agent]bool, len(only))
		for _, a := range only {
			wanted[a] = true
		}
		targets = slices.DeleteFunc(targets, func(t messages.Target) bool { return !wanted[t.Agent] })
	}
	observed := c.reader.Do(context.Background(), messages.Observe{Targets: targets, Strays: len(only) == 0}).(messages.Observed)
	if observed.Err != "" {
		return Inventory{}, errors.New(observed.Err)
	}
	c.list(targets, observed)
	return c.result(), nil
}
