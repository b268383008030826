package mailroom

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/messages/bus"
)

// Trace finds a message's recipient among boxes, and how far it has got.
func (r Room) Trace(name bus.Name, boxes []directory.Mailbox) (to string, p bus.Progress, err error) {
	for _, m := range boxes {
		if p, err := m.Box.Progress(name); err != nil || p.State != bus.Missing {
			return m.Address, p, err
		}
	}
	for _, m := range boxes {
		if sent, err := m.Box.ReadSent(name, bus.HeaderOnly); err == nil {
			return sent.ToAddress, r.Progress(sent), nil
		}
	}
	return "", p, fmt.Errorf("no message '%s' found in catalog %s", name, r.Scope.Catalog)
}

// Progress says how far a sent message has got.
func (r Room) Progress(s bus.Sent) bus.Progress {
	if s.ToOperator {
		return bus.Progress{State: bus.Delivered, Receipt: &bus.Receipt{Transport: "history", Proof: "kept for the operator", At: s.Name.Sent()}}
	}
	if to, err := r.ByID(spec.AgentID(s.To)); err == nil {
		if p, err := to.Box.Progress(s.Name); err == nil {
			return p
		}
	}
	return bus.Progress{State: bus.Missing}
}

// Post is one message of a thread.
type Post struct {
	bus.Message
	// Depth counts the replies between it and the first message.
	Depth int
}

// Thread returns the whole conversation that a message is part of, each reply
// behind the message that it answers.
func (r Room) Thread(name bus.Name) ([]Post, error) {
	all, err := r.everyMessage()
	if err != nil {
		return nil, err
	}
	first, found := all[name]
	if !found {
		return nil, fmt.Errorf("no thread found for '%s' in catalog %s", name, r.Scope.Catalog)
	}
	// Headers are anyone's to write, so replies may form a ring.
	for climbed := map[bus.Name]bool{name: true}; ; {
		parent, found := all[first.InReplyTo]
		if !found || climbed[parent.Name] {
			break
		}
		first, climbed[parent.Name] = parent, true
	}
	replies := map[bus.Name][]bus.Name{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if parent := all[name].InReplyTo; parent != "" && name != first.Name {
			replies[parent] = append(replies[parent], name)
		}
	}
	var thread []Post
	var descend func(name bus.Name, depth int)
	descend = func(name bus.Name, depth int) {
		thread = append(thread, Post{all[name], depth})
		for _, reply := range replies[name] {
			descend(reply, depth+1)
		}
	}
	descend(first.Name, 0)
	return thread, nil
}

// ByTime puts a thread in the order of sending.
func ByTime(thread []Post) {
	slices.SortFunc(thread, func(a, b Post) int { return cmp.Compare(a.Name, b.Name) })
}

// everyMessage includes what is only in a sender's history, as an answer to
// the operator is.
func (r Room) everyMessage() (map[bus.Name]bus.Message, error) {
	boxes, err := r.All()
	if err != nil {
		return nil, err
	}
	all := map[bus.Name]bus.Message{}
	for _, m := range boxes {
		for _, place := range []bus.Place{bus.Inbox, bus.Archive} {
			list, err := m.Box.List(place, bus.HeaderOnly)
			if err != nil {
				return nil, err
			}
			for _, message := range list {
				all[message.Name] = message
			}
		}
	}
	for _, m := range boxes {
		names, err := m.Box.SentNames()
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if _, known := all[name]; known {
				continue
			}
			if sent, err := m.Box.ReadSent(name, bus.HeaderOnly); err == nil {
				all[name] = sent.Message
			}
		}
	}
	return all, nil
}
