package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/mail/mailroom"
	"github.com/st2/st2/messages/bus"
)

// messageJSON is a received message. A sent one shares the last part.
type messageJSON struct {
	Filename bus.Name   `json:"filename"`
	TS       bus.Millis `json:"ts"`
	From     *string    `json:"from"`
	contentJSON
}

type contentJSON struct {
	Subject        *string   `json:"subject"`
	InReplyTo      *bus.Name `json:"inReplyTo"`
	Tags           []string  `json:"tags"`
	Priority       *string   `json:"priority"`
	IdempotencyKey string    `json:"idempotencyKey,omitempty"`
	Body           *string   `json:"body,omitempty"`
}

func messageToJSON(m bus.Message, part bus.Part) messageJSON {
	content := contentJSON{fleet.OrNull(m.Subject), fleet.OrNull(m.InReplyTo), append([]string{}, m.Tags...), fleet.OrNull(m.Priority), m.IdempotencyKey, nil}
	if part == bus.WithBody {
		content.Body = new(m.Body)
	}
	return messageJSON{m.Name, m.Name.Sent(), fleet.OrNull(m.From), content}
}

func subjectText(m bus.Message) string { return cmp.Or(bus.OneLine(m.Subject), "(no subject)") }

func printMessageRow(out io.Writer, m bus.Message) {
	fmt.Fprintf(out, "%s  from %s  %s\n", m.Name, cmp.Or(bus.OneLine(m.From), "<unknown>"), subjectText(m))
}

// listingFlags choose the form of a list of messages.
type listingFlags struct {
	JSON        bool `help:"Print JSON."`
	IncludeBody bool `help:"Add each body."`
}

func (f listingFlags) part() bus.Part { return bus.Part(f.IncludeBody) }

func (f listingFlags) printBody(out io.Writer, m bus.Message) {
	if f.IncludeBody {
		fmt.Fprintf(out, "%s\n\n", strings.TrimSuffix(m.Body, "\n"))
	}
}

func (f listingFlags) print(list []bus.Message, owner directory.Mailbox, place bus.Place) error {
	if f.JSON {
		rows := make([]messageJSON, len(list))
		for i, m := range list {
			rows[i] = messageToJSON(m, f.part())
		}
		return printJSON(rows)
	}
	return printBuffered(func(out io.Writer) {
		fmt.Fprintf(out, "# %s in %s %s\n", counted(len(list), "message"), owner.Address, place)
		for _, m := range list {
			printMessageRow(out, m)
			f.printBody(out, m)
		}
	})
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
	Orphan bool       `help:"List the flat box of that name, which no declaration owns."`
	Count  bool       `help:"Print only the number."`
	From   string     `help:"Keep only mail from exactly this sender." placeholder:"SENDER"`
	Since  bus.Millis `help:"Keep only mail sent later than this, in Unix milliseconds." placeholder:"MS"`
	listingFlags
}

func (messageLsCmd) Help() string { return "Example: st2 message ls reviewer --json" }

func (c *messageLsCmd) Run(g *globals, parent *messageCmd) error {
	d, err := parent.open(g)
	if err != nil {
		return err
	}
	var owner directory.Mailbox
	if name := cmp.Or(c.Agent, string(c.ID), d.actorName()); c.Orphan && name != "" {
		owner, err = d.FlatBox(name)
	} else {
		owner, err = d.mailbox(c.Agent, c.ID)
	}
	if err != nil {
		return err
	}
	names, err := owner.Box.Names(c.place())
	if err != nil {
		return err
	}
	if c.Since > 0 {
		names = slices.DeleteFunc(names, func(n bus.Name) bool { return n.Sent() <= c.Since })
	}
	if c.Count && c.From == "" {
		fmt.Println(len(names))
		return nil
	}
	list, err := owner.Box.ReadEach(c.place(), names, c.part())
	if err != nil {
		return err
	}
	list = slices.DeleteFunc(list, func(m bus.Message) bool { return c.From != "" && m.From != c.From })
	if c.Count {
		fmt.Println(len(list))
		return nil
	}
	return c.print(list, owner, c.place())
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
	d, owner, err := c.mailbox(g, &parent.busFlags)
	if err != nil {
		return err
	}
	unread, err := d.AwaitMail(ctx, owner, c.part())
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no mail for %s within %s", owner.Address, c.Timeout)
	case err != nil:
		return err
	}
	return c.print(unread, owner, bus.Inbox)
}

type messageReadCmd struct {
	itemArgs
	archiveFlag
	Sent bool `help:"Look among the messages that the agent sent."`
	Raw  bool `xor:"form" help:"Print the file's bytes."`
	JSON bool `xor:"form" help:"Print JSON."`
}

func (messageReadCmd) Help() string { return "Example: st2 message read 1790000000000-k3m9xa.md" }

func (c *messageReadCmd) Run(g *globals, parent *messageCmd) error {
	subject, name, err := c.file()
	if err != nil {
		return err
	}
	_, owner, err := subject.mailbox(g, &parent.busFlags)
	if err != nil {
		return err
	}
	data, err := c.read(owner.Box, name)
	if err != nil {
		return err
	}
	if c.Raw {
		_, err = os.Stdout.Write(data)
		return err
	}
	m := bus.Decode(name, data)
	if c.JSON {
		return printJSON(messageToJSON(m, bus.WithBody))
	}
	return printBuffered(func(out io.Writer) {
		printLabelled(out, 13, labelled{"from", m.From}, labelled{"subject", m.Subject},
			labelled{"in-reply-to", string(m.InReplyTo)}, labelled{"tags", strings.Join(m.Tags, ", ")})
		fmt.Fprint(out, "\n", m.Body)
	})
}

func (c *messageReadCmd) read(box bus.Box, name bus.Name) ([]byte, error) {
	if c.Sent {
		sent, err := box.ReadSent(name, bus.WithBody)
		if err != nil {
			return nil, err
		}
		return sent.Encode()
	}
	if place, _ := box.Where(name); place == bus.Archive && !c.Archive {
		return nil, fmt.Errorf("cannot read %s from the inbox: it has been archived, so add --archive", name)
	}
	return box.ReadRaw(c.place(), name)
}

type messageThreadCmd struct {
	itemArgs
	Tree bool `help:"Indent each reply under the message that it answers."`
	JSON bool `help:"Print JSON."`
}

func (messageThreadCmd) Help() string {
	return "Example: st2 message thread 1790000000000-k3m9xa.md --tree"
}

func (c *messageThreadCmd) Run(g *globals, parent *messageCmd) error {
	subject, name, err := c.file()
	if err != nil {
		return err
	}
	d, err := parent.open(g)
	if err == nil && subject != (subjectArg{}) {
		_, err = d.mailbox(subject.Agent, subject.ID)
	}
	if err != nil {
		return err
	}
	thread, err := d.Thread(name)
	if err != nil {
		return err
	}
	if !c.Tree {
		mailroom.ByTime(thread)
	}
	if c.JSON {
		rows := make([]messageJSON, len(thread))
		for i, post := range thread {
			rows[i] = messageToJSON(post.Message, bus.HeaderOnly)
		}
		return printJSON(rows)
	}
	return printBuffered(func(out io.Writer) {
		for _, post := range thread {
			if c.Tree {
				fmt.Fprint(out, strings.Repeat("  ", post.Depth))
			}
			printMessageRow(out, post.Message)
		}
	})
}
