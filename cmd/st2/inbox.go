package main

import (
	"context"
	"slices"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
	"github.com/st2/st2/messages"
)

type inboxCmd struct {
	hostFlag
	List    inboxListCmd    `cmd:"" default:"withargs" help:"List what waits, most urgent first (the default)."`
	Show    inboxShowCmd    `cmd:"" help:"Print the whole of an item."`
	Approve inboxApproveCmd `cmd:"" help:"Allow a request, once."`
	Deny    inboxDenyCmd    `cmd:"" help:"Refuse a request."`
	Reply   inboxReplyCmd   `cmd:"" help:"Answer a question or a message."`
	Done    inboxDoneCmd    `cmd:"" help:"End a message with no reply, or acknowledge a fault."`

	Page inboxPageCmd `cmd:"" hidden:""`
}

func (*inboxCmd) Help() string {
	return "Harnesses' prompts, mail to the operator and faults that have passed the root.\n\nExample: st2 inbox --follow"
}

func (c *inboxCmd) open(g *globals) (ops.Inbox, error) {
	scope, err := g.scope("", c.hostFlag)
	if err != nil {
		return ops.Inbox{}, err
	}
	return ops.OpenInbox(scope, actingAgent())
}

type inboxListCmd struct {
	jsonFlag
	Follow bool `short:"f" help:"Keep printing new items; with --json, the whole list at each change."`
}

func (*inboxListCmd) Help() string { return "Example: st2 inbox --json" }

func (c *inboxListCmd) Run(g *globals, parent *inboxCmd) error {
	inbox, err := parent.open(g)
	if err != nil {
		return err
	}
	if !c.Follow {
		items, err := inbox.List()
		return showPartial(c.jsonFlag, items, len(items), err, view.Inbox)
	}
	ctx, stop := untilSignalled()
	defer stop()
	shown := map[messages.ItemID]string{}
	return inbox.Follow(ctx, func(items []fleet.Item, _ error) error {
		if c.JSON {
			return printJSON(items)
		}
		fresh := slices.DeleteFunc(slices.Clone(items), func(i fleet.Item) bool { return shown[i.ID] == i.Summary })
		clear(shown)
		for _, i := range items {
			shown[i.ID] = i.Summary
		}
		if len(fresh) == 0 {
			return nil
		}
		return show(c.jsonFlag, fresh, nil, view.Inbox)
	})
}

// inboxItemArg names the item of a subcommand.
type inboxItemArg struct {
	ID messages.ItemID `arg:"" help:"The item's ID."`
	jsonFlag
}

func (a inboxItemArg) answer(g *globals, parent *inboxCmd, action fleet.Action, text string) error {
	inbox, err := parent.open(g)
	if err != nil {
		return err
	}
	done, err := inbox.Answer(context.Background(), a.ID, action, text)
	return show(a.jsonFlag, done, err, withNotes(view.Answered))
}

type inboxShowCmd struct{ inboxItemArg }

func (*inboxShowCmd) Help() string { return "Example: st2 inbox show 4f09c2b7e1" }

func (c *inboxShowCmd) Run(g *globals, parent *inboxCmd) error {
	inbox, err := parent.open(g)
	if err != nil {
		return err
	}
	item, err := inbox.Show(c.ID)
	return show(c.jsonFlag, item, err, view.InboxItem)
}

type inboxApproveCmd struct{ inboxItemArg }

func (*inboxApproveCmd) Help() string { return "Example: st2 inbox approve 4f09c2b7e1" }

func (c *inboxApproveCmd) Run(g *globals, parent *inboxCmd) error {
	return c.answer(g, parent, fleet.Approve, "")
}

type inboxDenyCmd struct {
	inboxItemArg
	Message prose `short:"m" help:"The reason, for the model." placeholder:"WHY"`
}

func (*inboxDenyCmd) Help() string { return `Example: st2 inbox deny 4f09c2b7e1 -m "Not on main."` }

func (c *inboxDenyCmd) Run(g *globals, parent *inboxCmd) error {
	return c.answer(g, parent, fleet.Deny, c.Message.line())
}

type inboxReplyCmd struct {
	inboxItemArg
	Message prose `short:"m" help:"The reply. Default: standard input." placeholder:"TEXT"`
}

func (*inboxReplyCmd) Help() string { return `Example: st2 inbox reply k3m9xa -m "Ship it."` }

func (c *inboxReplyCmd) Run(g *globals, parent *inboxCmd) error {
	if !c.Message.given {
		var err error
		if c.Message, err = readProse(stdinWord); err != nil {
			return err
		}
	}
	return c.answer(g, parent, fleet.Reply, c.Message.line())
}

type inboxDoneCmd struct{ inboxItemArg }

func (*inboxDoneCmd) Help() string { return "Example: st2 inbox done k3m9xa" }

func (c *inboxDoneCmd) Run(g *globals, parent *inboxCmd) error {
	return c.answer(g, parent, fleet.Done, "")
}

// inboxPageCmd is started by whoever stores a request or a message.
type inboxPageCmd struct{}

func (*inboxPageCmd) Run(g *globals, parent *inboxCmd) error {
	inbox, err := parent.open(g)
	if err != nil {
		return err
	}
	return inbox.Page(context.Background())
}
