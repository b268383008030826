package bus

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

// A history may also hold a journal: one JSON row for each message in
// sent/messages, with keys of its own. It is read and never written.

const (
	journalSuffix = ".json"
	// A row holds the body twice, with escapes.
	maxRowBytes = 4 * maxFileBytes
)

type journalRow struct {
	From           string   `json:"from"`
	To             string   `json:"to"`
	FromAddress    string   `json:"fromAddress"`
	ToAddress      string   `json:"toAddress"`
	Subject        string   `json:"subject"`
	InReplyTo      Name     `json:"inReplyTo"`
	Tags           []string `json:"tags"`
	Priority       string   `json:"priority"`
	IdempotencyKey string   `json:"idempotencyKey"`
	Body           string   `json:"body"`
}

func (b Box) journalFolder() string { return b.path(sentFolder, "messages") }

func (b Box) rowPath(name Name) string { return b.journalFolder() + "/" + string(name) + journalSuffix }

func (b Box) readRow(name Name) (Sent, error) {
	var row journalRow
	data, err := b.bus.FS.ReadFile(b.rowPath(name), maxRowBytes)
	if err != nil {
		return Sent{}, err
	}
	if err := json.Unmarshal(data, &row); err != nil {
		return Sent{}, fmt.Errorf("%s: %w", b.rowPath(name), err)
	}
	return Sent{To: row.To, ToAddress: cmp.Or(row.ToAddress, row.To), Message: Message{
		Name: name, From: cmp.Or(row.FromAddress, row.From), Subject: row.Subject, InReplyTo: row.InReplyTo,
		Tags: row.Tags, Priority: row.Priority, IdempotencyKey: row.IdempotencyKey, Body: row.Body,
	}}, nil
}

// journalled returns the name under which the journal has m's key, or none.
func (b Box) journalled(m Message, to Recipient) (Name, error) {
	var pair bytes.Buffer
	out := json.NewEncoder(&pair)
	out.SetEscapeHTML(false)
	_ = out.Encode([]string{to.ID, m.IdempotencyKey}) // Strings always encode.
	key, err := readRecord[keyFile](b, b.keysFolder()+"/"+digest(bytes.TrimSpace(pair.Bytes()))+journalSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err == nil {
		_, err = ParseName(string(key.Name))
	}
	var first Sent
	if err == nil {
		first, err = b.readRow(key.Name)
	}
	if err != nil {
		return "", fmt.Errorf("cannot look up the idempotency key: %w", err)
	}
	first.From, first.FromID = m.From, m.FromID
	was, _ := first.Encode()
	if now, _ := m.Encode(); !slices.Equal(was, now) {
		return "", ErrKeyReused
	}
	return key.Name, nil
}
