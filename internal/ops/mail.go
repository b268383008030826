package ops

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/mail/mailroom"
	"github.com/st2/st2/messages/bus"
)

// Mail is one root's mail and agent state, as one actor sees it. It reads the
// catalog at most once, so a front that stays makes one for each request.
type Mail struct {
	room  mailroom.Room
	actor Ref
}

// NewMail acts as actor, whose name wins over its ID. The operator is the zero Ref.
func NewMail(d *directory.Directory, actor Ref) Mail {
	return Mail{mailroom.Room{Directory: d}, actor}
}

// actorName is the actor as it was given.
func (m Mail) actorName() string { return cmp.Or(m.actor.Name, string(m.actor.ID)) }

// Mailbox is the one that is named, else the actor's.
func (m Mail) Mailbox(agent Ref) (directory.Mailbox, error) {
	if agent.Name != "" && agent.ID != "" {
		return directory.Mailbox{}, Invalid("the agent is named twice: give its address or its ID")
	}
	use := spec.ToRoute
	if agent == (Ref{}) {
		agent, use = m.actor, spec.ToActAs
	}
	switch {
	case agent.Name != "":
		return m.room.Named(agent.Name, use)
	case agent.ID != "":
		return m.room.ByID(agent.ID)
	}
	return directory.Mailbox{}, errors.New("no acting identity: pass --as or set $ST_AGENT")
}

// Declared is Mailbox, for state that a flat box does not have.
func (m Mail) Declared(agent Ref) (directory.Mailbox, error) {
	if agent == (Ref{}) && m.actor.Name != "" { // A retired agent's address still signs mail, but reaches no state.
		agent.Name = m.actor.Name
	}
	owner, err := m.Mailbox(agent)
	if err == nil {
		err = m.room.Declared(owner)
	}
	return owner, err
}

// sender is the actor, who need not be declared.
func (m Mail) sender() (directory.Mailbox, error) {
	from, err := m.Mailbox(Ref{})
	switch {
	case m.actorName() == "":
		return from, fmt.Errorf("%w; to write as the operator, use `st2 ask AGENT TEXT`", err)
	case errors.Is(err, spec.ErrNotFound):
		return directory.Mailbox{Address: m.actorName()}, nil
	}
	return from, err
}

// MessageRef is a message's file name, or the short ID that its notice shows.
type MessageRef string

// Item is one message of one agent, by default the actor.
type Item struct {
	Agent   Ref
	Message MessageRef
}

// shortID takes the ID with or without what surrounds it in a notice: [id:k3m9xa].
func (r MessageRef) shortID() (id string, ok bool) {
	id = strings.TrimPrefix(strings.Trim(string(r), "[]"), "id:")
	return id, bus.IsName("0000000000000-" + id + ".md")
}

// among finds the one message with a short ID in what the owners have received or sent.
func (m Mail) among(r MessageRef, owners ...directory.Mailbox) (bus.Name, error) {
	id, short := r.shortID()
	if !short {
		return bus.ParseName(string(r))
	}
	switch found, err := m.room.WithID(id, owners...); {
	case err != nil:
		return "", err
	case len(found) > 1:
		return "", fmt.Errorf("cannot tell which message '%s' is: give %s or %s", id, found[0], found[1])
	case len(found) == 1:
		return found[0], nil
	case len(owners) == 1:
		return "", fmt.Errorf("no message with the ID '%s' in the mail of %s", id, owners[0].Address)
	}
	return "", fmt.Errorf("no message with the ID '%s' in any mailbox", id)
}

func (m Mail) locate(item Item) (directory.Mailbox, bus.Name, error) {
	owner, err := m.Mailbox(item.Agent)
	if err != nil {
		return owner, "", err
	}
	name, err := m.among(item.Message, owner)
	return owner, name, err
}

// search is locate in every mailbox, unless the item names one.
func (m Mail) search(item Item) (boxes []directory.Mailbox, name bus.Name, err error) {
	if item.Agent != (Ref{}) {
		owner, name, err := m.locate(item)
		return []directory.Mailbox{owner}, name, err
	}
	if boxes, err = m.room.All(); err == nil {
		name, err = m.among(item.Message, boxes...)
	}
	return boxes, name, err
}
