package records

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
)

const (
	execSchema = "st2.exec-generation.v1"
	pidSuffix  = ".pid"
	fullSuffix = ".generation.json"
	// TimeLayout is how records write a time.
	TimeLayout = "2006-01-02T15:04:05.000Z"
)

// Exec is the record of an exec task: its PID alone in <id>.pid for scripts,
// and all of this in <id>.generation.json.
type Exec struct {
	Schema       string                `json:"schema"`
	PID          int                   `json:"pid"`
	CreatedAt    string                `json:"createdAt"`
	Start        uint64                `json:"startTimeTicks"`
	GenerationID messages.GenerationID `json:"generationId"`
	Boot         string                `json:"bootId,omitempty"`
	Catalog      string                `json:"catalog,omitempty"`
	// Mark is the value by which its processes show in their environment.
	Mark string `json:"mark,omitempty"`
	Origin
	// Written is set only for a bare PID, which has no start token.
	Written time.Time `json:"-"`
}

// Origin is what st2 knows of a generation because it launched it.
type Origin struct {
	Agent  spec.AgentID      `json:"agent,omitempty"`
	Launch *spec.Fingerprint `json:"launch,omitempty"`
	// Unit is the systemd scope, if there is one.
	Unit string `json:"unit,omitempty"`
	// Secrets knows the values that env files gave the launch.
	Secrets *Digest `json:"secrets,omitempty"`
}

// Generation names the recorded launch of a task.
func (r Exec) Generation(id spec.RuntimeID) messages.Generation {
	return messages.Generation{Task: id, Kind: spec.Exec, PID: r.PID, CreatedAt: r.CreatedAt, Start: r.Start}
}

// PIDPath is the file that holds an exec task's PID.
func (s Store) PIDPath(id spec.RuntimeID) string { return filepath.Join(s.exec, string(id)+pidSuffix) }

func (s Store) fullPath(id spec.RuntimeID) string {
	return filepath.Join(s.exec, string(id)+fullSuffix)
}

// Exec reads a task's record. The full record is written first and the task
// runs only once both files are whole, so debris without a PID is no record.
func (s Store) Exec(id spec.RuntimeID) (r Exec, found bool, err error) {
	short, shortErr := s.fs.ReadFile(s.PIDPath(id), recordBytes)
	full, fullErr := s.fs.ReadFile(s.fullPath(id), recordBytes)
	if err := cmp.Or(fsys.IgnoreMissing(shortErr), fsys.IgnoreMissing(fullErr)); err != nil {
		return r, false, err
	}
	// A power cut can keep a file's length and lose its content.
	short, full = bytes.TrimSpace(bytes.TrimRight(short, "\x00")), bytes.TrimRight(full, "\x00")
	if bytes.HasPrefix(short, []byte("{")) {
		if r, found = decodeExec(short); !found {
			err = s.malformed(id)
		}
		return r, found, err
	}
	r, found = decodeExec(full)
	pid, pidErr := strconv.Atoi(string(short))
	// It can also keep one file of a launch and one of the launch before. The
	// full record then names nobody who lives, and the PID is judged alone.
	outdated := found && r.Boot != "" && s.boot != "" && r.Boot != s.boot
	switch {
	case found && (bytes.HasPrefix(strconv.AppendInt(nil, int64(r.PID), 10), short)):
		return r, true, nil
	case len(short) == 0 && (shortErr != nil || len(full) == 0):
		return r, false, nil // Never finished, or emptied by a power cut.
	case pidErr != nil || !possiblePID(pid) || len(full) > 0 && !outdated:
		return r, false, s.malformed(id)
	}
	info, err := s.fs.Stat(s.PIDPath(id))
	return Exec{PID: pid, CreatedAt: info.ModTime().UTC().Format(TimeLayout), Written: info.ModTime()}, err == nil, err
}

func decodeExec(data []byte) (r Exec, ok bool) {
	ok = len(data) > 0 && json.Unmarshal(data, &r) == nil && r.Schema == execSchema && possiblePID(r.PID)
	return r, ok
}

// possiblePID refuses the numbers that kill(2) would take for somebody else.
func possiblePID(pid int) bool { return pid > 1 && pid <= math.MaxInt32 }

func (s Store) malformed(id spec.RuntimeID) error {
	return fmt.Errorf("%s is malformed or disagrees with %s; if the task is not running, remove both", s.PIDPath(id), filepath.Base(s.fullPath(id)))
}

// WriteExec records a new generation. It never replaces a record, which may
// be another catalog's.
func (s Store) WriteExec(id spec.RuntimeID, r Exec) error {
	r.Schema, r.GenerationID = execSchema, r.Generation(id).ID()
	data, _ := json.Marshal(r) // Plain data always encodes.
	data = append(data, '\n')
	err := s.create(s.fullPath(id), data)
	if errors.Is(err, fs.ErrExist) {
		if _, found, readErr := s.Exec(id); found || readErr != nil {
			return cmp.Or(readErr, err)
		}
		if err = s.RemoveExec(id); err == nil {
			err = s.create(s.fullPath(id), data)
		}
	}
	if err == nil {
		err = s.create(s.PIDPath(id), fmt.Appendf(nil, "%d\n", r.PID))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		_ = s.RemoveExec(id) // What stays reads as a dead generation or as none.
	}
	return err
}

// RemoveExec deletes a task's record.
func (s Store) RemoveExec(id spec.RuntimeID) error {
	if err := fsys.Discard(s.fs, s.PIDPath(id)); err != nil {
		return err
	}
	return fsys.Discard(s.fs, s.fullPath(id))
}

// ExecIDs lists the exec tasks that have a record on this host, of any catalog.
func (s Store) ExecIDs() ([]spec.RuntimeID, error) {
	ids, err := s.ids(s.exec, pidSuffix, fullSuffix)
	slices.Sort(ids)
	return slices.Compact(ids), err
}
