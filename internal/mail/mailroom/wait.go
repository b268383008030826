package mailroom

import (
	"context"
	"fmt"
	"slices"

	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/mail/index"
	"github.com/st2/st2/messages/bus"
)

// await calls look each time that folder may have changed, until it is done
// or the agent is retired.
func (r Room) await(ctx context.Context, m directory.Mailbox, folder func(bus.Box) string, look func(bus.Box) (done bool, err error)) error {
	follower := r.Follow(m)
	waiter := delivery.NewWaiter(r.Scope.Catalog)
	defer waiter.Close()
	for {
		box, err := follower.Box()
		if err != nil {
			return err
		}
		retired := follower.Retired()
		if waiter.MayHaveChanged(folder(box)) || retired {
			if done, err := look(box); done || err != nil {
				return err
			}
		}
		if retired {
			return fmt.Errorf("cannot wait any longer: %s is retired", m.Address)
		}
		if err := waiter.Pause(ctx); err != nil {
			return err
		}
	}
}

// AwaitMail returns the unread mail, as soon as there is any that wakes.
func (r Room) AwaitMail(ctx context.Context, m directory.Mailbox, part bus.Part) ([]bus.Message, error) {
	var unread []bus.Message
	err := r.await(ctx, m, inboxOf, func(b bus.Box) (done bool, err error) {
		unread, err = b.List(bus.Inbox, part)
		return slices.ContainsFunc(unread, bus.Message.Wakes), err
	})
	return unread, err
}

// AwaitAnswer returns the first reply to a question that Ask sent.
func (r Room) AwaitAnswer(ctx context.Context, asked directory.Mailbox, question bus.Name) (bus.Message, error) {
	if asked.Agent == nil {
		return r.awaitFlatAnswer(ctx, question)
	}
	var answer bus.Sent
	err := r.await(ctx, asked, bus.Box.SentFolder, func(b bus.Box) (bool, error) {
		names, err := r.search(b.SentCollections(), func(f *index.Folder) ([]bus.Name, error) { return f.Replies(question) })
		if len(names) > 0 {
			answer, err = b.ReadSent(names[0], bus.WithBody)
		}
		return len(names) > 0, err
	})
	return answer.Message, err
}

// awaitFlatAnswer waits for ordinary mail, since a flat box keeps no history.
func (r Room) awaitFlatAnswer(ctx context.Context, question bus.Name) (answer bus.Message, _ error) {
	operator, err := r.FlatBox(bus.Operator)
	if err != nil {
		return answer, err
	}
	err = r.await(ctx, operator, inboxOf, func(b bus.Box) (bool, error) {
		names, err := b.Names(bus.Inbox)
		for _, name := range names {
			if m, _ := b.Read(bus.Inbox, name, bus.HeaderOnly); m.InReplyTo == question {
				answer, err = b.Read(bus.Inbox, name, bus.WithBody)
				return true, err
			}
		}
		return false, err
	})
	return answer, err
}

func inboxOf(b bus.Box) string { return b.Folder(bus.Inbox) }
