package author

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/st2/st2/internal/sys/fsys"
)

// People and sync tools take no lock, so no look before a rename can prove what
// it will overwrite. An apply therefore destroys nothing in the live catalog. It
// moves the old file to a slot, and deletes it there only if it is the one that
// the caller's digest covered.
const (
	slotsDir     = controlDir + "/" + tempName + "slots"
	expectedFile = controlDir + "/" + tempName + "expected.json"
	displacedDir = controlDir + "/displaced"
)

// slotOf holds the new file for rel until the two trade places. A resume finds
// it by rel alone.
func slotOf(rel string) string { return slotsDir + "/" + string(digestOf([]byte(rel))[:32]) }

// asideOf takes an old file that leaves by a plain rename.
func asideOf(rel string) string { return slotOf(rel) + ".old" }

// writeResumeFiles makes the stage and the list of expected files, and returns
// the paths to flush.
func (w *install) writeResumeFiles(stage string) ([]string, error) {
	w.expected = map[string]Digest{}
	for _, rel := range slices.Concat(w.writes, w.deletes) {
		if old, known := w.known.files[rel]; known {
			w.expected[rel] = old.fingerprint()
		}
	}
	if err := w.FS.Create(w.abs(expectedFile), jsonLine(w.expected), 0o600); err != nil {
		return nil, err
	}
	made, err := w.writeStage(controlDir+"/"+stage, w.desired.files)
	return append(made, expectedFile), err
}

// emptySlots deals with what an interrupted apply had moved out but not yet judged.
func (w *install) emptySlots(originals []string) (err error) {
	// Without the list nothing is expected, so every old file is kept.
	if w.expected, err = readJSON[map[string]Digest](w.Catalog, expectedFile); fsys.IgnoreMissing(err) != nil {
		return err
	}
	rels := slices.AppendSeq(slices.Clone(originals), maps.Keys(w.desired.files))
	slices.Sort(rels)
	rels = slices.Compact(rels)
	err = w.each(len(rels), func(i int) error {
		return errors.Join(w.judge(slotOf(rels[i]), rels[i]), w.judge(asideOf(rels[i]), rels[i]))
	})
	if err != nil {
		return err
	}
	return fsys.RemoveAll(w.FS, w.abs(slotsDir))
}

// swapIn puts the staged file at rel, and returns where the old one went, if anywhere.
func (w *install) swapIn(rel string) (old string, err error) {
	slot, at := slotOf(rel), w.abs(rel)
	info, err := w.FS.Lstat(at)
	vacant := err != nil || info.Mode.IsDir()
	if err == nil && vacant {
		err = w.removeEmpty(rel)
	}
	switch {
	case fsys.IgnoreMissing(err) != nil:
		return "", err
	case vacant:
		err = w.FS.RenameNew(w.abs(slot), at)
	default:
		old, err = slot, w.FS.Exchange(w.abs(slot), at)
	}
	if !onlyPlainRenames(err) {
		return old, err
	}
	if err := fsys.IgnoreMissing(w.FS.Rename(at, w.abs(asideOf(rel)))); err != nil {
		return "", err
	}
	return asideOf(rel), w.FS.Rename(w.abs(slot), at)
}

// onlyPlainRenames reports the error of a filesystem whose rename takes no flags, as on NFS.
func onlyPlainRenames(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

// judgeOld leaves only known versions in the slots.
func (w *install) judgeOld() error {
	return w.each(len(w.old), func(i int) error { return w.judge(w.old[i].To, w.old[i].From) })
}

// dropOld is the bulk of the sweep after an apply. On a disk that discards freed
// blocks it takes longer than the moves, so the fence does not wait for it.
func (w *install) dropOld() error {
	_ = w.eachWaiting(len(w.old), func(i int) error { return fsys.Discard(w.FS, w.abs(w.old[i].To)) })
	return nil // The next sweep takes what stays.
}

// judge keeps what a slot holds for its author, unless that is a known version of rel.
func (w *install) judge(slot, rel string) error {
	old, err := (&scanner{Catalog: w.Catalog, dir: w.Root}).read(slot)
	is := func(files tree) bool { f, has := files[rel]; return has && old.equal(f) }
	if errors.Is(err, fs.ErrNotExist) || err == nil && (is(w.known.files) || is(w.desired.files) || old.fingerprint() == w.expected[rel]) {
		return nil
	}
	if err := w.keep(slot, rel, err == nil); err != nil {
		return fmt.Errorf("cannot keep the displaced version of %s: %w", w.abs(rel), err)
	}
	return nil
}

// keep gives each file a folder of its own, since one path can be displaced twice.
func (c Catalog) keep(slot, rel string, readable bool) error {
	kept := c.FS.TempName(displacedDir+"/"+c.Now().UTC().Format("20060102T150405Z-")) + "/" + rel
	err := fsys.MkdirAll(c.FS, c.abs(path.Dir(kept)), 0o700, false)
	durable := lineage(kept)
	if readable {
		durable = append(durable, slot) // An editor need not have flushed it.
	}
	if err == nil {
		err = c.flush(durable...)
	}
	if err == nil {
		err = c.rename(move{slot, kept, true})
	}
	if err != nil {
		return err
	}
	return c.flush(path.Dir(kept))
}

// Displaced is a version of a file that an apply did not expect, and so kept.
type Displaced struct {
	// Path is relative to the catalog, and Kept is absolute.
	Path, Kept string
}

func (c Catalog) listDisplaced() (all []Displaced) {
	var walk func(dir string)
	walk = func(dir string) {
		entries, _ := c.FS.ReadDir(c.abs(dir)) // As a rule there is no such folder.
		for _, e := range entries {
			if kept := dir + "/" + e.Name; e.Type.IsDir() {
				walk(kept)
			} else if _, rel, inside := strings.Cut(strings.TrimPrefix(kept, displacedDir+"/"), "/"); inside {
				all = append(all, Displaced{rel, c.abs(kept)})
			}
		}
	}
	walk(displacedDir)
	return all
}
