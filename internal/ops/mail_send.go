package ops

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/mail/mailroom"
	"github.com/st2/st2/messages/bus"
)

// Draft is what a sender writes.
type Draft struct {
	Subject, IdempotencyKey string
	// Body is read once the recipient is known, so that nobody types it for a mistyped one.
	Body io.Reader
}

func (d Draft) message() (bus.Message, error) {
	body, err := readBody(d.Body)
	return bus.Message{Subject: d.Subject, IdempotencyKey: d.IdempotencyKey, Body: string(body)}, err
}

// readBody reads one byte past the limit, so that the bus refuses it.
func readBody(in io.Reader) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(in, bus.MaxBodyBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the text: %w", err)
	}
	return body, nil
}

// Posted is a message that is durably in its recipient's inbox.
type Posted struct {
	Filename bus.Name `json:"filename"`
	// Warnings say why it may not be read soon.
	Warnings []string `json:"warnings"`
}

func (m Mail) posted(p mailroom.Posted, err error) (Posted, error) {
	if p.To != nil {
		if warning := fleet.MailWarning(m.room.Directory, p.To, p.Poked); warning != "" {
			p.Warnings = append([]string{warning}, p.Warnings...)
		}
	}
	return Posted{p.Name, append([]string{}, p.Warnings...)}, err
}

// SendRequest is a message from the actor.
type SendRequest struct {
	To         Ref
	ToOperator bool
	Draft
	InReplyTo MessageRef
	Tags      []string
	// FYI wakes nobody. It is announced with the next mail that does.
	FYI bool
}

const errTwoRecipients = Invalid("name one recipient: an agent, a team or --to-operator")

// Send puts a message in an inbox.
func (m Mail) Send(r SendRequest) (Posted, error) {
	var to directory.Mailbox
	var err error
	switch named := r.To != (Ref{}); {
	case named && r.ToOperator:
		return Posted{}, errTwoRecipients
	case r.ToOperator:
		to, err = m.Mailbox(Ref{}) // Where the message is kept.
	case named:
		to, err = m.Mailbox(r.To)
	default:
		return Posted{}, Invalid("name the recipient: give its address or --to-id")
	}
	if err != nil {
		return Posted{}, err
	}
	from, err := m.sender()
	if err != nil {
		return Posted{}, err
	}
	message, err := m.compose(r, to)
	switch {
	case err != nil:
		return Posted{}, err
	case r.ToOperator:
		return m.posted(m.room.ToOperator(from, message))
	}
	return m.posted(m.room.Send(from, to, message))
}

func (m Mail) compose(r SendRequest, to directory.Mailbox) (bus.Message, error) {
	var answered bus.Name
	if r.InReplyTo != "" {
		own, err := m.Mailbox(Ref{})
		if err != nil { // An undeclared sender has no mail of its own.
			own = to
		}
		if answered, err = m.among(r.InReplyTo, own, to); err != nil {
			return bus.Message{}, err
		}
	}
	message, err := r.message()
	message.InReplyTo, message.Tags = answered, r.Tags
	if r.FYI && message.Wakes() {
		message.Tags = append(slices.Clip(r.Tags), bus.FYI)
	}
	return message, err
}

// Reply answers a message that the actor has received.
func (m Mail) Reply(original MessageRef, d Draft) (Posted, error) {
	from, name, err := m.locate(Item{Message: original})
	if err != nil {
		return Posted{}, err
	}
	message, err := d.message()
	if err != nil {
		return Posted{}, err
	}
	return m.posted(m.room.Reply(from, name, message))
}

// Ask sends the operator's question.
func (m Mail) Ask(agent Ref, text string) (Posted, error) {
	to, err := m.Mailbox(agent)
	if err != nil {
		return Posted{}, err
	}
	return m.posted(m.room.Ask(to, text))
}

// AwaitAnswer returns the first reply to a question that Ask sent.
func (m Mail) AwaitAnswer(ctx context.Context, agent Ref, question bus.Name) (Message, error) {
	asked, err := m.Mailbox(agent)
	if err != nil {
		return Message{}, err
	}
	answer, err := m.room.AwaitAnswer(ctx, asked, question)
	if err != nil {
		return Message{}, err
	}
	_ = m.room.Seen(asked, answer) // Or it is seen twice.
	return newMessage(answer, bus.WithBody), nil
}

// Archive marks a message as handled.
func (m Mail) Archive(item Item) error {
	owner, name, err := m.locate(item)
	if err != nil {
		return err
	}
	return owner.Box.Archive(name)
}
