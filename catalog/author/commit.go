package author

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/sys/fsys"
)

const (
	controlDir      = catalog.ControlDir
	generationFile  = catalog.GenerationFile
	intentFile      = catalog.CommitFence
	applyMarker     = catalog.ApplyFence
	migrationMarker = controlDir + "/migrate-ids-incomplete"

	tempName  = "authoring-tmp-"
	stageName = "catalog-apply-stage-"
	// journalFile lists a commit's moves, so that the next writer can finish them.
	journalFile = controlDir + "/" + tempName + "journal.json"

	// Past this many paths, one flush of the volume beats a flush of each.
	maxSingleFlushes = 16
)

var (
	errApplyIncomplete = errors.New("catalog apply is incomplete: recover only with `catalog apply --resume`")
	errMigrating       = errors.New("an ID migration is incomplete: finish it with `st2 catalog migrate-ids --resume`")
)

// lock takes the writers' lock, unless an interrupted transaction other than
// resuming, a marker's name, must be finished first.
func (c Catalog) lock(ctx context.Context, resuming string) (fsys.Unlock, error) {
	unlock, err := catalog.Lock(ctx, c.FS, c.Root, fsys.Exclusive)
	if err != nil {
		return nil, classify(LockFailed, err)
	}
	if resuming != applyMarker {
		err = c.refuseIfPresent(applyMarker, errApplyIncomplete)
	}
	if err == nil && resuming == "" {
		err = c.refuseIfPresent(migrationMarker, errMigrating)
		if err == nil {
			err = c.recoverCommit()
		}
	}
	if err != nil {
		unlock()
		return nil, classify(LockFailed, err)
	}
	return unlock, nil
}

func (c Catalog) exists(rel string) (bool, error) { return fsys.Exists(c.FS, c.abs(rel)) }

func (c Catalog) refuseIfPresent(rel string, refusal error) error {
	present, err := c.exists(rel)
	if present {
		return refusal
	}
	return err
}

// recoverCommit finishes the commit of a writer that died, and clears away what
// any dead writer staged.
func (c Catalog) recoverCommit() error {
	pending, err := c.exists(intentFile)
	if pending {
		err = c.finishCommit()
	}
	if err == nil {
		err = c.sweep()
	}
	if err != nil {
		return fmt.Errorf("cannot recover from an interrupted commit: %w", err)
	}
	return nil
}

func (c Catalog) finishCommit() error {
	moves, err := readJSON[[]move](c, journalFile)
	if fsys.IgnoreMissing(err) != nil {
		return err
	}
	// The dead writer may not have flushed its fence, nor later its moves.
	if err := c.flush(controlDir); err != nil {
		return err
	}
	for _, m := range moves {
		// A move that was made has no source left, or finds its target taken.
		if err := c.rename(m); !errors.Is(err, fs.ErrExist) && fsys.IgnoreMissing(err) != nil {
			return err
		}
	}
	if err := c.FS.SyncVolume(c.Root); err != nil {
		return err
	}
	if err := c.advance(); err != nil {
		return err
	}
	return c.lower(intentFile)
}

func (c Catalog) sweep() error {
	entries, err := c.FS.ReadDir(c.abs(controlDir))
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e fsys.Entry) bool {
		return !strings.HasPrefix(e.Name, tempName) && !strings.HasPrefix(e.Name, stageName)
	})
	err = c.eachWaiting(len(entries), func(i int) error { return fsys.RemoveAll(c.FS, c.abs(controlDir+"/"+entries[i].Name)) })
	if err != nil || len(entries) == 0 {
		return err
	}
	// An old journal must never come back beside a newer intent.
	return c.flush(controlDir)
}

// flush makes files and folders survive a power cut.
func (c Catalog) flush(rels ...string) error {
	slices.Sort(rels)
	if rels = slices.Compact(rels); len(rels) > maxSingleFlushes {
		return c.FS.SyncVolume(c.Root)
	}
	return c.eachWaiting(len(rels), func(i int) error {
		// A folder that was removed is flushed with its parent.
		if err := c.FS.Sync(c.abs(rels[i])); !fsys.IsAbsent(err) {
			return err
		}
		return nil
	})
}

func (c Catalog) temp() string { return c.FS.TempName(controlDir + "/" + tempName) }

// create writes a new file whose mode ignores the umask.
func (c Catalog) create(rel string, data []byte, perm fs.FileMode) error {
	if err := c.FS.Create(c.abs(rel), data, perm); err != nil {
		return err
	}
	return c.FS.Chmod(c.abs(rel), perm)
}

// record durably replaces a control file.
func (c Catalog) record(rel string, data []byte) error {
	return fsys.Replace(c.FS, c.abs(rel), data,
		fsys.Write{Perm: 0o644, Durable: true, TempPrefix: c.abs(controlDir + "/" + tempName)})
}

func (c Catalog) nextGeneration() ([]byte, error) {
	current, err := catalog.ReadGeneration(c.FS, c.Root)
	if err == nil && current == 0 {
		err = c.flush(".") // A reader made .st2, and did not flush its name.
	}
	return append(strconv.AppendUint(nil, uint64(current)+1, 10), '\n'), err
}

func (c Catalog) advance() error {
	next, err := c.nextGeneration()
	if err != nil {
		return err
	}
	return c.record(generationFile, next)
}

// lower removes a fence for good: one that came back would idle the supervisor.
func (c Catalog) lower(fence string) error {
	if err := fsys.Discard(c.FS, c.abs(fence)); err != nil {
		return err
	}
	return c.flush(controlDir)
}

// move is one rename, between paths relative to the catalog.
type move struct {
	From string `json:"from"`
	To   string `json:"to"`
	// replaces moves cannot be taken back, and are never journalled: by the
	// time of a recovery, someone may have edited the target by hand.
	replaces bool
}

func (c Catalog) rename(m move) error {
	if m.replaces {
		return c.FS.Rename(c.abs(m.From), c.abs(m.To))
	}
	return c.FS.RenameNew(c.abs(m.From), c.abs(m.To))
}

// commit is one generation in the making. Everything that needs space is
// written before the fence goes up, so a full disk refuses and fences nothing.
type commit struct {
	Catalog
	moves []move
	// staged must reach the disk before any move.
	staged []string
	// replaced must still be as they were read, before the first move and at their own.
	replaced []revision
}

// put stages a file for rel.
func (t *commit) put(rel string, data []byte, perm fs.FileMode, replaces bool) error {
	temp := t.temp()
	t.staged, t.moves = append(t.staged, temp), append(t.moves, move{temp, rel, replaces})
	return t.create(temp, data, perm)
}

// commit lets stage prepare the moves, then makes them as one generation. The
// caller holds the lock.
func (c Catalog) commit(stage func(*commit) error) error {
	t := &commit{Catalog: c}
	fenced, err := c.exists(intentFile) // Only a resumed migration finds it up.
	if err == nil {
		err = stage(t)
	}
	generation := c.temp()
	if err == nil {
		err = t.prepare(generation)
	}
	if err == nil && !fenced {
		err = c.FS.Create(c.abs(intentFile), []byte("pending\n"), 0o644)
	}
	if err == nil {
		err = c.flush(controlDir)
	}
	if err == nil {
		err = t.checkUnmoved()
	}
	if err != nil {
		if !fenced && c.lower(intentFile) == nil {
			_ = c.sweep() // Or the next writer does.
		}
		return err
	}
	whole, failure := t.makeMoves()
	if !whole || failure != nil && fenced {
		return unfinished(failure)
	}
	if err := t.conclude(generation); err != nil {
		return unfinished(errors.Join(failure, err))
	}
	_ = c.sweep() // Or the next writer does.
	return failure
}

func unfinished(err error) error {
	return fmt.Errorf("cannot finish the commit, so the catalog may stay fenced until the command is run again: %w", err)
}

func (t *commit) prepare(generation string) error {
	next, err := t.nextGeneration()
	if err == nil {
		err = t.FS.Create(t.abs(generation), next, 0o644)
	}
	if err != nil {
		return err
	}
	if len(t.moves) > 1 && !slices.ContainsFunc(t.moves, func(m move) bool { return m.replaces }) {
		// The folder is flushed too: the intent must not outlive what it promises.
		t.staged = append(t.staged, journalFile, controlDir)
		if err := t.FS.Create(t.abs(journalFile), jsonLine(t.moves), 0o644); err != nil {
			return err
		}
	}
	return t.flush(append(t.staged, generation)...)
}

// makeMoves takes back the earlier moves when one fails, and reports whether
// the catalog is wholly old or wholly new.
func (t *commit) makeMoves() (whole bool, failure error) {
	replaced := map[string]revision{}
	for _, r := range t.replaced {
		replaced[r.path] = r
	}
	for i, m := range t.moves {
		whole = true
		if r, replacing := replaced[t.abs(m.To)]; replacing {
			whole, failure = t.swap(m, r)
		} else {
			failure = t.rename(m)
		}
		if failure == nil {
			continue
		}
		if !whole {
			return false, failure
		}
		for _, made := range slices.Backward(t.moves[:i]) {
			if made.replaces || t.rename(move{From: made.To, To: made.From}) != nil {
				return false, failure
			}
		}
		break
	}
	return true, failure
}

func (t *commit) conclude(generation string) error {
	var folders []string
	for _, m := range t.moves {
		folders = append(folders, path.Dir(m.From), path.Dir(m.To))
	}
	if err := t.flush(slices.DeleteFunc(folders, func(dir string) bool { return dir == controlDir })...); err != nil {
		return err
	}
	if err := t.rename(move{generation, generationFile, true}); err != nil {
		return err
	}
	if err := t.flush(controlDir); err != nil {
		return err
	}
	return t.lower(intentFile)
}

// makeRoom creates the folders above rel. Whoever made them, they are flushed.
func (t *commit) makeRoom(rel string) error {
	folders := lineage(rel)
	t.staged = append(t.staged, folders...)
	return t.makeFolders(folders)
}

// makeFolders creates folders, listed parents first, and refuses a symlink among them.
func (c Catalog) makeFolders(folders []string) error {
	for _, rel := range folders {
		info, err := c.FS.Lstat(c.abs(rel))
		if errors.Is(err, fs.ErrNotExist) {
			err = c.FS.Mkdir(c.abs(rel), 0o755)
		} else if err == nil && !info.Mode.IsDir() {
			err = fmt.Errorf("cannot write below %s: it is not a real folder", c.abs(rel))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeTree creates dir with the given files and folders. It returns every
// path that it made, for a flush.
func (c Catalog) writeTree(dir string, files tree, folders []string) ([]string, error) {
	made, known := []string{dir}, map[string]bool{".": true}
	var need func(folder string)
	need = func(folder string) {
		if !known[folder] {
			known[folder] = true
			need(path.Dir(folder))
			made = append(made, dir+"/"+folder)
		}
	}
	paths := files.paths()
	for _, rel := range paths {
		need(path.Dir(rel))
	}
	for _, folder := range folders {
		need(folder)
	}
	for _, folder := range made {
		if err := c.FS.Mkdir(c.abs(folder), 0o755); err != nil {
			return nil, err
		}
	}
	err := c.each(len(paths), func(i int) error {
		f := files[paths[i]]
		return c.create(dir+"/"+paths[i], f.data, f.perm())
	})
	for _, rel := range paths {
		made = append(made, dir+"/"+rel)
	}
	return made, err
}
