package mailroom

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/st2/st2/internal/mail/index"
	"github.com/st2/st2/messages/bus"
)

// Post is one message of a thread.
type Post struct {
	bus.Message
	// Depth counts the replies between it and the first message.
	Depth int
}

// Thread returns the whole conversation that a message is part of, each reply
// behind the message that it answers.
func (r Room) Thread(name bus.Name) ([]Post, error) {
	x := index.Open(r.Scope, r.Bus)
	defer x.Close()
	all, err := r.allMail(x)
	if err != nil {
		return nil, err
	}
	first, found := all.message(name)
	if !found {
		return nil, cmp.Or(all.err, fmt.Errorf("no thread found for '%s' in catalog %s", name, r.Scope.Catalog))
	}
	// Headers are anyone's to write, so replies may form a ring.
	for climbed := map[bus.Name]bool{name: true}; ; {
		parent, found := all.message(first.InReplyTo)
		if !found || climbed[parent.Name] {
			break
		}
		first, climbed[parent.Name] = parent, true
	}
	var thread []Post
	var descend func(m bus.Message, depth int)
	descend = func(m bus.Message, depth int) {
		thread = append(thread, Post{m, depth})
		for _, name := range all.replies(m.Name) {
			if reply, found := all.message(name); found && reply.InReplyTo == m.Name && name != first.Name {
				descend(reply, depth+1)
			}
		}
	}
	descend(first, 0)
	return thread, all.err
}

// ByTime puts a thread in the order of sending.
func ByTime(thread []Post) {
	slices.SortFunc(thread, func(a, b Post) int { return cmp.Compare(a.Name, b.Name) })
}

// allMail includes what is only in a sender's history, as an answer to the operator is.
type allMail struct {
	unread        map[bus.Name]bus.Message
	unreadReplies map[bus.Name][]bus.Name
	// folders has the archives before the histories.
	folders []*index.Folder
	// err is the first failure to look.
	err error
}

// allMail looks in the order in which a message moves, so that it misses none.
func (r Room) allMail(x *index.Index) (*allMail, error) {
	boxes, err := r.All()
	if err != nil {
		return nil, err
	}
	all := &allMail{unread: map[bus.Name]bus.Message{}, unreadReplies: map[bus.Name][]bus.Name{}}
	var archives, histories []bus.Collection
	for _, m := range boxes {
		list, err := m.Box.List(bus.Inbox, bus.HeaderOnly)
		if err != nil {
			return nil, err
		}
		for _, u := range list {
			all.unread[u.Name], all.unreadReplies[u.InReplyTo] = u, append(all.unreadReplies[u.InReplyTo], u.Name)
		}
		archives, histories = append(archives, m.Box.Archived()), append(histories, m.Box.SentCollections()...)
	}
	all.folders, err = x.Of(append(archives, histories...)...)
	return all, err
}

// message reads the first copy that can be read.
func (all *allMail) message(name bus.Name) (bus.Message, bool) {
	if m, found := all.unread[name]; found || !bus.IsName(string(name)) {
		return m, found
	}
	for _, f := range all.folders {
		namesakes, err := f.WithID(name.ID())
		if all.err = cmp.Or(all.err, err); !slices.Contains(namesakes, name) {
			continue
		}
		if m, err := f.Header(name); err == nil {
			return m, true
		}
	}
	return bus.Message{}, false
}

func (all *allMail) replies(to bus.Name) []bus.Name {
	names, err := gather(all.folders, func(f *index.Folder) ([]bus.Name, error) { return f.Replies(to) }, all.unreadReplies[to]...)
	all.err = cmp.Or(all.err, err)
	return names
}
