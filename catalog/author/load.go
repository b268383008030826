package author

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

func (c Catalog) loader(f fsys.FS) *catalog.Loader {
	l := catalog.NewLoader(f, c.Root, c.Host)
	l.Parallel = c.Workers > 1
	return l
}

func (c Catalog) load(f fsys.FS) (*catalog.Snapshot, error) { return catalog.Load(f, c.Root, c.Host) }

// loadWhole refuses a catalog with a broken file, which might declare anything.
func (c Catalog) loadWhole() (*catalog.Snapshot, error) {
	s, err := c.load(c.FS)
	if err != nil {
		return nil, err
	}
	if err := s.Issues().Err(); err != nil {
		return nil, fmt.Errorf("cannot load the whole catalog; repair it first:\n%w", err)
	}
	return s, nil
}

// loadObserved also refuses a folder or link that could hide a declaration.
func (c Catalog) loadObserved() (*catalog.Snapshot, error) {
	s, err := c.loadWhole()
	if err != nil {
		return nil, err
	}
	issues := s.Issues()
	if i := slices.IndexFunc(issues, func(i catalog.Issue) bool { return i.Code == catalog.CatalogIncomplete }); i >= 0 {
		return nil, fmt.Errorf("cannot see the whole catalog: %s", issues[i])
	}
	return s, nil
}

func (c Catalog) decode(path string, data []byte) ([]*spec.Agent, error) {
	file := catalog.Decode(c.Root, path, data, c.Host)
	return file.Agents, file.Issues.Err()
}

func (c Catalog) context(s *catalog.Snapshot) spec.Context {
	ctx := c.Launch
	ctx.Catalog, ctx.PTYRoot = c.Root, s.Settings.EffectivePTYRoot(c.Root, ctx.Ambient)
	return ctx
}

// share takes a reader's lock. With existing it creates nothing.
func (c Catalog) share(ctx context.Context, existing bool) (fsys.Unlock, error) {
	if found, err := c.exists(catalog.LockFile); existing && !found && err == nil {
		return func() {}, catalog.CheckFences(c.FS, c.Root)
	}
	_, unlock, err := catalog.LockShared(ctx, c.FS, c.Root)
	return unlock, err
}

// nothing is a filesystem with no files, for a view that stands alone.
type nothing struct{ fsys.FS }

func (nothing) ReadDir(string) ([]fsys.Entry, error) { return nil, fs.ErrNotExist }
