package bus

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
)

// rememberedEvents is how many of a stream's latest IDs can be repeated without effect.
const rememberedEvents = 128

// ErrEventReused reports an event ID that named other content before.
var ErrEventReused = errors.New("the event ID is reused with different content")

// Event marks a message that comes from a stream.
type Event struct {
	Stream spec.StreamName `json:"stream"`
	ID     string          `json:"eventId"`
	// Key says what the event is about, so that a later one can supersede it.
	Key string `json:"key,omitempty"`
}

// streamFile is all that a stream remembers. Only its agent's host writes it.
type streamFile struct {
	Version int `json:"version"`
	// Writes only grows, so that another host can tell a complete copy.
	Writes int             `json:"writes"`
	Events []eventRecord   `json:"events,omitempty"`
	Cursor messages.Cursor `json:"cursor,omitzero"`
}

// eventRecord fixes an event's name before its message is written, so that any process can finish the job.
type eventRecord struct {
	ID      string `json:"idDigest"`
	Content string `json:"contentDigest"`
	Name    Name   `json:"filename"`
	Pending bool   `json:"pending,omitempty"`
	// Slot marks a schedule's message.
	Slot bool `json:"slot,omitempty"`
}

// Emitted is a message or an event that is durably in the box. New is false for a repeat.
type Emitted struct {
	Name Name
	New  bool
}

const streamsFolder = "streams"

func (b Box) streamPath(name spec.StreamName) string {
	return b.path(streamsFolder, string(name), "events.json")
}

func (b Box) readStream(name spec.StreamName) (streamFile, error) {
	file, err := readRecord[streamFile](b, b.streamPath(name))
	if err == nil && slices.ContainsFunc(file.Events, func(r eventRecord) bool { return !IsName(string(r.Name)) }) {
		err = fmt.Errorf("cannot read %s: an event has no file name", b.streamPath(name))
	}
	return file, fsys.IgnoreMissing(err)
}

// openStream is a stream under its lock.
type openStream struct {
	streamFile
	box  Box
	name spec.StreamName
	// scheduled means that the event is a slot, whose text may differ between two attempts.
	scheduled bool
}

func (b Box) withStream(ctx context.Context, name spec.StreamName, do func(*openStream) error) error {
	var unlock fsys.Unlock
	folder := b.path(streamsFolder, string(name))
	err := b.inFolder(folder, func() (err error) {
		unlock, err = b.bus.FS.Lock(ctx, folder+"/.state.lock", fsys.Exclusive)
		return err
	})
	if err != nil {
		return err
	}
	defer unlock()
	file, err := b.readStream(name)
	if err != nil {
		return err
	}
	return do(&openStream{streamFile: file, box: b, name: name})
}

func (s *openStream) save() error {
	s.Version, s.Writes = recordVersion, s.Writes+1
	return s.box.put(fsys.Replace, s.box.streamPath(s.name), encodeRecord(s.streamFile), messageStyle)
}

// Emit delivers an event once, however often it is killed and repeated, also in parallel.
func (b Box) Emit(ctx context.Context, m Message, supersede bool) (e Emitted, err error) {
	err = b.withStream(ctx, m.Event.Stream, func(s *openStream) error {
		m.Name = b.bus.NewName()
		if e, err = s.emit(m, supersede); err != nil || !e.New {
			return err
		}
		return s.save()
	})
	return e, err
}

// emit leaves it to its caller to save that the event is no longer pending.
func (s *openStream) emit(m Message, supersede bool) (Emitted, error) {
	data, err := m.Encode()
	if err == nil {
		err = CheckText(data)
	}
	if err != nil {
		return Emitted{}, err
	}
	m.From = "" // It changes when the agent moves.
	content, _ := m.Encode()
	const digits = 32
	mine := eventRecord{digest([]byte(strings.TrimSpace(m.Event.ID)))[:digits], digest(content)[:digits], m.Name, true, s.scheduled}
	i := slices.IndexFunc(s.Events, func(r eventRecord) bool { return r.ID == mine.ID })
	if i < 0 {
		for ; len(s.Events) >= rememberedEvents; s.Events = s.Events[1:] {
			if err := s.forget(s.Events[0]); err != nil {
				return Emitted{}, err
			}
		}
		s.Events = append(s.Events, mine)
		i = len(s.Events) - 1
	}
	switch first := &s.Events[i]; {
	case first.Content != mine.Content && !s.scheduled:
		return Emitted{}, ErrEventReused
	case !first.Pending:
		return Emitted{Name: first.Name}, nil
	}
	// Also on a repeat: the first writer may have died before its sync.
	if err = s.save(); err == nil {
		err = s.box.deliver(s.Events[i].Name, data)
	}
	if err == nil && supersede {
		err = s.supersede(m.Event.Key, i)
	}
	s.Events[i].Pending = err != nil
	return Emitted{s.Events[i].Name, true}, err
}

// supersede archives the unread events that the i-th replaces: those with its key, or without one the stream's latest.
func (s *openStream) supersede(key string, i int) error {
	unread, err := s.box.List(Inbox, HeaderOnly)
	key = strings.TrimSpace(key)
	for _, m := range unread {
		at := slices.IndexFunc(s.Events, func(r eventRecord) bool { return r.Name == m.Name })
		if m.Event.Stream != s.name || at >= i || key != "" && m.Event.Key != key || key == "" && (at < 0 || at != i-1) {
			continue
		}
		if err := s.box.Archive(m.Name); err != nil && !errors.Is(err, ErrNoMessage) {
			return err
		}
	}
	return err
}

// Cursor returns how far a schedule has got.
func (b Box) Cursor(name spec.StreamName) (messages.Cursor, error) {
	file, err := b.readStream(name)
	return file.Cursor, err
}

// MoveCursor emits a schedule's slot, if the move has one, and then stores its cursor.
func (b Box) MoveCursor(ctx context.Context, move messages.CursorMove) (e Emitted, err error) {
	err = b.withStream(ctx, move.Name, func(s *openStream) error {
		if !move.Slot.IsZero() {
			s.scheduled = true
			e, err = s.emit(slotMessage(move), true)
		}
		if err != nil {
			return err
		}
		s.Cursor = move.Cursor
		return s.save()
	})
	return e, err
}

// slotMessage derives even the name from the slot, so that two hosts which both send it write one file.
func slotMessage(move messages.CursorMove) Message {
	const subjectRunes = 80
	s := move.Schedule()
	event := Event{Stream: move.Name, ID: s.SlotID(move.Slot), Key: string(move.Name)}
	sum := sha256.Sum256(encodeRecord([]string{string(move.Agent.Identity), string(move.Name), event.ID}))
	named := Bus{Now: func() time.Time { return move.Slot }, Random: func() uint64 { return binary.BigEndian.Uint64(sum[:]) }}
	first, _, _ := strings.Cut(strings.TrimSpace(s.Text), "\n")
	return Message{
		Name: named.NewName(), From: move.Agent.StreamAddress(move.Name), Event: event,
		Subject: fmt.Sprintf("%.*s", subjectRunes, OneLine(first)), Body: s.Text,
	}
}

// streams reads what each of the box's streams remembers, in name order.
func (b Box) streams() (all []openStream, err error) {
	entries, err := b.bus.FS.ReadDir(b.path(streamsFolder))
	for _, e := range entries {
		if name := spec.StreamName(e.Name); e.Type.IsDir() && name.Check() == nil {
			file, err := b.readStream(name)
			if err != nil {
				return nil, err
			}
			all = append(all, openStream{streamFile: file, box: b, name: name})
		}
	}
	return all, fsys.IgnoreMissing(err)
}

func (b Box) streamWrites() (sum int, err error) {
	all, err := b.streams()
	for _, s := range all {
		sum += s.Writes
	}
	return sum, err
}

// gatherStreams takes each record that has got further in the former box.
func (b Box) gatherStreams(former Box) error {
	all, err := former.streams()
	for _, theirs := range all {
		err = errors.Join(err, b.withStream(fsys.NoWait(), theirs.name, func(ours *openStream) error {
			if ours.Writes >= theirs.Writes {
				return nil
			}
			ours.streamFile = theirs.streamFile
			return ours.save()
		}))
	}
	return err
}

// History is the history's entry for a new event.
func (e Emitted) History(a *spec.Agent, stream spec.StreamName) messages.Event {
	event := messages.EventOf(messages.MailEvent, a, "got mail from "+a.StreamAddress(stream)+" ("+e.Name.ID()+")")
	event.Ref = string(e.Name)
	return event
}
