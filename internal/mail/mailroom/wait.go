package mailroom

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/messages/bus"
)

// lookEvery is the pause between two stats. A whole fleet may be waiting, which
// is more processes than a user has inotify instances.
const lookEvery = 100 * time.Millisecond

// await calls look each time that folder may have changed, until it is done
// or the agent is retired.
func (r Room) await(ctx context.Context, m directory.Mailbox, folder func(bus.Box) string, look func(bus.Box) (done bool, err error)) error {
	follower := r.Follow(m)
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	var watch delivery.FolderWatch
	for {
		box, err := follower.Box()
		if err != nil {
			return err
		}
		retired := follower.Retired()
		if watch.Folder = folder(box); watch.MayHaveChanged() || retired {
			if done, err := look(box); done || err != nil {
				return err
			}
		}
		if retired {
			return fmt.Errorf("cannot wait any longer: %s is retired", m.Address)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
	}
}

// AwaitMail returns the unread mail, as soon as there is any that wakes.
func (r Room) AwaitMail(ctx context.Context, m directory.Mailbox, part bus.Part) ([]bus.Message, error) {
	var unread []bus.Message
	err := r.await(ctx, m, func(b bus.Box) string { return b.Folder(bus.Inbox) }, func(b bus.Box) (done bool, err error) {
		unread, err = b.List(bus.Inbox, part)
		return slices.ContainsFunc(unread, bus.Message.Wakes), err
	})
	return unread, err
}

// clockStep is how far a clock may be set back between a question and its answer.
const clockStep = 2 * time.Hour

// AwaitAnswer returns the first reply to a question that Ask sent.
func (r Room) AwaitAnswer(ctx context.Context, asked directory.Mailbox, question bus.Name) (bus.Message, error) {
	folder, names := bus.Box.SentFolder, bus.Box.SentNames
	read := func(b bus.Box, name bus.Name, part bus.Part) (bus.Message, error) {
		sent, err := b.ReadSent(name, part)
		return sent.Message, err
	}
	if asked.Agent == nil { // A flat box keeps no history: its answer is ordinary mail.
		var err error
		if asked, err = r.FlatBox(bus.Operator); err != nil {
			return bus.Message{}, err
		}
		folder = func(b bus.Box) string { return b.Folder(bus.Inbox) }
		names = func(b bus.Box) ([]bus.Name, error) { return b.Names(bus.Inbox) }
		read = func(b bus.Box, name bus.Name, part bus.Part) (bus.Message, error) {
			return b.Read(bus.Inbox, name, part)
		}
	}
	var answer bus.Message
	seen := map[bus.Name]bool{}
	// What this host's clock dated well before the question is no answer. Another's may be wrong by any amount.
	var before bus.Millis
	if asked.Agent != nil && asked.Agent.Host == r.Scope.Host {
		before = question.Sent() - bus.Millis(clockStep.Milliseconds())
	}
	err := r.await(ctx, asked, folder, func(b bus.Box) (bool, error) {
		list, err := names(b)
		for _, name := range list {
			if name.Sent() < before || seen[name] {
				continue
			}
			m, err := read(b, name, bus.HeaderOnly)
			if seen[name] = err == nil; m.InReplyTo == question {
				answer, err = read(b, name, bus.WithBody)
				return true, err
			}
		}
		return false, err
	})
	return answer, err
}
