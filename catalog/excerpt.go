package catalog

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// Notice tells the loader that something has happened at path. Until that is
// refreshed, it names no excerpt. The root stands for anything at all.
func (l *Loader) Notice(path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	dir := filepath.Dir(path)
	parent := l.folders[dir]
	switch {
	case IsTemplate(l.root, path):
		return
	case path == l.root, l.folders[path] != nil, l.files[path] != nil:
	case parent == nil:
		return
	case l.mayDeclare(path):
	case filepath.Base(path) == stateDirs[0] && parent.declarations == 0 && isBundle(relative(l.root, dir)):
	default:
		if info, err := l.fs.Lstat(path); err != nil || !info.Mode.IsDir() || !l.admits(path) {
			return
		}
	}
	l.noticed[path] = true
}

// withNoticed adds to a full refresh the paths that have changed, perhaps within one tick of their stamps.
func (l *Loader) withNoticed(paths []string) []string {
	if len(l.noticed) == 0 || !slices.Contains(paths, l.root) {
		return paths
	}
	return slices.Concat(paths, slices.Sorted(maps.Keys(l.noticed)))
}

// Excerpt names the files that settle what some words mean: those of the words'
// namesakes, of the namesakes of those, and of whoever shares their folders.
// The caller must have passed every change in a walked folder to Notice. It is
// not sure while a change is unread, or a file may hide an agent.
func (l *Loader) Excerpt(words []string) (files []string, sure bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.current() || len(l.snapshot.Doubts()) > 0 {
		return nil, false
	}
	fleet, dirs := l.snapshot.Fleet, map[string]bool{}
	for _, word := range words {
		for _, a := range fleet.Namesakes(word) {
			dirs[filepath.Dir(a.Source.Path)] = true
			for _, name := range a.Names() {
				for _, other := range fleet.Namesakes(name) {
					files = append(files, other.Source.Path)
				}
			}
		}
	}
	for dir := range dirs {
		for _, path := range l.folders[dir].children {
			if file := l.files[path]; file != nil && file.declares {
				files = append(files, path)
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files), true
}

// current also looks where a change makes no event in a walked folder: through
// a link, and at the top of a workspace, which an agent.* file opens to the search.
func (l *Loader) current() bool {
	if l.folders[l.root] == nil || len(l.noticed) > 0 {
		return false
	}
	for path := range l.linked {
		if info, err := l.stat(path); err != nil || info != l.stamp(path) {
			return false
		}
	}
	for dir := range l.claims {
		if l.folders[filepath.Dir(dir)] != nil && l.folders[dir] == nil && l.admits(dir) {
			return false
		}
	}
	return true
}

// LoadExcerpt reads the settings and the files that Excerpt named. Its fleet is
// good only for those words. It returns nil if a file is gone or in doubt.
func LoadExcerpt(f fsys.FS, root string, host spec.Host, paths []string) *Snapshot {
	settings := filepath.Join(root, SettingsFile)
	files := map[string]*File{settings: LoadFile(f, root, settings, host)}
	for _, path := range paths {
		if files[path] = LoadFile(f, root, path, host); files[path] == nil {
			return nil
		}
	}
	s, _ := emptySnapshot(root, host).with(files)
	if len(s.Doubts()) > 0 {
		return nil
	}
	return s
}
