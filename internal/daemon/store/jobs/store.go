// Package jobs is one host's queue: a file for each job, which any process may
// read, and change under the queue's lock.
//
// A file is in new/ until its first change, then in begun/, and in ended/ once
// its ending has been told. It moves by renaming, and its content alone says
// what state it is in. So finding the holders never reads the backlog, and
// nothing reads the past unless it is asked for.
package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Dir, in a catalog, has a folder for each host's queue. It is never synced.
const Dir = catalog.ControlDir + "/jobs"

const (
	newFolder, begunFolder, endedFolder, keysFolder = "new", "begun", "ended", "keys"

	suffix = ".json"
	// fileBytes leaves room for every text at its limit, escaped.
	fileBytes = 4 << 20
	// lockPatience outlasts any writer but a frozen one.
	lockPatience = 10 * time.Second
)

var (
	// ErrNoJob reports a number that was never given out, or whose job is no longer kept.
	ErrNoJob = errors.New("no such job")
	// ErrDamaged reports a file that reading again will not mend.
	ErrDamaged = errors.New("mend or delete the file")
)

// Store is one host's queue.
type Store struct {
	bus   bus.Bus
	fs    fsys.FS
	scope scope.Scope
	dir   string
}

// Open returns a scope's queue. It touches no file.
func Open(b bus.Bus, s scope.Scope) Store {
	return Store{bus: b, fs: b.FS, scope: s, dir: filepath.Join(s.Catalog, Dir, string(s.Host))}
}

// Folders lists those in which every change of the queue shows, and the ones that lead there.
func (s Store) Folders() []string {
	return []string{filepath.Dir(s.dir), s.dir, s.folder(newFolder), s.folder(begunFolder)}
}

func (s Store) folder(name string) string { return filepath.Join(s.dir, name) }

// path is where a job's file is while it is new, begun or ended.
func (s Store) path(folder string, id messages.JobID) string {
	if folder == endedFolder {
		folder = filepath.Join(folder, fmt.Sprint(uint64(id/shelfJobs)))
	}
	return filepath.Join(s.dir, folder, id.String()+suffix)
}

// Lock keeps every job as it is.
func (s Store) Lock() (fsys.Unlock, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	unlock, err := s.fs.Lock(ctx, s.folder("lock"), fsys.Exclusive)
	if err != nil {
		return nil, fmt.Errorf("cannot lock the queue in %s: %w", s.dir, err)
	}
	return unlock, nil
}

func (s Store) put(path string, data []byte) error {
	return fsys.Replace(s.fs, path, data, fsys.Write{Perm: 0o600, Durable: true, TempPrefix: filepath.Join(filepath.Dir(path), tempPrefix)})
}

const tempPrefix = ".tmp-"

func (s Store) write(folder string, j messages.Job) error {
	if j.State == messages.JobReady {
		j.State = messages.JobWaiting
	}
	data, err := json.MarshalIndent(j, "", "  ")
	if err == nil {
		err = s.put(s.path(folder, j.ID), append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("cannot write job %s: %w", j.ID, err)
	}
	return nil
}

// find follows a file through the folders in the order in which it can move, so it needs no lock.
func (s Store) find(id messages.JobID) (j messages.Job, folder string, err error) {
	for _, folder := range []string{newFolder, begunFolder, endedFolder, begunFolder} {
		path := s.path(folder, id)
		data, err := s.fs.ReadFile(path, fileBytes)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil && !errors.Is(err, fsys.ErrTooLarge):
			return j, "", fmt.Errorf("cannot read job %s: %w", id, err)
		case err == nil:
			err = json.Unmarshal(data, &j)
		}
		if err == nil && (j.ID != id || !j.State.Queued() && !j.State.Held() && !j.State.Ended()) {
			err = errors.New("its id or state is wrong")
		}
		if err != nil {
			return messages.Job{}, "", fmt.Errorf("cannot read %s: %w: %w", path, err, ErrDamaged)
		}
		return j, folder, nil
	}
	return j, "", fmt.Errorf("%w on %s: %s", ErrNoJob, s.scope.Host, id)
}

// Get reads one job.
func (s Store) Get(id messages.JobID) (messages.Job, error) {
	j, _, err := s.find(id)
	if err != nil {
		return j, err
	}
	return s.readiness(j)
}

// readiness tells ready from waiting. A job before it that is lost or damaged is not done.
func (s Store) readiness(j messages.Job) (messages.Job, error) {
	if !j.State.Queued() {
		return j, nil
	}
	j.State = messages.JobWaiting
	for _, id := range slices.Backward(j.After) { // The latest is the likeliest to be open.
		if before, _, err := s.find(id); before.State != messages.JobDone {
			if errors.Is(err, ErrNoJob) || errors.Is(err, ErrDamaged) {
				err = nil
			}
			return j, err
		}
	}
	j.State = messages.JobReady
	return j, nil
}

func (s Store) list(dir string) ([]messages.JobID, error) {
	entries, err := s.fs.ReadDir(dir)
	if err := fsys.IgnoreMissing(err); err != nil {
		return nil, fmt.Errorf("cannot list the jobs: %w", err)
	}
	var ids []messages.JobID
	for _, e := range entries {
		var id messages.JobID
		if stem, ok := strings.CutSuffix(e.Name, suffix); ok && id.UnmarshalText([]byte(stem)) == nil {
			ids = append(ids, id)
		} else if strings.HasPrefix(e.Name, tempPrefix) {
			s.dropIfAbandoned(filepath.Join(dir, e.Name))
		}
	}
	slices.Sort(ids)
	return ids, nil
}

func (s Store) dropIfAbandoned(temp string) {
	if info, err := s.fs.Lstat(temp); err == nil && s.bus.Now().Sub(info.ModTime()) > time.Hour {
		_ = s.fs.Remove(temp) // Or the next listing does.
	}
}

// Unfiled lists, oldest first, the jobs that have never changed, and the others whose ending has not been told.
func (s Store) Unfiled() (untouched, begun []messages.JobID, err error) {
	if untouched, err = s.list(s.folder(newFolder)); err == nil {
		begun, err = s.list(s.folder(begunFolder))
	}
	return untouched, begun, err
}

// Read returns those of the jobs that it can, oldest first, and an error for the rest that exist.
func (s Store) Read(ids []messages.JobID) (jobs []messages.Job, err error) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if j, failure := s.Get(id); failure == nil {
			jobs = append(jobs, j)
		} else if !errors.Is(failure, ErrNoJob) {
			err = errors.Join(err, failure)
		}
	}
	return jobs, err
}

// Held returns the jobs that have a holder. It does not read the backlog.
func (s Store) Held() ([]messages.Job, error) {
	begun, listErr := s.list(s.folder(begunFolder))
	jobs, err := s.Read(begun)
	return slices.DeleteFunc(jobs, func(j messages.Job) bool { return !j.State.Held() }), errors.Join(listErr, err)
}

// List returns the jobs that have not ended, or with all every one that is kept.
func (s Store) List(all bool) ([]messages.Job, error) {
	untouched, begun, listErr := s.Unfiled()
	ids := append(untouched, begun...)
	if all && listErr == nil {
		var ended []messages.JobID
		ended, listErr = s.shelved(func(uint64) bool { return true })
		ids = append(ids, ended...)
	}
	jobs, err := s.Read(ids)
	return slices.DeleteFunc(jobs, func(j messages.Job) bool { return !all && j.State.Ended() }), errors.Join(listErr, err)
}

// Blockers finds, for waiting jobs, those before them that will never be done
// unless somebody acts. It reads each job once.
type Blockers struct {
	store Store
	known map[messages.JobID][]messages.JobID
}

// Blockers returns a finder for one moment.
func (s Store) Blockers() Blockers { return Blockers{s, map[messages.JobID][]messages.JobID{}} }

// Of lists the failed, cancelled or lost jobs that hold j, directly or through others.
func (b Blockers) Of(j messages.Job) (ids []messages.JobID) {
	if j.State != messages.JobWaiting {
		return nil
	}
	for _, id := range j.After {
		if _, known := b.known[id]; !known {
			b.known[id] = nil
			switch before, _, err := b.store.find(id); {
			case errors.Is(err, ErrNoJob), errors.Is(err, ErrDamaged), before.State.Ended() && before.State != messages.JobDone:
				b.known[id] = []messages.JobID{id}
			default:
				b.known[id] = b.Of(before)
			}
		}
		ids = append(ids, b.known[id]...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
