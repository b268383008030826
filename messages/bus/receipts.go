package bus

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/st2/st2/internal/sys/fsys"
)

// Receipt records that a message reached the agent's session.
type Receipt struct {
	Transport string `json:"transport"`
	// Proof says what showed it, such as "UserPromptSubmit".
	Proof string `json:"proof"`
	At    Millis `json:"at"`
}

type receiptFile struct {
	Version int `json:"version"`
	Receipt
}

func (b Box) receiptPath(name Name) string { return b.path("receipts", string(name)+".json") }

// unreadPath marks a message that was archived by its agent's retirement.
func (b Box) unreadPath(name Name) string { return b.path("receipts", string(name)+unreadSuffix) }

const unreadSuffix = ".unread"

// WriteReceipt records a delivery. The first receipt for a name stands.
func (b Box) WriteReceipt(name Name, transport, proof string) error {
	data := encodeRecord(receiptFile{recordVersion, Receipt{transport, proof, b.now()}})
	if err := b.putOnce(b.receiptPath(name), data, style{temp: messageStyle.temp}); err != nil {
		return fmt.Errorf("cannot write the receipt: %w", err)
	}
	return nil
}

// RemoveReceipt makes a message count as not delivered.
func (b Box) RemoveReceipt(name Name) error {
	if err := fsys.Discard(b.bus.FS, b.receiptPath(name)); err != nil {
		return fmt.Errorf("cannot remove the receipt: %w", err)
	}
	return nil
}

// HasReceipt reports whether a message has been delivered.
func (b Box) HasReceipt(name Name) (bool, error) { return fsys.Exists(b.bus.FS, b.receiptPath(name)) }

// Hold says why an agent's courier is delivering nothing.
type Hold struct {
	Reason string `json:"reason"`
	Since  Millis `json:"since"`
}

type holdFile struct {
	Version int `json:"version"`
	Hold
	WrittenAt Millis `json:"writtenAt"`
}

const holdName = "hold.json"

// Hold returns the hold in force. One that its courier stopped renewing is over.
func (b Box) Hold() (Hold, bool) {
	file, err := readRecord[holdFile](b, b.path(holdName))
	return file.Hold, err == nil && b.fresh(file.WrittenAt)
}

// SetHold publishes or renews a hold. An empty reason lifts it.
func (b Box) SetHold(reason string) error {
	if reason == "" {
		return fsys.Discard(b.bus.FS, b.path(holdName))
	}
	hold, held := b.Hold()
	if !held || hold.Reason != reason {
		hold = Hold{reason, b.now()}
	}
	return b.put(fsys.Replace, b.path(holdName), encodeRecord(holdFile{recordVersion, hold, b.now()}), liveStyle)
}

// State is how far a message has got.
type State string

// Missing is a message in neither folder: deleted, or not yet synced.
const (
	Queued    State = "queued"
	Held      State = "held"
	Delivered State = "delivered"
	Archived  State = "archived"
	Missing   State = "missing"
	// Unread is a message that was still in the inbox when its agent was retired.
	Unread State = "unread"
)

// Progress is a message's state with its evidence.
type Progress struct {
	State   State    `json:"state"`
	Hold    *Hold    `json:"hold,omitempty"`
	Receipt *Receipt `json:"receipt,omitempty"`
}

func (p Progress) String() string {
	switch {
	case p.Hold != nil:
		return fmt.Sprintf("%s: %s", p.State, OneLine(p.Hold.Reason))
	case p.State == Unread:
		return "unread: the agent was retired"
	case p.State == Delivered && p.Receipt.Transport != "":
		return OneLine(fmt.Sprintf("%s: %s, %s", p.State, p.Receipt.Transport, p.Receipt.Proof))
	}
	return string(p.State)
}

// Progress says how far a message to this box has got.
func (b Box) Progress(name Name) (Progress, error) {
	place, err := b.Where(name)
	if err != nil {
		return Progress{}, fmt.Errorf("cannot find %s: %w", name, err)
	}
	var p Progress
	// A receipt that a power cut emptied still counts.
	if file, err := readRecord[receiptFile](b, b.receiptPath(name)); !errors.Is(err, fs.ErrNotExist) {
		p.Receipt = &file.Receipt
	}
	switch {
	case place == Archive:
		p.State = Archived
		if unread, _ := fsys.Exists(b.bus.FS, b.unreadPath(name)); unread {
			p.State = Unread
		}
	case p.Receipt != nil:
		p.State = Delivered
	case place == Nowhere:
		p.State = Missing
	default:
		p.State = Queued
		if hold, held := b.Hold(); held {
			p.State, p.Hold = Held, &hold
		}
	}
	return p, nil
}
