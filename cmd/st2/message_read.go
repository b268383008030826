package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/internal/view"
	"github.com/st2/st2/messages/bus"
)

// listingFlags choose the form of a list of messages.
type listingFlags struct {
	jsonFlag
	IncludeBody bool `help:"Add each body."`
}

func (f listingFlags) part() bus.Part { return bus.Part(f.IncludeBody) }

func (f listingFlags) print(l ops.Listing, err error) error {
	return show(f.jsonFlag, l.Messages, err, func(out io.Writer, _ []ops.Message) { view.Listing(out, l) })
}

type archiveFlag struct {
	Archive bool `help:"Look in the archive, not the inbox."`
}

func (f archiveFlag) place() bus.Place {
	if f.Archive {
		return bus.Archive
	}
	return bus.Inbox
}

type messageLsCmd struct {
	subjectArg
	archiveFlag
	Orphan bool         `help:"List the flat box of that name, which no declaration owns."`
	Count  bool         `help:"Print only the number."`
	From   string       `help:"Keep only mail from exactly this sender." placeholder:"SENDER"`
	Since  human.Moment `help:"Keep only later mail: 8h, a date, a time of day, or Unix milliseconds." placeholder:"WHEN"`
	listingFlags
}

func (messageLsCmd) Help() string { return "Example: st2 message ls reviewer --json" }

func (c *messageLsCmd) Run(g *globals, parent *messageCmd) error {
	mail, err := parent.open(g)
	if err != nil {
		return err
	}
	r := ops.ListRequest{Agent: c.ref(), Orphan: c.Orphan, Place: c.place(), From: c.From, Since: c.Since.Time, Part: c.part()}
	if c.Count {
		return printLine(mail.Count(r))
	}
	return c.print(mail.List(r))
}

type messageWaitCmd struct {
	subjectArg
	timeoutFlag
	listingFlags
}

func (messageWaitCmd) Help() string {
	return "A timeout exits 1.\n\nExample: st2 message wait --timeout 10m"
}

func (c *messageWaitCmd) Run(g *globals, parent *messageCmd) error {
	ctx, cancel, err := c.context()
	if err != nil {
		return err
	}
	defer cancel()
	mail, err := parent.open(g)
	if err != nil {
		return err
	}
	unread, err := mail.AwaitMail(ctx, c.ref(), c.part())
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no mail for %s within %s", unread.Owner, c.Timeout)
	}
	return c.print(unread, err)
}

type messageReadCmd struct {
	itemArgs
	archiveFlag
	Sent bool `help:"Look among the messages that the agent sent."`
	Raw  bool `xor:"form" help:"Print the file's bytes."`
	JSON bool `xor:"form" help:"Print JSON."`
}

func (messageReadCmd) Help() string {
	return "A message is named by its file name, or by the short ID in its notice.\n\nExample: st2 message read k3m9xa"
}

func (c *messageReadCmd) Run(g *globals, parent *messageCmd) error {
	mail, err := parent.open(g)
	if err != nil {
		return err
	}
	m, err := mail.Read(ops.ReadRequest{Item: c.item(), Place: c.place(), Sent: c.Sent})
	if err == nil && c.Raw {
		_, err = os.Stdout.Write(m.Raw)
		return err
	}
	return show(jsonFlag{c.JSON}, m.Message, err, view.Message)
}

type messageThreadCmd struct {
	itemArgs
	Tree bool `help:"Indent each reply under the message that it answers."`
	jsonFlag
}

func (messageThreadCmd) Help() string {
	return "Example: st2 message thread 1790000000000-k3m9xa.md --tree"
}

func (c *messageThreadCmd) Run(g *globals, parent *messageCmd) error {
	mail, err := parent.open(g)
	if err != nil {
		return err
	}
	thread, err := mail.Thread(c.item(), c.Tree)
	return show(c.jsonFlag, thread, err, view.Thread)
}
