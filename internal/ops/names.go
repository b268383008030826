package ops

import (
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
)

type names struct{ fleet.Names }

func loadNames(sc scope.Scope) names {
	declared := spec.NewFleet(nil)
	if snapshot, err := catalog.Load(fsys.OS{}, sc.Catalog, sc.Host); err == nil {
		declared = snapshot.Fleet
	}
	return names{fleet.Names{Fleet: declared, Host: sc.Host}}
}
