package jobs

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
)

const (
	// shelfJobs is how many numbers share a folder of ended jobs.
	shelfJobs = 1000
	// keptShelves keeps an ended job until 100,000 more have been added.
	keptShelves = 100
)

// shelve files a job whose ending has been told, unless it has changed since.
func (s Store) shelve(told messages.Job) error {
	path := s.path(endedFolder, told.ID)
	// Whoever made the shelf may have died before its sync.
	if err := errors.Join(fsys.MkdirAll(s.fs, filepath.Dir(path), 0o700, false), s.fs.Sync(s.folder(endedFolder))); err != nil {
		return fmt.Errorf("cannot file job %s: %w", told.ID, err)
	}
	unlock, err := s.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	j, folder, err := s.find(told.ID)
	if err != nil || folder == endedFolder || j.Revision != told.Revision {
		return err
	}
	// If a power cut undoes this, the letters are found delivered.
	if err := s.fs.Rename(s.path(folder, j.ID), path); err != nil {
		return fmt.Errorf("cannot file job %s: %w", j.ID, err)
	}
	return nil
}

// shelved lists the jobs on the shelves that are wanted.
func (s Store) shelved(wanted func(shelf uint64) bool) (ids []messages.JobID, err error) {
	shelves, err := s.fs.ReadDir(s.folder(endedFolder))
	for _, e := range shelves {
		if n, bad := strconv.ParseUint(e.Name, 10, 64); bad == nil && wanted(n) {
			more, failure := s.list(filepath.Join(s.dir, endedFolder, e.Name))
			ids, err = append(ids, more...), errors.Join(err, failure)
		}
	}
	return ids, fsys.IgnoreMissing(err)
}

// prune forgets the oldest ended jobs, but none that an open one comes after. The caller holds the lock.
func (s Store) prune(last messages.JobID) error {
	expired, err := s.shelved(func(shelf uint64) bool { return shelf+keptShelves < uint64(last/shelfJobs) })
	if err != nil || len(expired) == 0 {
		return err
	}
	open, err := s.List(false)
	if err != nil {
		return err
	}
	needed := map[messages.JobID]bool{}
	for _, j := range open {
		for _, id := range j.After {
			needed[id] = true
		}
	}
	for _, id := range expired {
		if needed[id] {
			continue
		}
		if j, _, _ := s.find(id); j.Key != "" {
			err = errors.Join(err, fsys.Discard(s.fs, s.keyPath(j.JobOrder)))
		}
		path := s.path(endedFolder, id)
		err = errors.Join(err, fsys.Discard(s.fs, path))
		_ = s.fs.Remove(filepath.Dir(path)) // It goes with its last job.
	}
	return err
}
