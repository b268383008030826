package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/internal/sys/fsys"
)

// EditPatience bounds the wait for another editor, who needs microseconds.
const EditPatience = 2 * time.Second

// Editor has the sole right to change a session's record and events, so that
// no change is lost and events are in the order of the changes. It is a lock
// on the event log, held briefly, and needs no help from the holder.
type Editor struct {
	root Root
	id   ID
	log  int
}

// Edit waits for other editors for at most patience.
func (r Root) Edit(id ID, patience time.Duration) (*Editor, error) {
	deadline := time.Now().Add(patience)
	fd, err := openLocked(r.EventLog(id), unix.O_APPEND, func(fd int) error {
		for {
			err := unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB)
			if !errors.Is(err, unix.EWOULDBLOCK) || time.Now().After(deadline) {
				return err
			}
			time.Sleep(time.Millisecond)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("cannot change session %q: %w", id, err)
	}
	return &Editor{root: r, id: id, log: fd}, nil
}

// EditExisting is Edit for a session that must have a record, which it returns.
func (r Root) EditExisting(id ID, patience time.Duration) (*Editor, Record, error) {
	if _, err := r.readRaw(id); err != nil {
		return nil, Record{}, err
	}
	e, err := r.Edit(id, patience)
	if err != nil {
		return nil, Record{}, err
	}
	rec, err := r.Read(id)
	if errors.Is(err, ErrNotFound) {
		_ = unix.Unlink(r.EventLog(id)) // It was removed meanwhile, and Edit made this anew.
	}
	if err != nil {
		e.Close()
		return nil, Record{}, err
	}
	return e, rec, nil
}

// Close lets the next editor in.
func (e *Editor) Close() {
	_ = unix.Flock(e.log, unix.LOCK_UN) // A fork in progress may share the descriptor.
	_ = unix.Close(e.log)
}

// Write replaces the whole record.
func (e *Editor) Write(rec Record) error {
	data, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	return e.put(e.root.record(e.id), data)
}

// childRoom is more than a child's PID and start token add to a record.
const childRoom = 96

// Reserve takes the disk space for rec with its child named, which the returned
// function then writes. No other change may come in between.
func (e *Editor) Reserve(rec Record) (write func(Record) error, err error) {
	data, err := json.Marshal(rec)
	if err == nil {
		err = fsys.OS{}.Create(e.temp(), make([]byte, len(data)+childRoom), 0o600)
	}
	if err != nil {
		_ = unix.Unlink(e.temp())
		return nil, fmt.Errorf("cannot write %s: %w", e.root.record(e.id), err)
	}
	return func(rec Record) error {
		data, _ := json.Marshal(rec) // It did above.
		return e.install(e.root.record(e.id), overwrite(e.temp(), data))
	}, nil
}

// overwrite keeps the file's blocks, which truncating it first would give up.
func overwrite(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Truncate(int64(len(data))), f.Close())
}

// Amend changes the record's keys to those that the struct v encodes, and
// deletes the keys in drop. The rest stay, known to this version or not.
func Amend[T any](e *Editor, v T, drop ...string) error {
	var keys, changes map[string]json.RawMessage
	data, err := e.root.readRaw(e.id)
	if err == nil {
		err = json.Unmarshal(data, &keys)
	}
	if err == nil && keys == nil {
		err = errors.New("its record is empty")
	}
	if err == nil {
		data, err = json.Marshal(v)
	}
	if err == nil {
		err = json.Unmarshal(data, &changes)
	}
	if err != nil {
		return fmt.Errorf("cannot change session %q: %w", e.id, err)
	}
	for _, key := range drop {
		delete(keys, key)
	}
	maps.Copy(keys, changes)
	if data, err = json.Marshal(keys); err != nil {
		return err
	}
	return e.put(e.root.record(e.id), data)
}

// temp needs no unique part, as there is one editor at a time. So an editor
// that dies leaves at most one file, and the next one takes it away.
func (e *Editor) temp() string { return e.root.record(e.id) + ".tmp.new~" }

func (e *Editor) put(path string, data []byte) error {
	err := fsys.OS{}.Create(e.temp(), data, 0o600)
	if errors.Is(err, unix.EEXIST) && unix.Unlink(e.temp()) == nil {
		err = fsys.OS{}.Create(e.temp(), data, 0o600)
	}
	return e.install(path, err)
}

// install moves the temporary to path, unless writing it has failed.
func (e *Editor) install(path string, err error) error {
	if err == nil {
		err = replace(e.temp(), path)
	}
	if err != nil {
		_ = unix.Unlink(e.temp())
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// Erase deletes the record, and then the events.
func (e *Editor) Erase() error {
	for _, path := range []string{e.root.record(e.id), e.temp(), e.root.EventLog(e.id)} {
		if err := fsys.Discard(fsys.OS{}, path); err != nil {
			return fmt.Errorf("cannot remove session %q: %w", e.id, err)
		}
	}
	return nil
}
