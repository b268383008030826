package ops

import (
	"cmp"
	"errors"
	"slices"

	"github.com/st2/st2/messages/bus"
)

// Conversation is what an agent and one correspondent have written to each other, oldest first.
type Conversation struct {
	// With is the correspondent's latest address.
	With    string
	Letters []Letter
}

// Letter is a message with its body, as one of its two parties sees it.
type Letter struct {
	bus.Message
	// Outgoing means that the agent wrote it. Unread means that it is still in the agent's inbox.
	Outgoing, Unread bool
}

// correspondent tells the operator from an agent of that name, and follows an agent whose address changes.
type correspondent struct {
	operator bool
	id, name string
}

// Conversations groups an agent's latest messages, the most recent conversation
// first. It opens no others, and counts them. With an error, it returns what can be read.
func (m Mail) Conversations(agent Ref, latest int) (list []Conversation, older int, err error) {
	owner, err := m.Mailbox(agent)
	if err != nil {
		return nil, 0, err
	}
	unread, inboxErr := owner.Box.Names(bus.Inbox)
	archived, archiveErr := owner.Box.Names(bus.Archive)
	sent, sentErr := owner.Box.SentNames()
	names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(unread, archived, sent))))
	older, err = max(len(names)-latest, 0), cmp.Or(inboxErr, archiveErr, sentErr)
	places := map[correspondent]int{}
	for _, name := range slices.Backward(names[older:]) {
		letter, who, address, readErr := openLetter(owner.Box, name)
		if readErr != nil {
			err = cmp.Or(err, readErr)
			continue
		}
		if _, known := places[who]; !known {
			places[who], list = len(list), append(list, Conversation{With: address})
		}
		c := &list[places[who]]
		c.Letters = slices.Insert(c.Letters, 0, letter)
	}
	return list, older, err
}

// openLetter looks in the order in which a message moves, so that it misses none.
func openLetter(box bus.Box, name bus.Name) (l Letter, who correspondent, address string, err error) {
	for _, place := range []bus.Place{bus.Inbox, bus.Archive} {
		m, err := box.Read(place, name, bus.WithBody)
		if errors.Is(err, bus.ErrNoMessage) {
			continue
		}
		if who = (correspondent{operator: m.FromOperator, id: string(m.FromID)}); who == (correspondent{}) {
			who.name = m.From
		}
		return Letter{Message: m, Unread: place == bus.Inbox}, who, m.From, err
	}
	s, err := box.ReadSent(name, bus.WithBody)
	if who.operator = s.ToOperator; !s.ToOperator {
		who.id = s.To
	}
	return Letter{Message: s.Message, Outgoing: true}, who, cmp.Or(s.ToAddress, s.To), err
}
