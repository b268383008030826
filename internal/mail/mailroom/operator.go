package mailroom

import (
	"fmt"

	"github.com/st2/st2/internal/daemon/store/inbox"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/messages/bus"
)

// ToOperator keeps m in the agent's history, and lists it in the operator's inbox.
func (r Room) ToOperator(from directory.Mailbox, m bus.Message) (Posted, error) {
	if from.Agent == nil {
		return Posted{}, fmt.Errorf("cannot write to the operator as %s: only a declared agent can", from.Address)
	}
	posted, err := r.post(from, bus.Recipient{ID: bus.Operator, Address: bus.Operator}, m)
	if err != nil {
		return posted, err
	}
	at := r.Scope
	m.Name, at.Host = posted.Name, from.Agent.Host
	if err := inbox.Open(r.Bus, at).Put(inbox.OfMessage(from.Agent, m)); err != nil {
		return Posted{}, err
	}
	if m.Wakes() && inbox.MayAnnounce(at) {
		if err := inbox.Announce(at); err != nil {
			posted.Warnings = append(posted.Warnings, err.Error())
		}
	}
	return posted, nil
}

// Seen takes a reply that the operator has been shown out of their inbox.
func (r Room) Seen(from directory.Mailbox, m bus.Message) error {
	if from.Agent == nil {
		return nil
	}
	return inbox.Open(r.Bus, r.Scope).Finish(inbox.OfMessage(from.Agent, m))
}
