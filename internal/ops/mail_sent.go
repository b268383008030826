package ops

import (
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages/bus"
)

// SentRequest selects from what an agent has sent.
type SentRequest struct {
	Agent Ref
	// To is the recipient's ID or address.
	To    string
	Since time.Time
	Part  bus.Part
}

// Extent says whether a sender's history is whole.
type Extent string

// The extents of a history.
const (
	NoHistory      Extent = "unavailable"
	PartialHistory Extent = "partial"
	WholeHistory   Extent = "since"
)

// Coverage is how much of what was sent the history holds.
type Coverage struct {
	Extent  Extent     `json:"_tag"`
	Since   bus.Millis `json:"since,omitempty"`
	Pending int        `json:"pending,omitempty"`
}

// SentMessage is a message as its sender sees it.
type SentMessage struct {
	Filename bus.Name   `json:"filename"`
	TS       bus.Millis `json:"ts"`
	To       string     `json:"to"`
	Content
	ToAddress string       `json:"toAddress"`
	Delivery  bus.Progress `json:"delivery"`
}

// SentListing is a sender's history, oldest first.
type SentListing struct {
	Owner    string        `json:"-"`
	Coverage Coverage      `json:"coverage"`
	Messages []SentMessage `json:"messages"`
}

// Sent lists what an agent has sent, and how far each message got.
func (m Mail) Sent(r SentRequest) (SentListing, error) {
	owner, err := m.Mailbox(r.Agent)
	if err != nil {
		return SentListing{}, err
	}
	history, c, err := m.room.History(owner.Box, millis(r.Since), r.Part)
	if err != nil {
		return SentListing{}, err
	}
	listing := SentListing{owner.Address, Coverage{WholeHistory, c.Since, c.Pending}, []SentMessage{}}
	if c.Pending > 0 {
		listing.Coverage.Extent = PartialHistory
	} else if c.Since == 0 {
		listing.Coverage.Extent = NoHistory
	}
	to := m.recipientID(r.To)
	for _, s := range history {
		if to == "" || s.To == to {
			content := newMessage(s.Message, r.Part).Content
			listing.Messages = append(listing.Messages, SentMessage{s.Name, s.Name.Sent(), s.To, content, s.ToAddress, m.room.Progress(s)})
		}
	}
	return listing, nil
}

// recipientID leaves a word that names no agent as it is: the recipient may be gone.
func (m Mail) recipientID(word string) string {
	if word == "" {
		return ""
	}
	for _, ref := range []Ref{{ID: spec.AgentID(word)}, {Name: word}} {
		if to, err := m.Mailbox(ref); err == nil {
			return string(to.ID)
		}
	}
	return word
}
