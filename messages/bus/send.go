package bus

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"unicode/utf8"

	"github.com/st2/st2/internal/sys/fsys"
)

// Recipient is where a message goes.
type Recipient struct {
	// ID is an agent's ID or a flat box's name, and Address what people call it.
	ID, Address string
	// Box is nil for the operator.
	Box *Box
}

// ErrKeyReused reports an idempotency key that named another message before.
var ErrKeyReused = errors.New("message idempotency key reused with different content")

// ErrNotInHistory reports a message that was delivered, though the sender's
// copy could not be written. Sending it again without a key would double it.
var ErrNotInHistory = errors.New("the message was sent, but is missing from the sender's history")

// Send names m, delivers it and keeps a copy in history, which is the sender's
// box or nil. With an idempotency key it may be killed and repeated any number
// of times, also in parallel: the key fixes the name, and each later step is
// skipped if its file exists. It takes no lock.
func (b Bus) Send(m Message, to Recipient, history *Box) (Emitted, error) {
	if to.Box == nil && history == nil {
		return Emitted{}, errors.New("cannot answer the operator: only a declared agent has a history to keep the answer in")
	}
	data, err := m.Encode()
	if err == nil {
		err = CheckText(data)
	}
	if err != nil {
		return Emitted{}, fmt.Errorf("cannot send the message: %w", err)
	}
	m.Name = b.NewName()
	fresh := m.Name
	if m.IdempotencyKey != "" {
		if m.Name, err = claim(m, to, history); err != nil {
			return Emitted{}, err
		}
		// The recipient may have deleted its copy since; that is no reason for another.
		if history != nil && history.hasSent(m.Name) {
			return Emitted{Name: m.Name}, nil
		}
	}
	// Without a history, only the key tells of an earlier try.
	sent := Emitted{Name: m.Name, New: history != nil || m.Name == fresh}
	if to.Box == nil {
		return sent, history.keepSent(m, to)
	}
	if err := to.Box.deliver(m.Name, data); err != nil {
		return Emitted{}, fmt.Errorf("cannot send the message: %w", err)
	}
	if history != nil {
		if err := history.keepSent(m, to); err != nil {
			return sent, fmt.Errorf("%w: %w", ErrNotInHistory, err)
		}
	}
	return sent, nil
}

// CheckText refuses what readers of JSON, and models, would get garbled. UTF-16
// with no mark is valid UTF-8 but for its NULs.
func CheckText(file []byte) error {
	if !utf8.Valid(file) || bytes.IndexByte(file, 0) >= 0 {
		return errors.New("it is not UTF-8 text: convert it, as with iconv -t UTF-8, or put it in a file and give the path")
	}
	return nil
}

// keyFile ties a sender, a recipient and a key to one message.
type keyFile struct {
	Version int    `json:"version"`
	To      string `json:"to"`
	Key     string `json:"key"`
	Name    Name   `json:"filename"`
	Content string `json:"contentDigest"`
}

func (b Box) keysFolder() string { return b.path(sentFolder, "keys") }

// claim returns the name that m's key stands for: m.Name, if the key is new.
func claim(m Message, to Recipient, history *Box) (Name, error) {
	var keeper Box
	var path string
	if history != nil {
		if name, err := history.journalled(m, to); name != "" || err != nil {
			return name, err
		}
		keeper, path = *history, history.keysFolder()+"/"+digest(encodeRecord([]string{to.ID, m.IdempotencyKey}))
	} else { // A sender with no folder leaves its keys with the recipient.
		keeper, path = *to.Box, to.Box.path("keys", digest(encodeRecord([]string{m.From, m.IdempotencyKey})))
	}
	path += ".json"
	m.From = "" // A sender's address may change between two attempts.
	content, _ := m.Encode()
	mine := keyFile{recordVersion, to.ID, m.IdempotencyKey, m.Name, digest(content)}

	err := keeper.open()
	if err == nil {
		err = keeper.putOnce(path, encodeRecord(mine), messageStyle)
	}
	var first keyFile
	if err == nil {
		first, err = readRecord[keyFile](keeper, path)
	}
	if err == nil {
		_, err = ParseName(string(first.Name))
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot record the idempotency key: %w", err)
	case first.Content != mine.Content:
		return "", ErrKeyReused
	}
	return first.Name, nil
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Sent is the sender's copy of a message.
type Sent struct {
	Message
	// To is the recipient's ID, and ToAddress its address at the time.
	To, ToAddress string
	ToOperator    bool
}

const (
	sentFolder = "sent"
	// sentSuffix keeps a search for a message's name from finding its copy.
	sentSuffix = ".sent"
)

func (b Box) sentPath(name Name) string { return b.path(sentFolder, string(name)+sentSuffix) }

func (b Box) hasSent(name Name) bool {
	found, _ := fsys.Exists(b.bus.FS, b.sentPath(name))
	if !found {
		found, _ = fsys.Exists(b.bus.FS, b.rowPath(name))
	}
	return found
}

func (b Box) keepSent(m Message, to Recipient) error {
	fields := append(m.fields(), field{"to", to.ID}, field{"to-address", to.Address})
	if to.Box == nil {
		fields = append(fields, field{"to-kind", Operator})
	}
	data, err := encodeFile(fields, m.Body)
	if err == nil {
		err = b.putOnce(b.sentPath(m.Name), data, messageStyle)
	}
	if err != nil {
		return fmt.Errorf("cannot keep the sent message: %w", err)
	}
	return nil
}

// SentNames lists the history, oldest first.
func (b Box) SentNames() ([]Name, error) {
	names, err := b.names(b.SentFolder(), sentSuffix)
	rows, rowsErr := b.names(b.journalFolder(), journalSuffix)
	if err := errors.Join(err, rowsErr); err != nil {
		return nil, fmt.Errorf("cannot list the sent messages: %w", err)
	}
	names = append(rows, names...)
	slices.Sort(names)
	return slices.Compact(names), nil
}

// ReadSent returns one message from the history, or fails with ErrNoMessage.
func (b Box) ReadSent(name Name, part Part) (Sent, error) {
	fields, body, err := b.readFile(b.sentPath(name), part)
	if errors.Is(err, fs.ErrNotExist) {
		s, err := b.readRow(name)
		return s, readFailure("history", name, err)
	}
	s := Sent{Message: messageOf(name, fields, body)}
	for _, f := range fields {
		switch f.key {
		case "to":
			s.To = f.value
		case "to-address":
			s.ToAddress = f.value
		case "to-kind":
			s.ToOperator = f.value == Operator
		}
	}
	return s, readFailure("history", name, err)
}

// ReadEachSent reads the named messages from the history, leaving out any that has gone.
func (b Box) ReadEachSent(names []Name, part Part) ([]Sent, error) {
	var history []Sent
	for _, name := range names {
		switch s, err := b.ReadSent(name, part); {
		case err == nil:
			history = append(history, s)
		case !errors.Is(err, ErrNoMessage):
			return nil, err
		}
	}
	return history, nil
}

// Coverage says how much of what an agent sent is in its history.
type Coverage struct {
	// Since is the time of the first message, or zero if there is none.
	Since Millis
	// Pending counts keyed sends that were interrupted and not yet repeated.
	Pending int
}

// Coverage examines the history, given the start of its names.
func (b Box) Coverage(names []Name) (Coverage, error) {
	var c Coverage
	if len(names) > 0 {
		c.Since = names[0].Sent()
	}
	keys, err := b.bus.FS.ReadDir(b.keysFolder())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Coverage{}, fmt.Errorf("cannot list the idempotency keys: %w", err)
	}
	for _, e := range keys {
		if len(e.Name) != 2*sha256.Size+len(".json") {
			continue
		}
		key, err := readRecord[keyFile](b, b.keysFolder()+"/"+e.Name)
		if err != nil || !IsName(string(key.Name)) || b.hasSent(key.Name) {
			continue
		}
		c.Pending++
		if c.Since == 0 || key.Name.Sent() < c.Since {
			c.Since = key.Name.Sent()
		}
	}
	return c, nil
}

// SentFolder is the path of the history.
func (b Box) SentFolder() string { return b.path(sentFolder) }
