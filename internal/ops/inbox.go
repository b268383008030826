package ops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/actors/requests"
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/daemon/store/history"
	"github.com/st2/st2/internal/daemon/store/inbox"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/harness"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/mail/mailroom"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// claimPatience is how long an answer waits for the one before it.
const claimPatience = 10 * time.Second

// Inbox is what waits for the operator. It keeps nothing, so a front may hold on to it.
type Inbox struct {
	scope scope.Scope
	actor spec.AgentID
}

// OpenInbox acts as actor, which is empty for the operator. An agent may look, and answer nothing.
func OpenInbox(s scope.Scope, actor spec.AgentID) (Inbox, error) {
	return Inbox{s, actor}, catalog.Require(fsys.OS{}, s.Catalog)
}

// List returns the items, most urgent first. With an error, it returns those that can be read.
func (in Inbox) List() ([]fleet.Item, error) { return fleet.ReadInbox(in.scope) }

// Follow passes on what List returns, and again each time that it differs, until ctx ends or emit fails.
func (in Inbox) Follow(ctx context.Context, emit func(items []fleet.Item, unread error) error) error {
	return fleet.FollowInbox(ctx, in.scope, emit)
}

// Show returns one item. A message is also known by its file name.
func (in Inbox) Show(id messages.ItemID) (fleet.Item, error) {
	items, err := in.List()
	for _, item := range items {
		if id != "" && slices.ContainsFunc(item.Stored, func(i messages.Item) bool { return i.ID == id || string(i.Message) == string(id) }) {
			return item, nil
		}
	}
	return fleet.Item{}, errors.Join(fmt.Errorf("no item %q waits: it may have been answered, withdrawn or replaced; `st2 inbox` lists those that do", id), err)
}

// Answered is what was done with an item.
type Answered struct {
	ID      messages.ItemID `json:"id"`
	Action  fleet.Action    `json:"action"`
	Address spec.Address    `json:"address"`
	// Posted is the reply to a message.
	*Posted
}

// Approve lets a harness do, once, what the item shows.
func (in Inbox) Approve(ctx context.Context, id messages.ItemID) (Answered, error) {
	return in.Answer(ctx, id, fleet.Approve, "")
}

// Deny refuses a permission. why may be empty.
func (in Inbox) Deny(ctx context.Context, id messages.ItemID, why string) (Answered, error) {
	return in.Answer(ctx, id, fleet.Deny, why)
}

// Reply answers a question or a message.
func (in Inbox) Reply(ctx context.Context, id messages.ItemID, text string) (Answered, error) {
	return in.Answer(ctx, id, fleet.Reply, text)
}

// Done ends a message with no reply, or acknowledges a fault.
func (in Inbox) Done(ctx context.Context, id messages.ItemID) (Answered, error) {
	return in.Answer(ctx, id, fleet.Done, "")
}

// Answer takes one of an item's Actions.
func (in Inbox) Answer(ctx context.Context, id messages.ItemID, action fleet.Action, text string) (Answered, error) {
	switch {
	case in.actor != "":
		return Answered{}, fmt.Errorf("cannot answer %s: only a person answers the inbox, and $ST_AGENT says that this is the agent %s", id, in.actor)
	case action == fleet.Reply && strings.TrimSpace(text) == "":
		return Answered{}, Invalid("the reply is empty")
	}
	item, release, err := in.claim(ctx, id)
	if err != nil {
		return Answered{}, err
	}
	defer release()
	done := Answered{ID: item.ID, Action: action, Address: item.Address}
	switch stored := item.Stored[0]; {
	case !slices.Contains(item.Actions, action) && stored.IsRequest() && stored.Host == in.scope.Host:
		err = fmt.Errorf("%w; use %s", requests.Fits(stored, messages.Decision(action)), item.How)
	case !slices.Contains(item.Actions, action):
		err = fmt.Errorf("that %s is answered with: %s", item.Kind, item.How)
	case stored.IsRequest():
		err = harness.SendAnswer(ctx, in.scope, stored.Task, messages.Answer{Seal: stored.Seal(), Decision: messages.Decision(action), Text: text})
	case action == fleet.Reply:
		done.Posted, err = in.replyToMessage(stored, text)
	default:
		err = in.finish(item.Stored)
	}
	if err != nil {
		return Answered{}, fmt.Errorf("cannot answer %s: %w", item.ID, err)
	}
	return done, nil
}

// claim keeps this host's other answers from an item until release. A request needs no lock: its driver takes one answer.
func (in Inbox) claim(ctx context.Context, id messages.ItemID) (item fleet.Item, release fsys.Unlock, err error) {
	if item, err = in.Show(id); err != nil || item.Stored[0].IsRequest() {
		return item, func() {}, err
	}
	ctx, cancel := context.WithTimeout(ctx, claimPatience)
	defer cancel()
	if err = os.MkdirAll(in.stateDir(), 0o700); err == nil {
		release, err = fsys.OS{}.Lock(ctx, filepath.Join(in.stateDir(), "answer.lock"), fsys.Exclusive)
	}
	if err != nil {
		return item, nil, fmt.Errorf("cannot answer %s: %w", item.ID, err)
	}
	if item, err = in.Show(id); err != nil {
		release()
	}
	return item, release, err
}

func (in Inbox) stateDir() string { return filepath.Join(in.scope.SupervisorDir(), "inbox") }

func (in Inbox) replyToMessage(item messages.Item, text string) (*Posted, error) {
	room := mailroom.Room{Directory: directory.Open(in.scope)}
	to, err := room.ByID(item.Agent)
	if err != nil {
		return nil, err
	}
	posted, err := Mail{room: room}.posted(room.Send(directory.Mailbox{Address: bus.Operator}, to, bus.Message{
		FromOperator: true, InReplyTo: bus.Name(item.Message), Subject: bus.OneLine(bus.Message{Subject: item.Subject}.ReplySubject()), Body: text,
	}))
	if err != nil {
		return nil, err
	}
	in.record(item, "got the operator's reply to its message")
	if err := inbox.Open(bus.Real(), in.scope).Finish(item); err != nil {
		posted.Warnings = append(posted.Warnings, "the reply was sent, but "+err.Error())
	}
	return &posted, nil
}

func (in Inbox) finish(items []messages.Item) error {
	if item := items[0]; item.Kind == messages.MessageItem {
		err := inbox.Open(bus.Real(), in.scope).Finish(item)
		if err == nil {
			in.record(item, "had its message marked as done by the operator")
		}
		return err
	}
	store := faults.Open(bus.Real(), in.scope)
	episodes, _ := store.Lasting() // The listing has read the same.
	for _, e := range episodes {
		if i := slices.IndexFunc(items, func(i messages.Item) bool { return string(i.ID) == string(e.ID) }); i >= 0 {
			if err := store.Close(e, messages.Acknowledged); err != nil {
				return err
			}
			in.record(items[i], "had its fault acknowledged by the operator")
		}
	}
	return nil
}

func (in Inbox) record(item messages.Item, what string) {
	history.Open(bus.Real(), in.scope).Add(messages.Event{
		Kind: messages.AnswerEvent, Agent: item.Agent, Address: item.Address, Ref: string(item.ID), Summary: fmt.Sprintf("%s (%s)", what, item.ID),
	})
}
