// Package faults stores fault episodes and files them in supervisors' inboxes.
//
// An episode that lasts is one file, named after its condition and created
// without replacing, so any process can raise it and none can raise it twice.
// Every later change is made under the folder's lock.
package faults

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/history"
	"github.com/st2/st2/internal/daemon/store/inbox"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

const (
	schema = "st2.fault.v1"
	// textBytes bounds a cause and an output tail. The end is kept: failures print last.
	textBytes   = 8 << 10
	recordBytes = 1 << 20
	// keptEnded is how many ended episodes `st2 faults --all` can show.
	keptEnded    = 1000
	lockPatience = 30 * time.Second
)

// Store is one scope's faults.
type Store struct {
	bus     bus.Bus
	dir     string
	host    spec.Host
	history history.Log
	catalog string
	inbox   inbox.Store
}

// Open returns the scope's store. It touches no file.
func Open(b bus.Bus, scope scope.Scope) Store {
	return Store{
		bus: b, dir: filepath.Join(scope.SupervisorDir(), "faults"), host: scope.Host, history: history.Open(b, scope),
		catalog: scope.Catalog, inbox: inbox.Open(b, scope),
	}
}

// Dir is the folder of the lasting episodes.
func (s Store) Dir() string { return s.dir }

// Record is an episode as it is stored, and as on-escalation gets it.
type Record struct {
	Schema string `json:"schema"`
	messages.Episode
}

func (s Store) path(key messages.FaultKey) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%q%q", key.Agent, key.Task, key.Class, key.Kind))
	return filepath.Join(s.dir, hex.EncodeToString(sum[:12])+".json")
}

func (s Store) endedDir() string { return filepath.Join(s.dir, "ended") }

// RecordOf adds the schema.
func RecordOf(e messages.Episode) Record { return Record{Schema: schema, Episode: e} }

func encode(e messages.Episode) []byte {
	data, _ := json.Marshal(RecordOf(e)) // Plain data always encodes.
	return append(data, '\n')
}

func clip(text string) string {
	return strings.ToValidUTF8(text[max(0, len(text)-textBytes):], "")
}

// Begin starts an episode unless one lasts. It does not wait for the disk, as
// a relaunch may be waiting for it; the filing that follows does. If it fails,
// the episode is returned with a Count of zero.
func (s Store) Begin(f messages.Fault) (e messages.Episode, repeat bool, err error) {
	f.Summary, f.Cause, f.Output = bus.OneLine(clip(f.Summary)), clip(f.Cause), clip(f.Output)
	now := s.bus.Now().UTC().Truncate(time.Millisecond)
	e = messages.Episode{ID: messages.EpisodeID(s.bus.NewName().ID()), Fault: f, RaisedAt: now, LastAt: now, Count: 1, Hops: []messages.Hop{}}
	path := s.path(f.FaultKey)
	if repeat, _ = fsys.Exists(s.bus.FS, path); repeat {
		return e, true, nil
	}
	err = fsys.Publish(s.bus.FS, path, encode(e), fsys.Write{Perm: 0o600})
	if errors.Is(err, fs.ErrNotExist) {
		if err = fsys.MkdirAll(s.bus.FS, s.dir, 0o700, true); err == nil {
			err = fsys.Publish(s.bus.FS, path, encode(e), fsys.Write{Perm: 0o600})
		}
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return e, true, nil
	case err != nil:
		e.Count = 0
		return e, false, fmt.Errorf("cannot store a fault: %w", err)
	}
	s.history.Add(messages.Event{Kind: messages.FaultEvent, Agent: f.Agent, Task: f.Task, Summary: f.Summary, Ref: string(e.ID)})
	return e, false, nil
}

// Raise starts an episode, or counts a repeat of the one that lasts.
func (s Store) Raise(f messages.Fault) (e messages.Episode, repeat bool, err error) {
	if e, repeat, err = s.Begin(f); !repeat {
		return e, false, err
	}
	latest, gone := e, false
	err = s.locked(func() error {
		e, err = s.read(s.path(f.FaultKey))
		if gone = errors.Is(err, fs.ErrNotExist); err != nil {
			return fsys.IgnoreMissing(err)
		}
		if e.Ended && e.Settled() {
			// It is over, but an earlier failure left it holding the name.
			err := s.shelve(e)
			gone = err == nil
			return err
		}
		e.Cause, e.Output = latest.Cause, cmp.Or(latest.Output, e.Output)
		e.Count, e.LastAt, e.Ended = e.Count+1, latest.LastAt, false
		if e.Closure == messages.Resolved {
			e.Closure = ""
		}
		return s.write(e)
	})
	if gone {
		return s.Begin(f)
	}
	return e, true, err
}

// End says that a condition is over, so that its next occurrence is news again.
func (s Store) End(key messages.FaultKey) error {
	if lasts, err := fsys.Exists(s.bus.FS, s.path(key)); !lasts {
		return err
	}
	return s.locked(func() error {
		e, err := s.read(s.path(key))
		if err != nil {
			return fsys.IgnoreMissing(err)
		}
		e.Ended, e.Closure = true, cmp.Or(e.Closure, messages.Resolved)
		return s.write(e)
	})
}

// Close marks a lasting episode as needing no more attention.
func (s Store) Close(e messages.Episode, why messages.Closure) error {
	return s.locked(func() error {
		e, ok, err := s.current(e)
		if !ok || e.Settled() {
			return err
		}
		e.Closure = why
		return s.write(e)
	})
}

// Lasting lists the episodes that last or are still to be told, oldest first.
func (s Store) Lasting() ([]messages.Episode, error) { return s.list(s.dir) }

// All is Lasting and the most recent ended episodes.
func (s Store) All() ([]messages.Episode, error) { return s.list(s.dir, s.endedDir()) }

func (s Store) list(dirs ...string) ([]messages.Episode, error) {
	var episodes []messages.Episode
	var errs []error
	for _, dir := range dirs {
		entries, err := s.bus.FS.ReadDir(dir)
		errs = append(errs, fsys.IgnoreMissing(err))
		for _, entry := range entries {
			if filepath.Ext(entry.Name) != ".json" {
				continue
			}
			e, err := s.read(filepath.Join(dir, entry.Name))
			if errs = append(errs, fsys.IgnoreMissing(err)); err == nil {
				episodes = append(episodes, e)
			}
		}
	}
	slices.SortStableFunc(episodes, func(a, b messages.Episode) int { return a.RaisedAt.Compare(b.RaisedAt) })
	return episodes, errors.Join(errs...)
}

// current rereads an episode. It is false once that episode has ended.
func (s Store) current(e messages.Episode) (messages.Episode, bool, error) {
	stored, err := s.read(s.path(e.FaultKey))
	return stored, err == nil && stored.ID == e.ID, fsys.IgnoreMissing(err)
}

func (s Store) read(path string) (messages.Episode, error) {
	data, err := s.bus.FS.ReadFile(path, recordBytes)
	if err != nil {
		return messages.Episode{}, err
	}
	if len(data) == 0 {
		// Power failed before the episode was filed. The name must not stay blocked.
		return messages.Episode{}, cmp.Or(s.bus.FS.Remove(path), fs.ErrNotExist)
	}
	var r Record
	if err := json.Unmarshal(data, &r); err != nil || r.Schema != schema {
		return messages.Episode{}, fmt.Errorf("cannot read the fault in %s: it is not %s; remove the file", path, schema)
	}
	if hop, ok := r.LastHop(); ok {
		r.Waited = max(s.bus.Now().Sub(hop.At), 0)
	}
	return r.Episode, nil
}

// write stores a changed episode, and frees its name once nothing is left to do.
func (s Store) write(e messages.Episode) error {
	path := s.path(e.FaultKey)
	if err := fsys.Replace(s.bus.FS, path, encode(e), fsys.Write{Perm: 0o600, Durable: true}); err != nil {
		return fmt.Errorf("cannot store a fault: %w", err)
	}
	s.share(e)
	if !e.Ended || !e.Settled() {
		return nil
	}
	return s.shelve(e)
}

func (s Store) shelve(e messages.Episode) error {
	if err := fsys.MkdirAll(s.bus.FS, s.endedDir(), 0o700, false); err != nil {
		return err
	}
	return s.bus.FS.Rename(s.path(e.FaultKey), filepath.Join(s.endedDir(), fmt.Sprintf("%013d-%s.json", e.RaisedAt.UnixMilli(), e.ID)))
}

// Prune deletes all but the newest ended episodes.
func (s Store) Prune() error {
	entries, err := s.bus.FS.ReadDir(s.endedDir())
	errs := []error{fsys.IgnoreMissing(err)}
	for _, entry := range entries[:max(len(entries)-keptEnded, 0)] {
		errs = append(errs, fsys.Discard(s.bus.FS, filepath.Join(s.endedDir(), entry.Name)))
	}
	return errors.Join(errs...)
}

func (s Store) locked(change func() error) error {
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	unlock, err := s.bus.FS.Lock(ctx, filepath.Join(s.dir, ".lock"), fsys.Exclusive)
	if err != nil {
		return fmt.Errorf("cannot lock the faults: %w", err)
	}
	defer unlock()
	return change()
}
