// Package catalog reads the folder that declares a fleet: it finds the
// declarations, decodes them into the Agent Spec, validates them, and holds
// the lock that keeps readers and writers apart.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// Snapshot is a catalog as it was read. It never changes.
type Snapshot struct {
	Root string
	// Host is the host of declarations that name none.
	Host spec.Host
	// Settings holds the defaults while SettingsErr is set. The PTY root is
	// then unknown, so nothing may be launched or called absent.
	Settings    spec.Settings
	SettingsErr error
	Fleet       *spec.Fleet
	// Spec marks the agents of a single-file spec.
	Spec bool
	// noted holds, by path, the few files that have more to say than agents.
	noted map[string]*File
}

func emptySnapshot(root string, host spec.Host) *Snapshot {
	return &Snapshot{Root: root, Host: host, Settings: spec.DefaultSettings(), Fleet: spec.NewFleet(nil)}
}

// Load reads the catalog at root, a canonical path. It takes no lock, and
// fails only if root itself cannot be listed.
func Load(f fsys.FS, root string, host spec.Host) (*Snapshot, error) {
	l := NewLoader(f, root, host)
	_, l.Parallel = f.(fsys.OS)
	l.once = true
	s, _, err := l.RefreshAll()
	return s, err
}

// LoadLocked is Load under the shared lock, which it releases again.
func LoadLocked(ctx context.Context, f fsys.FS, root string, host spec.Host) (*Snapshot, error) {
	_, unlock, err := LockShared(ctx, f, root)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return Load(f, root, host)
}

// LoadFile reads one file of the catalog. It returns nil if there is none.
func LoadFile(f fsys.FS, root, path string, host spec.Host) *File {
	data, err := f.ReadFile(path, kdl.MaxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil {
		return Decode(root, path, data, host)
	}
	file, code := newFile(root, path), ParseError
	if file.Rel == SettingsFile {
		code = CatalogConfig
	}
	file.Drafts = salvage(file, "", host)
	if errors.Is(err, fsys.ErrTooLarge) {
		return file.with(Error, code, fmt.Sprintf("the file is larger than %d MiB: split it, or move it out of the catalog", kdl.MaxBytes>>20))
	}
	return file.with(Error, code, "cannot read the file: "+cause(err))
}

// cause is an error's text without the path, which its issue already names.
func cause(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err.Error()
	}
	return err.Error()
}

// anyHost stands in where the selected host makes no difference.
const anyHost = "localhost"

// LoadOwn reads a task's own agent from $ST_DECLARATION and $ST_AGENT, without
// looking at the fleet. After an error the file may simply have moved, so
// callers fall back on Load.
func LoadOwn(f fsys.FS, root, path string, id spec.AgentID) (*spec.Agent, error) {
	if !Inside(root, path) || formatOf(path) == "" {
		return nil, &spec.SelectError{Ref: string(id)}
	}
	file := LoadFile(f, root, path, anyHost)
	if file == nil {
		return nil, &spec.SelectError{Ref: string(id)}
	}
	for _, a := range file.Agents {
		if a.Source.HostFrom != spec.FromRuntime && a.ID == id {
			return a, nil
		}
		// An ID that is a bus identity tells which host was selected at launch.
		if host, ok := strings.CutSuffix(string(id), "."+string(a.Identity)); ok && a.Source.HostFrom == spec.FromRuntime {
			if again := LoadFile(f, root, path, spec.Host(host)); again != nil {
				return spec.NewFleet(again.Agents).ByID(id)
			}
		}
	}
	return nil, errors.Join(&spec.SelectError{Ref: string(id)}, file.Issues.Err())
}

// LoadSettings reads only catalog.kdl.
func LoadSettings(f fsys.FS, root string) (spec.Settings, error) {
	return settingsOf(LoadFile(f, root, filepath.Join(root, SettingsFile), anyHost))
}

func settingsOf(file *File) (spec.Settings, error) {
	switch {
	case file == nil:
		return spec.DefaultSettings(), nil
	case file.settings == nil:
		return spec.DefaultSettings(), fmt.Errorf("cannot read the catalog's settings: %s: %s", file.Path, file.Issues[0].Message)
	}
	return *file.settings, nil
}

// Rel returns an absolute path relative to the catalog.
func (s *Snapshot) Rel(path string) string { return relative(s.Root, path) }

// Issues lists, in path order, what was found wrong while reading. Validate
// finds the rest.
func (s *Snapshot) Issues() Issues {
	var issues Issues
	for _, file := range s.noted {
		issues = append(issues, file.Issues...)
	}
	return issues.sorted()
}

// BrokenFiles lists the files that have an error, in path order.
func (s *Snapshot) BrokenFiles() []*File {
	files := slices.DeleteFunc(slices.Collect(maps.Values(s.noted)), func(f *File) bool { return !f.Broken() })
	slices.SortFunc(files, func(a, b *File) int { return spec.ComparePaths(a.Path, b.Path) })
	return files
}

// Broken reports whether what the file at an absolute path declares is
// unknown: it has an error, or a folder above it cannot be listed.
func (s *Snapshot) Broken(path string) bool {
	if file := s.noted[path]; file != nil && file.Broken() {
		return true
	}
	for ; Inside(s.Root, path); path = filepath.Dir(path) {
		if file := s.noted[path]; file != nil && len(file.Issues) > 0 && file.Issues[0].Code == CatalogIncomplete {
			return true
		}
	}
	return false
}

// Empty reports a folder with no declarations and no errors.
func (s *Snapshot) Empty() bool { return s.Fleet.Len() == 0 && len(s.BrokenFiles()) == 0 }

// WithFile returns the snapshot as it would be with data at an absolute path.
func (s *Snapshot) WithFile(path string, data []byte) *Snapshot {
	next, _ := s.with(map[string]*File{path: Decode(s.Root, path, data, s.Host)})
	return next
}

// WithoutFile returns the snapshot as it would be without that file.
func (s *Snapshot) WithoutFile(path string) *Snapshot {
	next, _ := s.with(map[string]*File{path: nil})
	return next
}

// Declaring lists, sorted, the files that declare an agent or do not load.
func (s *Snapshot) Declaring() []string {
	var paths []string
	for _, a := range s.Fleet.Agents() {
		paths = append(paths, a.Source.Path)
	}
	for _, file := range s.BrokenFiles() {
		paths = append(paths, file.Path)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Joined returns the snapshot with the agents and issues of another, read from other files.
func (s *Snapshot) Joined(other *Snapshot) *Snapshot {
	next := *s
	next.Fleet, next.noted = s.Fleet.With(nil, other.Fleet.Agents()), map[string]*File{}
	maps.Copy(next.noted, s.noted)
	maps.Copy(next.noted, other.noted)
	return &next
}
