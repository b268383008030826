// Package inbox stores what waits for the operator: one file for each open
// item, in one folder of the catalog. So a listing costs the same in any fleet,
// and a sync shows it to every host. No answer travels through it.
package inbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

const (
	schema = "st2.inbox-item.v1"
	suffix = ".item"
	// recordBytes has room for the largest body with each byte escaped.
	recordBytes = 7 * bus.MaxBodyBytes
	// keptDone is how long the mark of a finished message outranks a copy that a sync brings back.
	keptDone = 30 * 24 * time.Hour
)

// Store is one catalog's items, as one host sees them.
type Store struct {
	bus  bus.Bus
	dir  string
	host spec.Host
}

// Open touches no file.
func Open(b bus.Bus, s scope.Scope) Store {
	return Store{b, filepath.Join(s.Catalog, catalog.InboxDir), s.Host}
}

// Dir is the folder of the open items.
func (s Store) Dir() string { return s.dir }

type record struct {
	Schema    string     `json:"schema"`
	WrittenAt bus.Millis `json:"writtenAtMs"`
	messages.Item
}

func (s Store) path(id messages.ItemID) string { return filepath.Join(s.dir, string(id)+suffix) }

// mark is in a folder for the day of the message, so that old marks go without a look at each.
func (s Store) mark(item messages.Item) string {
	return filepath.Join(s.dir, "done", item.Since.UTC().Format(time.DateOnly), string(item.ID))
}

// Put stores an item, or renews it.
func (s Store) Put(item messages.Item) error {
	data, _ := json.Marshal(record{schema, bus.Millis(s.bus.Now().UnixMilli()), item}) // Plain data always encodes.
	write := fsys.Write{Perm: 0o600, Durable: !item.IsRequest()}
	err := fsys.Replace(s.bus.FS, s.path(item.ID), data, write)
	if errors.Is(err, fs.ErrNotExist) {
		if err = s.MakeDir(); err == nil {
			err = fsys.Replace(s.bus.FS, s.path(item.ID), data, write)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot put a %s in the operator's inbox: %w", item.Kind, err)
	}
	return nil
}

// MakeDir creates the folder, but never the catalog.
func (s Store) MakeDir() error {
	err := s.bus.FS.Mkdir(s.dir, 0o700)
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil:
		return err
	}
	// The catalog's own .gitignore is its author's.
	_ = s.bus.FS.Create(filepath.Join(s.dir, ".gitignore"), []byte("*\n"), 0o600)
	return s.bus.FS.Sync(filepath.Dir(s.dir))
}

// Remove ends an item whose cause has ended.
func (s Store) Remove(id messages.ItemID) error { return fsys.Discard(s.bus.FS, s.path(id)) }

// Finish records that the operator has dealt with a message, which may not be stored yet.
func (s Store) Finish(item messages.Item) error {
	f, mark := s.bus.FS, s.mark(item)
	err := s.MakeDir()
	if err == nil {
		s.pruneMarks()
		err = fsys.MkdirAll(f, filepath.Dir(mark), 0o700, true)
	}
	if err == nil {
		err = fsys.Publish(f, mark, nil, fsys.Write{Perm: 0o600, Durable: true})
	}
	if err == nil || errors.Is(err, fs.ErrExist) {
		err = s.Remove(item.ID)
	}
	if err != nil {
		return fmt.Errorf("cannot mark %s as done: %w", item.ID, err)
	}
	return nil
}

func (s Store) pruneMarks() {
	days, _ := s.bus.FS.ReadDir(filepath.Join(s.dir, "done"))
	for _, day := range days {
		path := filepath.Join(s.dir, "done", day.Name)
		if info, err := s.bus.FS.Stat(path); err == nil && s.bus.Now().Sub(info.ModTime()) > keptDone {
			_ = fsys.RemoveAll(s.bus.FS, path) // Or the next one does.
		}
	}
}

// List returns the open items, and with an error those that can be read. runs
// says whether a launch on this host may still run. One on another host is
// believed for as long as it renews its requests.
func (s Store) List(runs func(messages.Launch) bool) ([]messages.Item, error) {
	records, err := s.records()
	var items []messages.Item
	for _, r := range records {
		switch {
		case r.IsRequest() && r.Host == s.host && !runs(r.Launch):
		case r.IsRequest() && r.Host != s.host && s.bus.Now().Sub(r.WrittenAt.Time()) > bus.StaleAfter:
		case r.Kind == messages.MessageItem && s.finished(r.Item):
		default:
			items = append(items, r.Item)
		}
	}
	return items, err
}

func (s Store) finished(item messages.Item) bool {
	done, _ := fsys.Exists(s.bus.FS, s.mark(item))
	if done {
		_ = s.Remove(item.ID) // A copy that stays is still hidden.
	}
	return done
}

func (s Store) records() ([]record, error) {
	entries, err := s.bus.FS.ReadDir(s.dir)
	errs := []error{fsys.IgnoreMissing(err)}
	var records []record
	for _, e := range entries {
		id, isItem := strings.CutSuffix(e.Name, suffix)
		if !isItem || strings.Contains(id, ".") { // A sync's copies have more dots.
			continue
		}
		path := s.path(messages.ItemID(id))
		data, err := s.bus.FS.ReadFile(path, recordBytes)
		var r record
		switch {
		case err != nil || len(data) == 0: // A power cut leaves a request empty.
			errs = append(errs, fsys.IgnoreMissing(err))
		case json.Unmarshal(data, &r) != nil || r.Schema != schema || string(r.ID) != id || r.IsRequest() && r.Seal().ID() != r.ID:
			errs = append(errs, fmt.Errorf("cannot read the item in %s: it is damaged or has been changed; remove the file", path))
		default:
			records = append(records, r)
		}
	}
	return records, errors.Join(errs...)
}
