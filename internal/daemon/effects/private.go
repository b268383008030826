package effects

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/sys/fsys"
)

// KeepPrivate closes to other users all that st2 stores in the catalog. The
// declarations are their author's, and keep their modes.
func (p *Performer) KeepPrivate() error {
	root, fleet := p.Scope.Catalog, p.current().fleet
	var errs []error
	for _, dir := range []string{catalog.ControlDir, catalog.LogsDir, catalog.PTYDir, catalog.SyncDir, catalog.InboxDir} {
		errs = append(errs, fsys.KeepPrivate(p.fs, filepath.Join(root, dir)))
	}
	if fleet == nil {
		return errors.Join(errs...)
	}
	var dirs []string
	for _, a := range fleet.Agents() {
		dirs = append(dirs, a.Source.Dir)
	}
	// Mail stays behind when a declaration is deleted or stops parsing.
	for _, host := range p.folders(filepath.Join(root, catalog.AgentsDir)) {
		dirs = append(dirs, p.folders(host)...)
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		errs = append(errs, p.Bus.Agent(dir).KeepPrivate())
	}
	return errors.Join(errs...)
}

func (p *Performer) folders(dir string) []string {
	entries, _ := p.fs.ReadDir(dir) // What we cannot list, others cannot either.
	var folders []string
	for _, e := range entries {
		if e.Type.IsDir() {
			folders = append(folders, filepath.Join(dir, e.Name))
		}
	}
	return folders
}
