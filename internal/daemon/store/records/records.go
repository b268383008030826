// Package records keeps what a supervisor knows about processes, so that its
// successor knows it too. No process outlives a power cut, so nothing here
// waits for the disk.
package records

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
)

const recordBytes = 64 << 10

// Store is one scope's records.
type Store struct {
	fs fsys.FS
	// exec is shared by every catalog on the host; own belongs to the scope.
	exec, own string
	// boot is the present one, if that is known.
	boot string
}

// Open returns the scope's store. It touches no file.
func Open(f fsys.FS, scope scope.Scope) Store {
	return Store{fs: f, exec: filepath.Join(scope.State, string(scope.Host), "exec"), own: scope.SupervisorDir()}
}

// WithExecDir returns the store with its exec records kept in dir.
func (s Store) WithExecDir(dir string) Store {
	s.exec = dir
	return s
}

// During returns the store as it reads in the given boot.
func (s Store) During(boot string) Store {
	s.boot = boot
	return s
}

// ExecDir is the folder of the exec records.
func (s Store) ExecDir() string { return s.exec }

// create writes a new file, and its folder if this is the first.
func (s Store) create(path string, data []byte) error {
	return s.inFolder(path, func() error { return s.fs.Create(path, data, 0o600) })
}

// overwrite is create for a name that only this supervisor writes. Renaming
// over a file would make some filesystems flush it.
func (s Store) overwrite(path string, data []byte) error {
	err := s.create(path, data)
	if errors.Is(err, fs.ErrExist) {
		if err = fsys.Discard(s.fs, path); err == nil {
			err = s.create(path, data)
		}
	}
	return err
}

func (s Store) inFolder(path string, write func() error) error {
	err := write()
	if errors.Is(err, fs.ErrNotExist) {
		if err = fsys.MkdirAll(s.fs, filepath.Dir(path), 0o700, false); err == nil {
			err = write()
		}
	}
	return err
}

// ids lists the tasks that have a file with one of the suffixes in dir.
func (s Store) ids(dir string, suffixes ...string) ([]spec.RuntimeID, error) {
	entries, err := s.fs.ReadDir(dir)
	var ids []spec.RuntimeID
	for _, e := range entries {
		for _, suffix := range suffixes {
			if id, ok := strings.CutSuffix(e.Name, suffix); ok && !strings.HasPrefix(id, ".") {
				ids = append(ids, spec.RuntimeID(id))
			}
		}
	}
	return ids, fsys.IgnoreMissing(err)
}
