package effects

import (
	"path/filepath"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/daemon/store/jobs"
	"github.com/st2/st2/internal/sys/fsys"
)

// hostLockBytes is more than a PID takes.
const hostLockBytes = 16

// dropLitter deletes what killed writers have left. It lists every agent's
// folders, so it runs once an hour, and not as a supervisor starts.
func (p *Performer) dropLitter() {
	now := p.Bus.Now()
	if p.litterDropped.IsZero() {
		p.litterDropped = now
	}
	if now.Sub(p.litterDropped).Abs() < fsys.AbandonedAfter {
		return
	}
	p.litterDropped = now
	const temp = ".tmp-"
	// The catalog's own folder is its author's. All that st2 writes there is the host lock.
	fsys.DropAbandoned(p.fs, p.Scope.Catalog, temp, now, func(i fsys.Info) bool { return i.Size <= hostLockBytes })
	for _, dir := range []string{
		p.Scope.SupervisorDir(), filepath.Join(p.Scope.Catalog, catalog.InboxDir), filepath.Join(p.Scope.Catalog, jobs.Dir, string(p.Scope.Host)),
	} {
		fsys.DropAbandoned(p.fs, dir, temp, now, nil)
		entries, _ := p.fs.ReadDir(dir) // Or the next hour does.
		for _, e := range entries {
			if e.Type.IsDir() {
				fsys.DropAbandoned(p.fs, filepath.Join(dir, e.Name), temp, now, nil)
			}
		}
	}
	for _, a := range p.current().fleet.OnHost(p.Scope.Host) {
		p.Bus.Agent(a.Source.Dir).DropAbandoned()
	}
}
