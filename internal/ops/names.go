package ops

import (
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
)

func loadNames(sc scope.Scope) catalog.Names {
	return catalog.LoadNames(fsys.OS{}, sc.Catalog, sc.Host)
}
