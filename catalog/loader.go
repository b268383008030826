package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// Loader keeps a snapshot up to date, reading only what has changed. It takes
// no catalog lock. Its methods are safe for concurrent use.
type Loader struct {
	// Parallel spreads reading over the CPUs. Without it the filesystem is
	// called from one goroutine, in an order that repeats.
	Parallel bool

	fs   fsys.FS
	root string
	home spec.Lookup
	// once marks a loader that will not be asked again, and so stats nothing.
	once bool

	mu       sync.Mutex
	snapshot *Snapshot
	// folders and files hold everything that was listed or read, by path.
	folders map[string]*folder
	files   map[string]*loaded
	// claims counts, by folder, the files that set it aside.
	claims map[string]int
	// pending holds the files that the snapshot has yet to take in.
	pending map[string]*File
	// recheck holds folders for which the rules may have changed.
	recheck []string
	// noticed holds the paths that have changed since they were refreshed, and
	// linked the files that can be changed by another path.
	noticed, linked map[string]bool
}

type folder struct {
	// children holds, sorted, the paths in files and folders that lie directly inside.
	children []string
	// declarations counts the files that make this a declaration's folder.
	declarations int
	// owned means that it has an agent.* file, and used that an agent has kept state here.
	owned, used bool
}

func (f *folder) add(path string) {
	if i, found := slices.BinarySearch(f.children, path); !found {
		f.children = slices.Insert(f.children, i, path)
	}
}

func (f *folder) remove(path string) {
	if i, found := slices.BinarySearch(f.children, path); found {
		f.children = slices.Delete(f.children, i, i+1)
	}
}

// loaded is what the loader remembers of a file.
type loaded struct {
	// stamp was taken before reading. It is zero if the file must be read again.
	stamp    fsys.Info
	declares bool
	claims   []string
}

// NewLoader returns a loader that has read nothing yet.
func NewLoader(f fsys.FS, root string, host spec.Host) *Loader {
	return &Loader{
		fs: f, root: root, home: homeVariable(), snapshot: emptySnapshot(root, host),
		folders: map[string]*folder{}, files: map[string]*loaded{}, claims: map[string]int{}, pending: map[string]*File{},
		noticed: map[string]bool{}, linked: map[string]bool{},
	}
}

// Snapshot returns the result of the last refresh.
func (l *Loader) Snapshot() *Snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.snapshot
}

// RefreshAll walks the catalog, and reads the files whose stat has changed.
func (l *Loader) RefreshAll() (*Snapshot, Change, error) { return l.Refresh([]string{l.root}) }

// Refresh looks only at some absolute paths, at a cost that does not depend on
// the rest. A file is read again, a folder is walked, a path that is gone is
// forgotten, and any other is ignored. The first refresh walks everything.
func (l *Loader) Refresh(paths []string) (*Snapshot, Change, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	templates := slices.ContainsFunc(paths, func(path string) bool { return IsTemplate(l.root, path) })
	if l.folders[l.root] == nil || slices.Contains(paths, l.root) {
		if err := l.walk(l.root); errors.Is(err, fs.ErrNotExist) {
			return nil, Change{}, Missing(l.root)
		} else if err != nil {
			return nil, Change{}, fmt.Errorf("cannot list the catalog: %w", err)
		}
	}
	paths = l.withNoticed(paths)
	for _, path := range paths {
		delete(l.noticed, path)
	}
	// Workspaces that hold each other's declarations would never settle.
	const maxRounds = 8
	for range maxRounds {
		for _, path := range paths {
			l.refreshPath(filepath.Clean(path))
		}
		if slices.Contains(l.recheck, l.root) {
			_ = l.walk(l.root) // The next full refresh reports a root that has gone.
			l.recheck = slices.DeleteFunc(l.recheck, func(dir string) bool { return dir == l.root })
		}
		slices.Sort(l.recheck)
		paths, l.recheck = slices.Compact(l.recheck), nil
	}
	before := l.snapshot
	next, change := before.with(l.pending)
	if !l.once {
		change.classify(before.Fleet, next.Fleet)
	}
	change.Templates = templates
	l.snapshot, l.pending = next, map[string]*File{}
	return next, change, nil
}

// Unchanged reports, with one stat, whether a file is still as it was read.
func (l *Loader) Unchanged(path string) bool {
	l.mu.Lock()
	stamp := l.stamp(path)
	l.mu.Unlock()
	info, err := l.stat(path)
	return err == nil && info == stamp
}

// stamp is zero for a file that was never read.
func (l *Loader) stamp(path string) fsys.Info {
	if file := l.files[path]; file != nil {
		return file.stamp
	}
	return fsys.Info{}
}

// Folders lists the folders that were walked, which are those worth watching.
func (l *Loader) Folders() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(maps.Keys(l.folders))
}

// Concerns reports whether a change at path can matter to Refresh. For a
// folder it says whether that one would be walked.
func (l *Loader) Concerns(path string, isDir bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.folders[path] != nil:
		return true
	case l.folders[filepath.Dir(path)] == nil:
		return false
	case isDir:
		return l.admits(path)
	}
	return IsTemplate(l.root, path) || l.mayDeclare(path)
}

func (l *Loader) refreshPath(path string) {
	if !Inside(l.root, path) {
		return
	}
	for l.folders[filepath.Dir(path)] == nil {
		path = filepath.Dir(path)
	}
	dir := filepath.Dir(path)
	declared, known := l.folders[dir].declarations > 0, l.files[path] != nil
	switch info, err := l.fs.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		l.forget(path)
	case info.Mode.IsDir() || err != nil && l.folders[path] != nil:
		_ = l.walk(path) // Only the root's failure is returned; others become issues.
	case l.examines(path, info.Mode.Type()):
		l.put(l.read(path, info.Mode.Type(), fsys.Info{}))
	default:
		l.forget(path)
	}
	name := filepath.Base(path)
	if declared != (l.folders[dir].declarations > 0) || isAgentFile(name) && known != (l.files[path] != nil) ||
		name == stateDirs[0] && !declared && isBundle(relative(l.root, dir)) {
		l.recheck = append(l.recheck, dir) // Its other entries are judged by what it holds.
	}
}

// stat follows no link but catalog.kdl, which is read by name.
func (l *Loader) stat(path string) (fsys.Info, error) {
	if relative(l.root, path) == SettingsFile {
		return l.fs.Stat(path)
	}
	return l.fs.Lstat(path)
}

// put takes in the result of reading a file.
func (l *Loader) put(r reading) {
	if r.unchanged {
		return
	}
	var old loaded
	if known := l.files[r.path]; known != nil && r.file != nil {
		old = *known
	} else {
		l.forget(r.path)
	}
	if r.file != nil {
		if len(r.file.Agents) == 0 && r.file.settings == nil && len(old.claims) > 0 {
			r.claims = old.claims // A half-saved file must not open its workspace to the search.
		}
		l.files[r.path], l.pending[r.path] = new(r.loaded), r.file
		l.folders[filepath.Dir(r.path)].add(r.path)
		l.count(r.path, r.loaded, 1)
		l.count(r.path, old, -1)
		if delete(l.linked, r.path); r.stamp.Links > 1 || r.file.settings != nil {
			l.linked[r.path] = true
		}
	}
}

// forget drops a file, or a folder with everything in it.
func (l *Loader) forget(path string) {
	if file, ok := l.files[path]; ok {
		l.count(path, *file, -1)
		delete(l.files, path)
		delete(l.linked, path)
		l.pending[path] = nil
	} else if dir := l.folders[path]; dir != nil {
		for _, child := range slices.Backward(dir.children) { // Each takes itself off the end.
			l.forget(child)
		}
		delete(l.folders, path)
	} else {
		return
	}
	l.folders[filepath.Dir(path)].remove(path)
}

// count adds a file to the facts that steer the walk, or takes it out.
func (l *Loader) count(path string, file loaded, delta int) {
	if file.declares {
		l.folders[filepath.Dir(path)].declarations += delta
	}
	for _, dir := range file.claims {
		l.claims[dir] += delta
		if l.claims[dir] == 0 {
			delete(l.claims, dir)
		}
		if l.claims[dir] == 0 || delta > 0 && l.claims[dir] == 1 && l.folders[dir] != nil {
			l.recheck = append(l.recheck, dir)
		}
	}
}
