package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/mail/mailroom"
	"github.com/st2/st2/messages/bus"
)

// Message is a received message.
type Message struct {
	Filename bus.Name   `json:"filename"`
	TS       bus.Millis `json:"ts"`
	From     *string    `json:"from"`
	Content
	// Event is nil unless the message comes from a stream.
	*bus.Event
}

// Content is the same for a message's sender and its recipient.
type Content struct {
	Subject        *string   `json:"subject"`
	InReplyTo      *bus.Name `json:"inReplyTo"`
	Tags           []string  `json:"tags"`
	Priority       *string   `json:"priority"`
	IdempotencyKey string    `json:"idempotencyKey,omitempty"`
	// Body is nil unless it was asked for.
	Body *string `json:"body,omitempty"`
}

func newMessage(m bus.Message, part bus.Part) Message {
	content := Content{orNull(m.Subject), orNull(m.InReplyTo), append([]string{}, m.Tags...), orNull(m.Priority), m.IdempotencyKey, nil}
	if part == bus.WithBody {
		content.Body = new(m.Body)
	}
	return Message{m.Name, m.Name.Sent(), orNull(m.From), content, orNull(m.Event)}
}

// Listing is mail in one place, oldest first. Its JSON is that of Messages.
type Listing struct {
	Owner    string
	Place    bus.Place
	Messages []Message
}

func newListing(owner directory.Mailbox, place bus.Place, list []bus.Message, part bus.Part) Listing {
	rows := make([]Message, len(list))
	for i, m := range list {
		rows[i] = newMessage(m, part)
	}
	return Listing{owner.Address, place, rows}
}

// ListRequest selects received mail.
type ListRequest struct {
	Agent Ref
	// Orphan takes the agent's name for that of a flat box.
	Orphan bool
	Place  bus.Place
	From   string
	Since  time.Time
	Part   bus.Part
}

func millis(t time.Time) bus.Millis { return bus.Millis(max(t.UnixMilli(), 0)) }

func (m Mail) names(r ListRequest) (owner directory.Mailbox, names []bus.Name, err error) {
	if name := cmp.Or(r.Agent.Name, string(r.Agent.ID), m.actorName()); r.Orphan && name != "" {
		owner, err = m.room.FlatBox(name)
	} else {
		owner, err = m.Mailbox(r.Agent)
	}
	if err == nil {
		names, err = owner.Box.Names(r.Place)
	}
	if since := millis(r.Since); since > 0 {
		names = slices.DeleteFunc(names, func(n bus.Name) bool { return n.Sent() <= since })
	}
	return owner, names, err
}

// List reads an inbox or an archive.
func (m Mail) List(r ListRequest) (Listing, error) {
	owner, names, err := m.names(r)
	if err != nil {
		return Listing{}, err
	}
	list, err := owner.Box.ReadEach(r.Place, names, r.Part)
	list = slices.DeleteFunc(list, func(m bus.Message) bool { return r.From != "" && m.From != r.From })
	return newListing(owner, r.Place, list, r.Part), err
}

// Count is the length of List. It opens no message unless the sender matters.
func (m Mail) Count(r ListRequest) (int, error) {
	if r.From == "" {
		_, names, err := m.names(r)
		return len(names), err
	}
	listing, err := m.List(r)
	return len(listing.Messages), err
}

// AwaitMail returns the unread mail, as soon as there is any. Owner is set even if ctx ends first.
func (m Mail) AwaitMail(ctx context.Context, agent Ref, part bus.Part) (Listing, error) {
	owner, err := m.Mailbox(agent)
	if err != nil {
		return Listing{}, err
	}
	unread, err := m.room.AwaitMail(ctx, owner, part)
	return newListing(owner, bus.Inbox, unread, part), err
}

// ReadRequest selects one message.
type ReadRequest struct {
	Item
	Place bus.Place
	// Sent looks among what the agent sent, and not in Place.
	Sent bool
}

// Opened is a whole message, and the bytes of its file.
type Opened struct {
	Message
	Raw []byte `json:"-"`
}

// Read opens a message. It does not archive it.
func (m Mail) Read(r ReadRequest) (Opened, error) {
	owner, name, err := m.locate(r.Item)
	if err != nil {
		return Opened{}, err
	}
	data, err := r.read(owner.Box, name)
	if err != nil {
		return Opened{}, err
	}
	return Opened{newMessage(bus.Decode(name, data), bus.WithBody), data}, nil
}

func (r ReadRequest) read(box bus.Box, name bus.Name) ([]byte, error) {
	if r.Sent {
		sent, err := box.ReadSent(name, bus.WithBody)
		if err != nil {
			return nil, err
		}
		return sent.Encode()
	}
	if place, _ := box.Where(name); place == bus.Archive && r.Place != bus.Archive {
		return nil, fmt.Errorf("cannot read %s from the inbox: it has been archived, so add --archive", name)
	}
	return box.ReadRaw(r.Place, name)
}

// Post is one message of a thread.
type Post struct {
	Message
	// Depth is its level in a tree, and else 0.
	Depth int `json:"-"`
}

// Thread returns the conversation that a message is part of: by time, or as a
// tree with each reply behind the message that it answers.
func (m Mail) Thread(item Item, tree bool) ([]Post, error) {
	_, name, err := m.search(item)
	if err != nil {
		return nil, err
	}
	thread, err := m.room.Thread(name)
	if !tree {
		mailroom.ByTime(thread)
	}
	posts := make([]Post, len(thread))
	for i, post := range thread {
		if posts[i].Message = newMessage(post.Message, bus.HeaderOnly); tree {
			posts[i].Depth = post.Depth
		}
	}
	return posts, err
}

// Delivery is how far a message has got.
type Delivery struct {
	Filename  bus.Name `json:"filename"`
	ToAddress string   `json:"toAddress"`
	bus.Progress
}

// Trace finds a message's recipient, and how far it has got.
func (m Mail) Trace(item Item) (Delivery, error) {
	boxes, name, err := m.search(item)
	if err != nil {
		return Delivery{}, err
	}
	to, progress, err := m.room.Trace(name, boxes)
	return Delivery{name, to, progress}, err
}
