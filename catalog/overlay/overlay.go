// Package overlay shows a filesystem as it would be after some changes, so that
// a catalog can be checked before anything is written to it.
package overlay

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/internal/sys/fsys"
)

// View is a filesystem with changes laid over it. Only reads see them: writes
// go to the filesystem below. Once set up it is safe for concurrent use.
type View struct {
	fsys.FS
	changes map[string]*change
}

// change is a file, a folder on the way to one, or a hidden name.
type change struct {
	data     []byte
	mode     fs.FileMode
	hidden   bool
	children map[string]*change
}

// New returns a view of below with no changes yet. Its paths must be clean.
func New(below fsys.FS) *View { return &View{FS: below, changes: map[string]*change{}} }

// Put shows a file, and the folders above it.
func (v *View) Put(path string, data []byte, perm fs.FileMode) {
	v.set(path, &change{data: data, mode: perm})
}

// PutDir shows a folder, with whatever it already holds.
func (v *View) PutDir(path string) { v.dir(path) }

// Hide makes a file look absent.
func (v *View) Hide(path string) { v.set(path, &change{hidden: true}) }

func (v *View) set(path string, c *change) {
	v.changes[path] = c
	if parent := filepath.Dir(path); parent != path {
		v.dir(parent).children[filepath.Base(path)] = c
	}
}

func (v *View) dir(path string) *change {
	c := v.changes[path]
	if c == nil || c.children == nil {
		c = &change{mode: fs.ModeDir | 0o755, children: map[string]*change{}}
		v.set(path, c)
	}
	return c
}

func failure(path string, err error) error { return &fs.PathError{Op: "open", Path: path, Err: err} }

// ReadFile implements fsys.FS.
func (v *View) ReadFile(path string, limit int) ([]byte, error) {
	data, err := v.ReadHead(path, limit+1)
	if len(data) > limit {
		return nil, failure(path, fsys.ErrTooLarge)
	}
	return data, err
}

// ReadHead implements fsys.FS. Callers must not change the bytes.
func (v *View) ReadHead(path string, n int) ([]byte, error) {
	switch c := v.changes[path]; {
	case c == nil || c.mode.IsDir():
		return v.FS.ReadHead(path, n)
	case c.hidden:
		return nil, failure(path, fs.ErrNotExist)
	default:
		return c.data[:min(n, len(c.data))], nil
	}
}

// ReadDir implements fsys.FS.
func (v *View) ReadDir(path string) ([]fsys.Entry, error) {
	entries, err := v.FS.ReadDir(path)
	dir := v.changes[path]
	if dir == nil || err != nil && !fsys.IsAbsent(err) {
		return entries, err
	}
	entries = slices.DeleteFunc(entries, func(e fsys.Entry) bool { return dir.children[e.Name] != nil })
	for name, c := range dir.children {
		if !c.hidden {
			entries = append(entries, fsys.Entry{Name: name, Type: c.mode.Type()})
		}
	}
	slices.SortFunc(entries, func(a, b fsys.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

// Stat implements fsys.FS.
func (v *View) Stat(path string) (fsys.Info, error) { return v.describe(path, v.FS.Stat) }

// Lstat implements fsys.FS.
func (v *View) Lstat(path string) (fsys.Info, error) { return v.describe(path, v.FS.Lstat) }

func (v *View) describe(path string, below func(string) (fsys.Info, error)) (fsys.Info, error) {
	switch c := v.changes[path]; {
	case c == nil:
		return below(path)
	case c.hidden:
		return fsys.Info{}, failure(path, fs.ErrNotExist)
	default:
		return fsys.Info{Mode: c.mode, Size: int64(len(c.data)), Links: 1}, nil
	}
}

// Resolve implements fsys.FS.
func (v *View) Resolve(path string) (string, error) {
	if c := v.changes[path]; c != nil {
		_, err := v.Stat(path)
		return path, err
	}
	return v.FS.Resolve(path)
}
