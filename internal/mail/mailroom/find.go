package mailroom

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/mail/index"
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

// WithID lists the messages with a short ID that the owners have received or sent, oldest first.
func (r Room) WithID(id string, owners ...directory.Mailbox) ([]bus.Name, error) {
	var unread []bus.Name
	var old []bus.Collection
	for _, m := range owners {
		names, err := m.Box.Names(bus.Inbox)
		if err != nil {
			return nil, err
		}
		unread = append(unread, slices.DeleteFunc(names, func(name bus.Name) bool { return name.ID() != id })...)
		old = append(append(old, m.Box.Archived()), m.Box.SentCollections()...)
	}
	return r.search(old, func(f *index.Folder) ([]bus.Name, error) { return f.WithID(id) }, unread...)
}

// History reads what a box has sent later than since, oldest first, and says how much its history covers.
func (r Room) History(box bus.Box, since bus.Millis, part bus.Part) ([]bus.Sent, bus.Coverage, error) {
	x := index.Open(r.Scope, r.Bus)
	defer x.Close()
	folders, openErr := x.Of(box.SentCollections()...)
	oldest, oldestErr := gather(folders, (*index.Folder).First)
	names, err := gather(folders, func(f *index.Folder) ([]bus.Name, error) { return f.Since(since) })
	if err := cmp.Or(openErr, oldestErr, err); err != nil {
		return nil, bus.Coverage{}, err
	}
	coverage, coverageErr := box.Coverage(oldest)
	history, err := box.ReadEachSent(names, part)
	return history, coverage, cmp.Or(coverageErr, err)
}

// question is put to each of some folders.
type question func(*index.Folder) ([]bus.Name, error)

func (r Room) search(in []bus.Collection, ask question, known ...bus.Name) ([]bus.Name, error) {
	x := index.Open(r.Scope, r.Bus)
	defer x.Close()
	folders, err := x.Of(in...)
	if err != nil {
		return nil, err
	}
	return gather(folders, ask, known...)
}

// gather joins the folders' answers and the known names, oldest first.
func gather(folders []*index.Folder, ask question, known ...bus.Name) ([]bus.Name, error) {
	names := slices.Clone(known)
	for _, f := range folders {
		found, err := ask(f)
		if err != nil {
			return nil, err
		}
		names = append(names, found...)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
