package ops

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/archive"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/jobs"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

// BackedUp is the result of Backup.
type BackedUp struct {
	Path  string `json:"path"`
	Files int    `json:"files"`
	Bytes int64  `json:"bytes"`
}

// Backup writes a running catalog's declarations, mail, context, jobs and archive to
// a private tar.gz. The file appears whole or not at all.
func Backup(ctx context.Context, s scope.Scope, path string) (BackedUp, error) {
	disk := fsys.OS{}
	if dir, _ := disk.Resolve(filepath.Dir(path)); dir == s.Catalog || catalog.Inside(s.Catalog, dir) {
		return BackedUp{}, fmt.Errorf("cannot back up the catalog into itself: name a file outside %s", s.Catalog)
	}
	_, unlock, err := catalog.LockShared(ctx, disk, s.Catalog)
	if err != nil {
		return BackedUp{}, err
	}
	defer unlock()
	snapshot, err := catalog.Load(disk, s.Catalog, s.Host)
	if err != nil {
		return BackedUp{}, err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".tmp-")
	if err != nil {
		return BackedUp{}, fmt.Errorf("cannot write the backup: %w", err)
	}
	defer os.Remove(file.Name())
	packed := gzip.NewWriter(file)
	b := backup{root: s.Catalog, local: localPaths(snapshot), out: tar.NewWriter(packed), BackedUp: BackedUp{Path: path}}
	if err = errors.Join(b.folder(""), b.out.Close(), packed.Close(), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return BackedUp{}, fmt.Errorf("cannot write the backup: %w", err)
	}
	return b.BackedUp, disk.Sync(filepath.Dir(path))
}

// localPaths lists the terminals, logs, workspaces and env files, relative to the catalog.
func localPaths(s *catalog.Snapshot) map[string]bool {
	c := catalog.ProcessContext(s.Root, s.Settings)
	local := map[string]bool{catalog.PTYDir: true, catalog.LogsDir: true, s.Rel(c.PTYRoot): true}
	for _, a := range s.Fleet.Agents() {
		local[s.Rel(c.Workspace(a))] = true
		for _, task := range a.Tasks {
			for _, file := range task.EnvFiles {
				local[s.Rel(c.Path(a, file))] = true
			}
		}
	}
	// A workspace that holds a declaration holds its mail too.
	for _, a := range s.Fleet.Agents() {
		for dir := a.Source.Dir; catalog.Inside(s.Root, dir); dir = filepath.Dir(dir) {
			delete(local, s.Rel(dir))
		}
	}
	return local
}

type backup struct {
	root  string
	local map[string]bool
	out   *tar.Writer
	BackedUp
}

func (b *backup) leavesOut(rel string) bool {
	if dir := filepath.Dir(rel); dir == catalog.ControlDir {
		return !slices.Contains([]string{archive.Dir, archive.MigrationFile, jobs.Dir, catalog.GenerationFile}, rel)
	}
	name := filepath.Base(rel)
	return b.local[rel] || strings.HasPrefix(rel, catalog.ControlDir+".") || strings.Contains(name, ".tmp-") ||
		slices.Contains([]string{".git", ".stfolder", ".stversions"}, name)
}

// folder goes backwards, so that an inbox comes before its archive, and a
// message that moves meanwhile is found in one of them.
func (b *backup) folder(dir string) error {
	entries, err := os.ReadDir(filepath.Join(b.root, dir))
	var names []string
	for _, e := range entries {
		if names = append(names, e.Name()); e.Name() == string(bus.Inbox) {
			names = append(names, string(bus.Archive)) // It may be made meanwhile.
		}
	}
	slices.Sort(names)
	for _, name := range slices.Backward(slices.Compact(names)) {
		if rel := filepath.Join(dir, name); err == nil && !b.leavesOut(rel) {
			err = fsys.IgnoreMissing(b.add(rel))
		}
	}
	return err
}

func (b *backup) add(rel string) error {
	path := filepath.Join(b.root, rel)
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		if err := b.header(rel+"/", info, ""); err != nil {
			return err
		}
		if filepath.Dir(rel) == jobs.Dir { // A job that moved meanwhile would be missed, or taken twice.
			unlock, err := jobs.Open(bus.Real(), scope.NewScope(b.root, spec.Host(info.Name()))).Lock()
			if err != nil {
				return err
			}
			defer unlock()
		}
		return b.folder(rel)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		return b.header(rel, info, target)
	case !info.Mode().IsRegular():
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// The name may have gone to another file since.
	if info, err = file.Stat(); err == nil {
		err = b.header(rel, info, "")
	}
	if err == nil {
		_, err = io.CopyN(b.out, file, info.Size())
		b.Files, b.Bytes = b.Files+1, b.Bytes+info.Size()
	}
	return err
}

func (b *backup) header(name string, info fs.FileInfo, target string) error {
	header, err := tar.FileInfoHeader(info, target)
	if err != nil {
		return err
	}
	header.Name = name
	return b.out.WriteHeader(header)
}
