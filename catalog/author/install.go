package author

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/st2/st2/internal/sys/fsys"
)

// install is the work of making the live projection equal a desired one. It can
// be planned and run again after any interruption.
type install struct {
	Catalog
	desired *projection
	// known is what was read of the live side. It is empty on a resume.
	known           *projection
	writes, deletes []string
	// expected holds the fingerprints of the files that may be thrown away.
	expected map[string]Digest
	moves    []move
	// old lists the moves that took a file out of the live catalog.
	old []move
}

func (c Catalog) planInstall(desired, known *projection, originals []string) *install {
	w, live := &install{Catalog: c, desired: desired, known: known}, &scanner{Catalog: c, dir: c.Root}
	for _, rel := range desired.files.paths() {
		there, found := known.files[rel]
		if !found && (known.files == nil || slices.Contains(desired.modules, rel)) {
			var err error
			there, err = live.read(rel)
			found = err == nil
		}
		if !found || !there.equal(desired.files[rel]) {
			w.writes = append(w.writes, rel)
		}
	}
	for _, rel := range originals {
		if _, stays := desired.files[rel]; !stays {
			w.deletes = append(w.deletes, rel)
		}
	}
	return w
}

// idle reports that the live files are the desired ones already.
func (w *install) idle() bool { return len(w.writes)+len(w.deletes) == 0 }

// lineage lists the folders above each path, the catalog's own included.
func lineage(rels ...string) []string {
	folders := map[string]bool{}
	for _, rel := range rels {
		for dir := path.Dir(rel); !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(folders))
}

func (w *install) added() []string {
	return slices.DeleteFunc(slices.Clone(w.writes), func(rel string) bool {
		_, there := w.known.files[rel]
		return there
	})
}

// checkRoom finds, before the fence goes up, what would keep it from coming down.
func (w *install) checkRoom() error {
	added, live := w.added(), &scanner{Catalog: w.Catalog, dir: w.Root}
	for _, dir := range append(lineage(added...), w.desired.workspaces...) {
		info, err := w.FS.Lstat(w.abs(dir))
		if _, leaving := w.known.files[dir]; err == nil && !info.Mode.IsDir() && !leaving {
			return fmt.Errorf("cannot apply the catalog: %s must be a real folder; move it away", w.abs(dir))
		}
	}
	for _, rel := range added {
		dir, name, inBundle := bundleOf(rel)
		if !inBundle && slices.Contains(w.desired.modules, rel) {
			if info, err := w.FS.Lstat(w.abs(rel)); err == nil && info.Mode.IsDir() {
				return fmt.Errorf("cannot apply the catalog: %s is a folder; move it away", w.abs(rel))
			}
		}
		if name != declarationFile {
			continue
		}
		var there found
		entries, err := w.FS.ReadDir(w.abs(dir))
		if err := cmp.Or(fsys.IgnoreMissing(err), live.bundle(&there, dir, entries)); err != nil {
			return err
		}
		for rel, f := range there.files() {
			if wanted, ok := w.desired.files[rel]; !ok || !wanted.equal(f) {
				return fmt.Errorf("cannot add the agent in %s: %s is in the way; move it, or copy it into the prepared folder", dir, w.abs(rel))
			}
		}
	}
	return nil
}

// stage writes a temporary for each change, and flushes them with whatever more
// makes. A new agent's temporary is its whole folder. The flush leaves the cores
// to meanwhile.
func (w *install) stage(more func() ([]string, error), meanwhile func() error) error {
	fresh, draft := w.planMoves(), w.temp()
	create, err := w.creatorIn(draft)
	if err != nil {
		return err
	}
	made := make([][]string, 1+len(w.moves))
	err = w.each(len(made), func(i int) (err error) {
		if i == 0 {
			made[i], err = more()
			return err
		}
		m := w.moves[i-1]
		if !m.replaces {
			made[i], err = w.writeTree(m.From, fresh[m.To], nil)
			return err
		}
		made[i] = []string{draft + "/" + path.Base(m.From)}
		return create(made[i][0], w.desired.files[m.To].data, w.desired.files[m.To].perm())
	})
	if err == nil {
		err = w.together(func() error { return w.flush(append(slices.Concat(made...), draft, controlDir, ".")...) }, meanwhile)
	}
	if err != nil {
		return err
	}
	// The slots get their names only now, or a torn one would pass for a hand edit.
	return w.FS.Rename(w.abs(draft), w.abs(slotsDir))
}

// creatorIn makes a folder, and returns the cheapest way to fill it with files
// of an exact mode: if the umask spares the folder's bits, it spares theirs.
func (c Catalog) creatorIn(dir string) (func(rel string, data []byte, perm fs.FileMode) error, error) {
	const widest = 0o755
	if err := c.FS.Mkdir(c.abs(dir), widest); err != nil {
		return nil, err
	}
	if info, err := c.FS.Lstat(c.abs(dir)); err != nil || info.Mode.Perm() != widest {
		return c.create, err
	}
	return func(rel string, data []byte, perm fs.FileMode) error { return c.FS.Create(c.abs(rel), data, perm) }, nil
}

// planMoves returns the files of the bundles that will appear whole.
func (w *install) planMoves() map[string]tree {
	fresh := map[string]tree{}
	for _, rel := range w.added() {
		if bundle, name, _ := bundleOf(rel); name == declarationFile {
			if found, err := w.exists(bundle); !found && err == nil {
				fresh[bundle] = tree{}
			}
		}
	}
	for _, rel := range w.writes {
		bundle, name, _ := bundleOf(rel)
		if fresh[bundle] == nil {
			w.moves = append(w.moves, move{slotOf(rel), rel, true})
		} else if fresh[bundle][name] = w.desired.files[rel]; len(fresh[bundle]) == 1 {
			w.moves = append(w.moves, move{From: w.temp(), To: bundle})
		}
	}
	return fresh
}

// checkUntouched looks again at each file that is about to be replaced or
// deleted. Staging takes a while, and people and sync tools take no lock.
func (w *install) checkUntouched() error {
	live, doomed := &scanner{Catalog: w.Catalog, dir: w.Root}, slices.Concat(w.writes, w.deletes)
	return w.each(len(doomed), func(i int) error {
		rel := doomed[i]
		was, known := w.known.files[rel]
		if known {
			// An edit that even the times hide is still caught when the file is displaced.
			if info, err := w.FS.Lstat(w.abs(rel)); err == nil && info == *was.stamp {
				return nil
			}
		}
		now, err := live.read(rel)
		touched := err != nil || !now.equal(was)
		if !known {
			touched = err == nil && !now.equal(w.desired.files[rel]) && !slices.Contains(w.desired.modules, rel)
		}
		if touched {
			return errors.Join(fmt.Errorf("catalog apply precondition failed: %s changed meanwhile; take a new snapshot", w.abs(rel)), err)
		}
		return nil
	})
}

// run changes the live catalog. The fence is up.
func (w *install) run() error {
	// Deleting comes first, since a file may have to make way for a folder.
	if err := cmp.Or(w.dropLeftovers(), w.delete()); err != nil {
		return err
	}
	var targets, unseen []string
	for _, m := range w.moves {
		targets = append(targets, m.To)
		if _, there := w.known.files[m.To]; !there {
			unseen = append(unseen, m.To)
		}
	}
	if err := w.makeFolders(lineage(unseen...)); err != nil {
		return err
	}
	if err := w.makeMoves(); err != nil {
		return err
	}
	if err := w.makeFolders(w.desired.workspaces); err != nil {
		return err
	}
	folders := lineage(slices.Concat(targets, w.deletes, w.desired.workspaces)...)
	return w.together(func() error { return w.flush(folders...) }, w.judgeOld)
}

// conclude lowers the fence on a result that is as desired.
func (w *install) conclude() error {
	err := w.verify()
	if err == nil {
		err = w.advance()
	}
	if err == nil {
		err = w.lower(applyMarker)
	}
	return err
}

// makeMoves goes in three rounds, so that a reader without the lock finds a
// declaration only after the files that it names, and catalog.kdl last.
func (w *install) makeMoves() error {
	var rounds [3][]move
	for _, m := range w.moves {
		round := 0
		if m.To == configFile {
			round = 2
		} else if path.Base(m.To) == declarationFile || !m.replaces {
			round = 1
		}
		rounds[round] = append(rounds[round], m)
	}
	for _, moves := range rounds {
		old := make([]move, len(moves))
		err := w.each(len(moves), func(i int) (err error) {
			if !moves[i].replaces {
				return w.rename(moves[i])
			}
			old[i].From = moves[i].To
			old[i].To, err = w.swapIn(moves[i].To)
			return err
		})
		if err != nil {
			return err
		}
		w.old = append(w.old, slices.DeleteFunc(old, func(m move) bool { return m.To == "" })...)
	}
	return nil
}

func (w *install) dropLeftovers() error {
	for _, rel := range w.known.leftovers {
		if err := fsys.RemoveAll(w.FS, w.abs(rel)); err != nil {
			return fmt.Errorf("cannot remove an old temporary: %w", err)
		}
	}
	return nil
}

func (w *install) delete() error {
	for _, rel := range w.deletes {
		at := w.abs(rel)
		// After an interruption, the desired tree may already have taken the path.
		info, err := w.FS.Lstat(at)
		if fsys.IsAbsent(err) || err == nil && info.Mode.IsDir() {
			continue
		}
		if real, err := w.FS.Resolve(path.Dir(at)); err != nil || real != path.Dir(at) {
			return errors.Join(fmt.Errorf("cannot delete %s: it does not lie in a real folder", at), err)
		}
		out := move{rel, asideOf(rel), true}
		if err := w.rename(out); err != nil {
			return err
		}
		w.old = append(w.old, out)
	}
	for _, dir := range slices.Backward(lineage(w.deletes...)) {
		if _, isFile := w.desired.files[dir]; dir != "." && !isFile {
			_ = w.removeEmptyFolder(dir) // One that holds state stays.
		}
	}
	return nil
}

func (w *install) removeEmptyFolder(dir string) error {
	if info, err := w.FS.Lstat(w.abs(dir)); err != nil || !info.Mode.IsDir() {
		return errors.Join(fmt.Errorf("cannot remove %s as an empty folder", w.abs(dir)), err)
	}
	return w.FS.Remove(w.abs(dir))
}

// removeEmpty removes a tree of folders, and fails if it holds a file.
func (w *install) removeEmpty(dir string) error {
	entries, _ := w.FS.ReadDir(w.abs(dir)) // The removal fails too, then.
	for _, e := range entries {
		if e.Type.IsDir() {
			if err := w.removeEmpty(dir + "/" + e.Name); err != nil {
				return err
			}
		}
	}
	return w.removeEmptyFolder(dir)
}

// verify reads the result back. A file that someone added meanwhile is theirs,
// like one added a moment later, and is no reason to keep the fleet fenced.
func (w *install) verify() error {
	live := &scanner{Catalog: w.Catalog, dir: w.Root}
	return w.each(len(w.writes), func(i int) error {
		there, err := live.read(w.writes[i])
		if err == nil && !there.equal(w.desired.files[w.writes[i]]) {
			err = fmt.Errorf("cannot verify %s: it changed during the apply", w.abs(w.writes[i]))
		}
		return err
	})
}
