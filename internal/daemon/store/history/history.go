// Package history is the log of what has happened to a catalog's agents on this
// machine. It is a record and a wake-up: no decision reads it, so a writer
// ignores its failures.
//
// Any process appends lines of JSON to the current segment. A full one is
// renamed after the time at which it ended, and the oldest are deleted.
package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

const (
	segmentBytes = 2 << 20
	// With the current one and the indexes, the history stays under 280 MiB.
	maxSegments = 128
	// MaxAge is how long a segment is kept after its last event.
	MaxAge = 30 * 24 * time.Hour
	// segmentAge ends a segment that fills slowly, so that its events expire too.
	segmentAge   = 24 * time.Hour
	summaryRunes = 300

	currentName   = "current" + segmentSuffix
	segmentSuffix = ".jsonl"
	indexSuffix   = ".index"
	// linePrefix and timeLayout let a reader compare times without parsing a line.
	linePrefix = `{"time":"`
	timeLayout = "2006-01-02T15:04:05.000Z"
)

// Entry is an event with its time.
type Entry struct {
	Time Time `json:"time"`
	messages.Event
}

// Time is written in UTC, always with milliseconds.
type Time struct{ time.Time }

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) {
	return []byte(`"` + t.UTC().Format(timeLayout) + `"`), nil
}

// Log is one catalog's history.
type Log struct {
	fs  fsys.FS
	now func() time.Time
	dir string
}

// Open returns a scope's log. It touches no file.
func Open(b bus.Bus, s scope.Scope) Log { return Log{fs: b.FS, now: b.Now, dir: s.HistoryDir()} }

// Current is the path of the segment that is being written.
func (l Log) Current() string { return filepath.Join(l.dir, currentName) }

// Add records events that happen now.
func (l Log) Add(events ...messages.Event) {
	var lines []byte
	now := Time{l.now()}
	for _, e := range events {
		e.Summary = fmt.Sprintf("%.*s", summaryRunes, bus.OneLine(e.Summary))
		line, _ := json.Marshal(Entry{now, e}) // Plain data always encodes.
		lines = append(append(lines, line...), '\n')
	}
	if len(lines) == 0 {
		return
	}
	size, err := l.fs.Append(l.Current(), lines)
	if errors.Is(err, fs.ErrNotExist) && fsys.MkdirAll(l.fs, l.dir, 0o700, false) == nil {
		size, _ = l.fs.Append(l.Current(), lines)
	}
	if size > segmentBytes {
		l.Prune()
	}
}

// Prune ends the current segment if it is full or old, and deletes what is past the caps.
func (l Log) Prune() {
	ended := l.ended()
	if !l.shouldEnd() && l.expired(ended) == 0 {
		return
	}
	unlock, err := l.fs.Lock(fsys.NoWait(), filepath.Join(l.dir, "lock"), fsys.Exclusive)
	if err != nil {
		return // Its holder does the same.
	}
	defer unlock()
	if ended = l.ended(); l.shouldEnd() {
		next := segment(l.now().UnixMilli())
		if info, err := l.fs.Stat(l.Current()); err == nil { // The machine may have been off for months.
			next = min(next, segment(info.ModTime().Add(segmentAge).UnixMilli()))
		}
		if len(ended) > 0 {
			next = max(next, ended[len(ended)-1]+1) // The clock may have stepped back.
		}
		if l.fs.Rename(l.Current(), l.path(next, segmentSuffix)) == nil {
			ended = append(ended, next)
		}
	}
	for _, s := range ended[:l.expired(ended)] {
		_ = errors.Join(l.fs.Remove(l.path(s, indexSuffix)), l.fs.Remove(l.path(s, segmentSuffix)))
	}
}

func (l Log) shouldEnd() bool {
	info, err := l.fs.Stat(l.Current())
	if err != nil || info.Size == 0 || info.Size > segmentBytes {
		return info.Size > 0
	}
	head, _ := l.fs.ReadHead(l.Current(), len(linePrefix)+len(timeLayout))
	// A first line that a full disk has torn has no time, and would never grow old.
	_, err = time.Parse(linePrefix+timeLayout, string(head))
	return err != nil || string(head) < bound(l.now().Add(-segmentAge))
}

// expired counts the oldest segments that are past a cap.
func (l Log) expired(ended []segment) int {
	n := max(len(ended)-maxSegments, 0)
	for n < len(ended) && l.now().Sub(ended[n].end()) > MaxAge {
		n++
	}
	return n
}

// bound is the start of a line of that time. Earlier lines sort before it.
func bound(t time.Time) string { return linePrefix + t.UTC().Format(timeLayout) }

// segment names an ended segment by its end, in Unix milliseconds.
type segment int64

func (s segment) end() time.Time { return time.UnixMilli(int64(s)) }

func (l Log) path(s segment, suffix string) string {
	return filepath.Join(l.dir, fmt.Sprintf("%015d", s)+suffix)
}

// ended lists the segments that are complete, oldest first.
func (l Log) ended() []segment {
	entries, _ := l.fs.ReadDir(l.dir) // What cannot be listed is lost.
	var segments []segment
	for _, e := range entries {
		if name, ok := strings.CutSuffix(e.Name, segmentSuffix); ok {
			if end, err := strconv.ParseInt(name, 10, 64); err == nil {
				segments = append(segments, segment(end))
			}
		}
	}
	return segments
}
