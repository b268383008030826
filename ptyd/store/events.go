package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/internal/sys/fsys"
)

// A log that reaches maxEvents lines is cut to its last keptEvents.
const (
	maxEvents  = 1000
	keptEvents = 500
	// MaxEventBytes bounds one line, and so the log.
	MaxEventBytes = 256 << 10
	// No line is shorter than this, so a small log need not be counted.
	minEventBytes = 50
)

// EventType says what happened. Users' own types start with "user.".
type EventType string

// The events that do not come from the screen.
const (
	SessionStart      EventType = "session_start"
	SessionExit       EventType = "session_exit"
	MetadataChange    EventType = "metadata_change"
	TagsChange        EventType = "tags_change"
	DisplayNameChange EventType = "display_name_change"
)

// Event is one line of a session's log.
type Event struct {
	Session ID        `json:"session"`
	Type    EventType `json:"type"`
	Time    string    `json:"ts"`

	Tags     map[string]string `json:"tags,omitempty"`
	ExitCode *int              `json:"exitCode,omitempty"`
	Signal   int               `json:"signal,omitempty"`
	Previous json.RawMessage   `json:"previous,omitempty"`
	Value    json.RawMessage   `json:"value,omitempty"`
	Title    string            `json:"title,omitempty"`
	Body     string            `json:"body,omitempty"`
	Source   string            `json:"source,omitempty"`
	Data     json.RawMessage   `json:"data,omitempty"`
	Text     string            `json:"text,omitempty"`
}

// Raw encodes plain data for an Event's Previous or Value.
func Raw[T any](v T) json.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// ClearEvents empties the log for a new generation.
func (e *Editor) ClearEvents() error {
	if e.logSize() == 0 {
		return nil
	}
	return unix.Ftruncate(e.log, 0)
}

func (e *Editor) logSize() int64 {
	var st unix.Stat_t
	_ = unix.Fstat(e.log, &st) // Cannot fail on an open file.
	return st.Size
}

// Log appends events, filling in the session and a missing time. It must be an
// edit's last step: cutting the log replaces the file that the lock is on.
func (e *Editor) Log(events ...Event) error {
	var lines []byte
	for _, event := range events {
		event.Session = e.id
		if event.Time == "" {
			event.Time = Timestamp(time.Now())
		}
		line, err := json.Marshal(event)
		if err != nil {
			return fmt.Errorf("cannot log the event: %w", err)
		}
		if len(line) > MaxEventBytes {
			return Fail(ErrInvalid, "cannot log an event of %d bytes: the limit is %d", len(line), MaxEventBytes)
		}
		lines = append(append(lines, line...), '\n')
	}
	if _, err := unix.Write(e.log, lines); err != nil {
		return fmt.Errorf("cannot write %s: %w", e.root.EventLog(e.id), err)
	}
	if e.logSize() < maxEvents*minEventBytes || e.countEvents() < maxEvents {
		return nil
	}
	return e.cutLog()
}

func (e *Editor) countEvents() (count int) {
	var chunk [8 << 10]byte
	for offset := int64(0); ; {
		n, _ := unix.Pread(e.log, chunk[:], offset)
		if n <= 0 {
			return count
		}
		count += bytes.Count(chunk[:n], []byte{'\n'})
		offset += int64(n)
	}
}

func (e *Editor) cutLog() error {
	path := e.root.EventLog(e.id)
	data, err := fsys.OS{}.ReadHead(path, int(e.logSize()))
	if err != nil {
		return err
	}
	for extra := bytes.Count(data, []byte{'\n'}) - keptEvents; extra > 0; extra-- {
		_, data, _ = bytes.Cut(data, []byte{'\n'})
	}
	return e.put(path, data)
}
