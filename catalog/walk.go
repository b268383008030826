package catalog

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fanout"
	"github.com/st2/st2/internal/sys/fsys"
)

// walk brings a folder and everything below it up to date. It goes level by
// level, and at the root takes the usual homes of declarations first, so that
// a workspace is known as one before its turn comes.
func (l *Loader) walk(top string) error {
	level, err := l.visit([]string{top})
	var later []string
	if top == l.root {
		level = slices.DeleteFunc(level, func(dir string) bool {
			if name := filepath.Base(dir); name == AgentsDir || name == string(l.snapshot.Host) {
				return false
			}
			later = append(later, dir)
			return true
		})
	}
	for _, level := range [][]string{level, later} {
		for len(level) > 0 {
			level, _ = l.visit(level)
		}
	}
	return err
}

// admits reports whether a folder, whose parent was walked, is searched too.
func (l *Loader) admits(dir string) bool {
	if dir == l.root {
		return true
	}
	rel, parent := relative(l.root, dir), l.folders[filepath.Dir(dir)]
	switch {
	case !searchable(rel), l.once && rel == TemplatesDir:
		return false
	case slices.Contains(stateDirs, filepath.Base(dir)) && parent.declarations > 0:
		return false
	case isBundle(filepath.Dir(rel)) && (parent.declarations > 0 || parent.used):
		return false
	case l.claims[dir] == 0:
		return true
	}
	// One agent may work in the folder of another.
	return slices.ContainsFunc([]string{"agent.kdl", "agent.toml", "agent.json"}, func(name string) bool {
		found, _ := fsys.Exists(l.fs, filepath.Join(dir, name))
		return found
	})
}

// examines reports whether an entry that is no folder needs a look.
func (l *Loader) examines(path string, kind fs.FileMode) bool {
	if kind == fs.ModeSymlink {
		return !IsTemplate(l.root, path) && searchable(relative(l.root, path)) && !l.isOwnFile(path) || l.mayDeclare(path)
	}
	return kind.IsRegular() && l.mayDeclare(path) && !IsTemplate(l.root, path)
}

// mayDeclare reports whether a file in a walked folder is read. Most tools keep
// their settings in TOML or JSON, many of them with a command.
func (l *Loader) mayDeclare(path string) bool {
	return IsCandidate(filepath.Base(path)) && (formatOf(path) == spec.KDL || !l.isOwnFile(path))
}

// isOwnFile reports a file that lies beside an agent.* file, or below one that is not at the root.
func (l *Loader) isOwnFile(path string) bool {
	dir := filepath.Dir(path)
	if isAgentFile(filepath.Base(path)) || relative(l.root, path) == SettingsFile {
		return false
	} else if dir == l.root {
		return l.folders[dir].owned
	}
	for ; dir != l.root; dir = filepath.Dir(dir) {
		if l.folders[dir].owned {
			return true
		}
	}
	return false
}

type listing struct {
	entries []fsys.Entry
	err     error
}

// visit lists one level of folders, reads their files, and returns the next
// level. Its error is the root's.
func (l *Loader) visit(level []string) ([]string, error) {
	level = slices.DeleteFunc(level, func(dir string) bool {
		refused := !l.admits(dir)
		if refused {
			l.forget(dir)
		}
		return refused
	})
	listings := make([]listing, len(level))
	l.each(len(level), func(i int) { listings[i].entries, listings[i].err = l.fs.ReadDir(level[i]) })
	var next []string
	readings := make([]reading, 0, len(level))
	for i, dir := range level {
		switch err := listings[i].err; {
		case err != nil && dir == l.root:
			return nil, err
		case fsys.IsAbsent(err):
			l.forget(dir)
			continue
		case err != nil:
			l.put(reading{path: dir, file: newFile(l.root, dir).with(Warning, CatalogIncomplete, "cannot list the folder: "+cause(err))})
			continue
		}
		l.enter(dir, listings[i].entries)
		for _, e := range listings[i].entries {
			path := strings.TrimSuffix(dir, "/") + "/" + e.Name
			if e.Type.IsDir() && searchable(relative(l.root, path)) {
				next = append(next, path)
			} else if !e.Type.IsDir() && l.examines(path, e.Type) {
				readings = append(readings, reading{path: path, kind: e.Type})
			} else {
				l.forget(path)
			}
		}
	}
	l.each(len(readings), func(i int) {
		r := &readings[i]
		*r = l.read(r.path, r.kind, l.stamp(r.path))
	})
	for _, r := range readings {
		l.put(r)
	}
	return next, nil
}

// enter records a folder, and forgets whatever it no longer lists.
func (l *Loader) enter(dir string, entries []fsys.Entry) {
	known := l.folders[dir]
	if known == nil {
		l.forget(dir)
		known = &folder{}
		l.folders[dir] = known
		if dir != l.root {
			l.folders[filepath.Dir(dir)].add(dir)
		}
	}
	owned := slices.ContainsFunc(entries, func(e fsys.Entry) bool { return !e.Type.IsDir() && isAgentFile(e.Name) })
	known.owned, known.used = owned, slices.ContainsFunc(entries, func(e fsys.Entry) bool { return e.Name == stateDirs[0] })
	for _, child := range slices.Backward(known.children) { // Backward, since forget removes it.
		_, listed := slices.BinarySearchFunc(entries, filepath.Base(child), func(e fsys.Entry, name string) int {
			return strings.Compare(e.Name, name)
		})
		if !listed {
			l.forget(child)
		}
	}
}

// reading is the outcome of looking at a file. A nil file is one that is gone.
type reading struct {
	path      string
	kind      fs.FileMode
	unchanged bool
	file      *File
	loaded
}

// read decodes a file, unless its stat still equals known.
func (l *Loader) read(path string, kind fs.FileMode, known fsys.Info) reading {
	r := reading{path: path}
	name := filepath.Base(path)
	if !l.once {
		// After a failure the stamp is zero, and reading tells what is wrong.
		if r.stamp, _ = l.stat(path); r.stamp == known && known != (fsys.Info{}) {
			return reading{unchanged: true}
		}
	}
	if kind == fs.ModeSymlink && relative(l.root, path) != SettingsFile {
		r.file = newFile(l.root, path)
		if r.file.link = true; isAgentFile(name) {
			r.file.with(Warning, CatalogIncomplete, symlinkMessage)
		}
	} else if r.file = LoadFile(l.fs, l.root, path, l.snapshot.Host); r.file == nil {
		return r
	}
	declares := len(r.file.Agents)+len(r.file.Drafts) > 0
	if strings.Contains(r.file.Rel, conflictMark) {
		matters := declares || len(r.file.Issues) > 0 || r.file.Format == spec.KDL
		if r.file = newFile(l.root, path); matters {
			r.file.with(Warning, SyncConflict, "this copy from a sync conflict is ignored: merge it into the original, then delete it")
		}
		return r
	}
	if r.file.Broken() && !declares && l.isOwnFile(path) {
		r.file, r.stamp = newFile(l.root, path), fsys.Info{} // Some other program's KDL.
	} else if r.file.Broken() {
		r.stamp = fsys.Info{} // The cause may pass while the file stays the same.
	}
	r.declares, r.claims = declares || isAgentFile(name), r.file.claims(l.root, l.home)
	return r
}

const symlinkMessage = "a symlink is never read as a declaration: put the file itself here"

// each calls do for 0 to n-1.
func (l *Loader) each(n int, do func(i int)) {
	if l.Parallel {
		fanout.Each(n, do)
		return
	}
	for i := range n {
		do(i)
	}
}
