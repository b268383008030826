// Package mailroom routes mail between the mailboxes of one root: sending,
// replying, following a thread and waiting. It needs no supervisor.
package mailroom

import (
	"errors"
	"fmt"
	"strings"

	"github.com/st2/st2/catalog/archive"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/history"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Room is one root's mail.
type Room struct{ *directory.Directory }

// Posted is a message that is durably in its recipient's inbox.
type Posted struct {
	Name bus.Name
	// To is nil unless the recipient is a declared agent. Poked means that its courier has been told.
	To    *spec.Agent
	Poked bool
	// Warnings say what is amiss with the mailboxes.
	Warnings []string
}

// Send sends m from one mailbox to another. A sender that is not declared is
// only a name, in from.Address.
func (r Room) Send(from, to directory.Mailbox, m bus.Message) (Posted, error) {
	if to.Agent != nil && to.Agent.Desired.State == spec.Retired {
		return Posted{}, fmt.Errorf("cannot send to %s: the agent is retired", to.Address)
	}
	var warnings []string
	if exists, _ := fsys.Exists(r.Bus.FS, r.Scope.Catalog); !exists {
		warnings = append(warnings, "there was no catalog at "+r.Scope.Catalog+", so the message is in a new flat mailbox")
	}
	posted, err := r.post(from, bus.Recipient{ID: string(to.ID), Address: to.Address, Box: &to.Box}, m)
	if err != nil {
		return posted, err
	}
	posted.To, posted.Poked = to.Agent, delivery.Poke(r.Scope, to.ID)
	if other := r.housemate(to); other != nil {
		warnings = append(warnings, to.Address+" shares its inbox with "+other.BusIdentity()+": declare each in a folder of its own")
	}
	posted.Warnings = append(posted.Warnings, warnings...)
	return posted, nil
}

func (r Room) post(from directory.Mailbox, to bus.Recipient, m bus.Message) (Posted, error) {
	if strings.TrimSpace(m.Body) == "" {
		return Posted{}, errors.New("message body must not be empty")
	}
	m.From = from.Address
	var sent *bus.Box
	if from.Agent != nil {
		m.FromID, sent = from.ID, &from.Box
	}
	result, err := r.Bus.Send(m, to, sent)
	posted := Posted{Name: result.Name}
	if errors.Is(err, bus.ErrNotInHistory) {
		posted.Warnings, err = []string{err.Error()}, nil
	}
	if err == nil && result.New && (to.Box == nil || !to.Box.IsFlat()) {
		history.Open(r.Bus, r.Scope).Add(mailEvent(from, to, result.Name))
	}
	return posted, err
}

// mailEvent leaves out the subject, which can be the body's first line.
func mailEvent(from directory.Mailbox, to bus.Recipient, name bus.Name) messages.Event {
	e := messages.Event{Kind: messages.MailEvent, Ref: string(name)}
	if to.Box == nil {
		e.Agent, e.Summary = from.ID, "wrote to "+to.Address+" ("+name.ID()+")"
		return e
	}
	e.Agent, e.Summary = spec.AgentID(to.ID), "got mail from "+from.Address+" ("+name.ID()+")"
	if from.Agent != nil {
		e.From = from.ID
	}
	return e
}

// housemate returns an agent that may take the mail for its own.
func (r Room) housemate(to directory.Mailbox) *spec.Agent {
	if to.Agent == nil {
		return nil
	}
	s, err := r.About(string(to.ID))
	if err != nil {
		return nil
	}
	return s.Fleet.Housemate(to.Agent)
}

// Reply answers a message that the sender has received. An empty subject
// follows the original's.
func (r Room) Reply(from directory.Mailbox, name bus.Name, m bus.Message) (Posted, error) {
	original, err := from.Box.Read(bus.Inbox, name, bus.HeaderOnly)
	if errors.Is(err, bus.ErrNoMessage) {
		original, err = from.Box.Read(bus.Archive, name, bus.HeaderOnly)
	}
	if errors.Is(err, bus.ErrNoMessage) {
		return Posted{}, fmt.Errorf("cannot reply: no message '%s' in the inbox or archive of %s", name, from.Address)
	}
	if err != nil {
		return Posted{}, err
	}
	m.InReplyTo = name
	if m.Subject == "" {
		m.Subject = bus.OneLine(original.ReplySubject())
	}
	if original.FromOperator && from.Agent != nil {
		return r.ToOperator(from, m)
	}
	to, err := r.senderOf(original, from.ID)
	if err != nil {
		return Posted{}, fmt.Errorf("cannot reply to %s: %w", name, err)
	}
	return r.Send(from, to, m)
}

// senderOf goes by ID, never by address: an address may have changed hands.
func (r Room) senderOf(m bus.Message, owner spec.AgentID) (directory.Mailbox, error) {
	switch {
	case m.FromID != "":
		return r.ByID(m.FromID)
	case m.From == "":
		return directory.Mailbox{}, errors.New("it names no sender")
	}
	migration, err := archive.ReadMigration(r.Bus.FS, r.Scope.Catalog)
	if err != nil {
		return directory.Mailbox{}, err
	}
	id, certain := migration.Attribute(m.From, int64(m.Name.Sent()), owner)
	if !certain {
		return directory.Mailbox{}, fmt.Errorf("two agents have been called %s: send to the right one with --in-reply-to", m.From)
	}
	return r.ByID(id)
}

// Ask sends a person's question. Its first line is also its subject.
func (r Room) Ask(to directory.Mailbox, text string) (Posted, error) {
	const subjectRunes = 80
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	m := bus.Message{FromOperator: true, Subject: fmt.Sprintf("%.*s", subjectRunes, bus.OneLine(first)), Body: text}
	return r.Send(directory.Mailbox{Address: bus.Operator}, to, m)
}
