package doctor

import (
	"errors"
	"maps"
	"slices"

	"github.com/st2/st2/internal/setup/syncthing"
	"github.com/st2/st2/internal/sys/fsys"
)

// sync says nothing about a catalog that stays on one host.
func (e *exam) sync() {
	const label = "sync rules keep private files on this host"
	rules := syncthing.RulesFor(fsys.OS{}, e.snapshot, e.context)
	switch err := rules.Check(); {
	case errors.Is(err, syncthing.ErrNotShared):
	case err != nil:
		e.fail(label, "%v", err)
	default:
		e.pass(label)
		for _, path := range rules.Conflicts() {
			e.advise("sync conflict "+path, "merge this copy into the original, then delete it")
		}
	}
	now, lives := e.fleet.Taken, e.fleet.Hosts
	for _, host := range slices.Sorted(maps.Keys(lives)) {
		if life := lives[host]; life.Silent && host != e.scope.Host {
			e.advise("host "+string(host), "%s: check `st2 sync status` here, and that `st2 up` runs there", life.Describe(now))
		}
	}
}
