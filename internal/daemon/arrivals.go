package daemon

import (
	"strings"

	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/sys/fsys"
)

// arrived answers an Arrivals, for a folder of the catalog in which no other machine can write.
func (l *loop) arrived(r control.Request) control.Reply {
	if !strings.HasPrefix(r.Folder, l.options.Scope.Catalog+"/") || !fsys.ReportsEveryChange(r.Folder) {
		return control.Reply{}
	}
	return control.Reply{Arrived: l.arrivals.Since(r.Folder, r.From)}
}
