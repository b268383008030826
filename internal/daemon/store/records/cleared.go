package records

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

func (s Store) clearedPath(id spec.RuntimeID) string {
	return filepath.Join(s.own, "cleared", string(id))
}

// MarkCleared notes that a task's record is being removed and is not lost. Until
// a sweep has found nothing, whatever bears its mark is known to be left over.
func (s Store) MarkCleared(id spec.RuntimeID, kind spec.TaskKind) error {
	// The PID file is about to go, and moving it costs a relaunch less than a new file would.
	if kind == spec.Exec && s.fs.Rename(s.PIDPath(id), s.clearedPath(id)) == nil {
		return nil
	}
	if err := s.create(s.clearedPath(id), nil); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Cleared reports whether a task has that note.
func (s Store) Cleared(id spec.RuntimeID) (bool, error) { return fsys.Exists(s.fs, s.clearedPath(id)) }

// UnmarkCleared removes it.
func (s Store) UnmarkCleared(id spec.RuntimeID) error { return fsys.Discard(s.fs, s.clearedPath(id)) }

// ClearedIDs lists the tasks that have one.
func (s Store) ClearedIDs() ([]spec.RuntimeID, error) {
	return s.ids(filepath.Join(s.own, "cleared"), "")
}
