// Package usage is the record of the tokens that a catalog's harnesses have
// used on this machine, and of the budgets that bound them.
//
// Each driver appends one line for each reply to its agent's file of the day.
package usage

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

const (
	day = 24 * time.Hour
	// fileBytes is far above what a day of replies comes to.
	fileBytes  = 256 << 20
	fileSuffix = ".jsonl"
	linePrefix = `{"timeMs":`
)

// Tokens is what some replies came to.
type Tokens struct {
	// Input leaves out Cached, the part that the provider read from its cache.
	Input  int64 `json:"input"`
	Cached int64 `json:"cached"`
	Output int64 `json:"output"`
	// Cost is in the harness's dollars, and zero if it gives none.
	Cost float64 `json:"cost,omitempty"`
}

// Total is what a budget counts.
func (t Tokens) Total() int64 { return t.Input + t.Cached + t.Output }

// Plus adds u.
func (t Tokens) Plus(u Tokens) Tokens {
	return Tokens{t.Input + u.Input, t.Cached + u.Cached, t.Output + u.Output, t.Cost + u.Cost}
}

// beyond is the part of t that u does not hold.
func (t Tokens) beyond(u Tokens) Tokens {
	return Tokens{max(t.Input-u.Input, 0), max(t.Cached-u.Cached, 0), max(t.Output-u.Output, 0), max(t.Cost-u.Cost, 0)}
}

// Record is one line. One with no tokens says that a driver has begun to count.
type Record struct {
	Time  bus.Millis   `json:"timeMs"`
	Agent spec.AgentID `json:"agent"`
	Model string       `json:"model,omitempty"`
	Tokens
	// Key names what the harness counted, and Reading is its count so far, if that is more than this line.
	Key     string `json:"key,omitempty"`
	Reading Tokens `json:"reading,omitzero"`
}

// Store is one catalog's usage.
type Store struct {
	bus     bus.Bus
	dir     string
	budgets string
}

// Open returns a scope's store. It touches no file.
func Open(b bus.Bus, s scope.Scope) Store {
	return Store{bus: b, dir: s.UsageDir(), budgets: filepath.Join(s.SupervisorDir(), "budgets.json")}
}

func dayOf(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func fileOf(agent spec.AgentID) string {
	sum := sha256.Sum256([]byte(agent))
	return fmt.Sprintf("%x%s", sum[:12], fileSuffix)
}

func (s Store) add(r Record) error {
	now := s.bus.Now()
	r.Time = bus.Millis(now.UnixMilli())
	line, _ := json.Marshal(r) // Plain data always encodes.
	line, dir := append(line, '\n'), filepath.Join(s.dir, dayOf(now))
	_, err := s.bus.FS.Append(filepath.Join(dir, fileOf(r.Agent)), line)
	if errors.Is(err, fs.ErrNotExist) {
		s.prune(now)
		if err = fsys.MkdirAll(s.bus.FS, dir, 0o700, false); err == nil {
			_, err = s.bus.FS.Append(filepath.Join(dir, fileOf(r.Agent)), line)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot record the usage: %w", err)
	}
	return nil
}

func (s Store) prune(now time.Time) {
	days, _ := s.days(time.Time{}) // The next day tries again.
	for _, d := range days {
		if d < dayOf(now.Add(-spec.LongestBudget-day)) {
			_ = fsys.RemoveAll(s.bus.FS, filepath.Join(s.dir, d))
		}
	}
}

// days lists the days that have records from since on, oldest first.
func (s Store) days(since time.Time) (days []string, err error) {
	entries, err := s.bus.FS.ReadDir(s.dir)
	for _, e := range entries {
		if e.Type.IsDir() && e.Name >= dayOf(since) {
			days = append(days, e.Name)
		}
	}
	return days, fsys.IgnoreMissing(err)
}

// parse passes over what a full disk has cut short.
func parse(data []byte) (records []Record) {
	for line := range bytes.Lines(data) {
		var r Record
		if json.Unmarshal(line[max(bytes.LastIndex(line, []byte(linePrefix)), 0):], &r) == nil && r.Agent != "" {
			records = append(records, r)
		}
	}
	return records
}

// Files lists the files that may have records from since on.
func (s Store) Files(since time.Time) (paths []string, err error) {
	days, err := s.days(since)
	for _, d := range days {
		entries, listErr := s.bus.FS.ReadDir(filepath.Join(s.dir, d))
		for _, e := range entries {
			paths = append(paths, filepath.Join(s.dir, d, e.Name))
		}
		err = errors.Join(err, fsys.IgnoreMissing(listErr))
	}
	return paths, err
}

// Read returns the records of one of Files, oldest first.
func (s Store) Read(path string) ([]Record, error) {
	data, err := s.bus.FS.ReadFile(path, fileBytes)
	return parse(data), fsys.IgnoreMissing(err)
}

// Counted returns a test of whether a driver has ever counted for an agent here.
func (s Store) Counted() func(spec.AgentID) bool {
	paths, _ := s.Files(time.Time{}) // What cannot be listed is unknown.
	names := map[string]bool{}
	for _, path := range paths {
		names[filepath.Base(path)] = true
	}
	return func(agent spec.AgentID) bool { return names[fileOf(agent)] }
}
