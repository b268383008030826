package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/mail/mailroom"
	"github.com/st2/st2/messages/bus"
)

type messageCmd struct {
	busFlags
	Send    messageSendCmd    `cmd:"" help:"Send a message."`
	Reply   messageReplyCmd   `cmd:"" help:"Answer a message."`
	Ls      messageLsCmd      `cmd:"" help:"List an inbox or an archive."`
	Read    messageReadCmd    `cmd:"" help:"Print a message."`
	Archive messageArchiveCmd `cmd:"" help:"Mark a message as handled."`
	Thread  messageThreadCmd  `cmd:"" help:"List the conversation that a message is part of."`
	Sent    messageSentCmd    `cmd:"" help:"List what an agent has sent, and how far each message got."`
	Status  messageStatusCmd  `cmd:"" help:"Say whether a message is queued, held, delivered or archived."`
	Wait    messageWaitCmd    `cmd:"" help:"Wait until there is unread mail, and list it."`
}

func (messageCmd) Help() string {
	return `Example: st2 message send reviewer --subject "PR 12" -m "Ready for you."`
}

// composeFlags are the parts of a new message.
type composeFlags struct {
	Message        prose  `short:"m" help:"The body, up to 16 MiB. Default: standard input." placeholder:"TEXT"`
	Subject        prose  `help:"One line, which the recipient's notice shows." placeholder:"TEXT"`
	IdempotencyKey string `help:"Repeating a send with the same key sends nothing new." placeholder:"KEY"`
}

func (f composeFlags) compose() (bus.Message, error) {
	m := bus.Message{Subject: f.Subject.text, IdempotencyKey: f.IdempotencyKey, Body: f.Message.text}
	if f.Message.given {
		return m, nil
	}
	body, err := readStdinBody()
	m.Body = string(body)
	return m, err
}

func warnOf(p mailroom.Posted) {
	for _, warning := range p.Warnings {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
}

func printPosted(p mailroom.Posted, err error) error {
	if err == nil {
		warnOf(p)
		fmt.Println(p.Name)
	}
	return err
}

type messageSendCmd struct {
	To   string       `arg:"" optional:"" help:"The recipient's address."`
	ToID spec.AgentID `name:"to-id" help:"Select the recipient by its ID." placeholder:"ID"`
	composeFlags
	InReplyTo string   `help:"The file name of the message that this one answers." placeholder:"FILE"`
	Tags      []string `sep:"none" help:"Tags, separated by commas." placeholder:"A,B"`
}

func (messageSendCmd) Help() string {
	return "Example: git diff | st2 message send reviewer --subject 'Please look'"
}

func (c *messageSendCmd) Run(g *globals, parent *messageCmd) error {
	if c.To == "" && c.ToID == "" {
		return usageError("name the recipient: give its address or --to-id")
	}
	d, to, err := subjectArg{c.To, idFlag{c.ToID}}.mailbox(g, &parent.busFlags)
	if err != nil {
		return err
	}
	from, err := d.sender()
	if err != nil {
		return err
	}
	m, err := c.compose()
	if err == nil && c.InReplyTo != "" {
		m.InReplyTo, err = bus.ParseName(c.InReplyTo)
	}
	if err != nil {
		return err
	}
	m.Tags = bus.SplitTags(strings.Join(c.Tags, ","))
	return printPosted(d.Send(from, to, m))
}

type messageReplyCmd struct {
	File string `arg:"" help:"The file name of a message in the acting agent's inbox or archive."`
	composeFlags
}

func (messageReplyCmd) Help() string {
	return "Example: st2 message reply 1790000000000-k3m9xa.md -m Done."
}

func (c *messageReplyCmd) Run(g *globals, parent *messageCmd) error {
	name, err := bus.ParseName(c.File)
	if err != nil {
		return err
	}
	d, from, err := subjectArg{}.mailbox(g, &parent.busFlags)
	if err != nil {
		return err
	}
	m, err := c.compose()
	if err != nil {
		return err
	}
	return printPosted(d.Reply(from, name, m))
}

type messageArchiveCmd struct{ itemArgs }

func (messageArchiveCmd) Help() string { return "Example: st2 message archive 1790000000000-k3m9xa.md" }

func (c *messageArchiveCmd) Run(g *globals, parent *messageCmd) error {
	subject, name, err := c.file()
	if err != nil {
		return err
	}
	_, m, err := subject.mailbox(g, &parent.busFlags)
	if err == nil {
		err = m.Box.Archive(name)
	}
	if err == nil {
		fmt.Println("archived")
	}
	return err
}

type messageStatusCmd struct {
	itemArgs
	JSON bool `help:"Print JSON."`
}

func (messageStatusCmd) Help() string {
	return "Without an agent, every mailbox is searched.\n\nExample: st2 message status 1790000000000-k3m9xa.md"
}

func (c *messageStatusCmd) Run(g *globals, parent *messageCmd) error {
	subject, name, err := c.file()
	if err != nil {
		return err
	}
	d, err := parent.open(g)
	if err != nil {
		return err
	}
	boxes := make([]directory.Mailbox, 1)
	if subject == (subjectArg{}) {
		boxes, err = d.All()
	} else {
		boxes[0], err = d.mailbox(subject.Agent, subject.ID)
	}
	if err != nil {
		return err
	}
	to, progress, err := d.Trace(name, boxes)
	switch {
	case err != nil:
		return err
	case c.JSON:
		return printJSON(struct {
			Filename  bus.Name `json:"filename"`
			ToAddress string   `json:"toAddress"`
			bus.Progress
		}{name, to, progress})
	}
	fmt.Println(progress)
	return nil
}

type askCmd struct {
	Agent string `arg:"" help:"The agent's address. With --id, leave it out."`
	Text  string `arg:"" optional:"" help:"The question."`
	idFlag
	Wait bool `help:"Wait for the reply and print it."`
	timeoutFlag
	hostFlag
}

func (askCmd) Help() string {
	return "Without --wait it prints the question's file name, and `st2 message thread` finds the reply later.\n\n" +
		`Example: st2 ask lead "What is left to do?" --wait`
}

func (c *askCmd) Run(g *globals) error {
	subject, text := itemArgs{c.Agent, c.Text, c.idFlag}.split()
	if subject == (subjectArg{}) {
		return usageError("expected an agent and a question in quotes")
	}
	ctx, cancel, err := c.context()
	if err != nil {
		return err
	}
	defer cancel()
	d, to, err := subject.mailbox(g, &busFlags{hostFlag: c.hostFlag})
	if err != nil {
		return err
	}
	posted, err := d.Ask(to, text)
	if err != nil || !c.Wait && c.Timeout == "" {
		return printPosted(posted, err)
	}
	warnOf(posted)
	answer, err := d.AwaitAnswer(ctx, to, posted.Name)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no reply within %s; look for it later with: st2 message thread %s", c.Timeout, posted.Name)
	}
	fmt.Print(answer.Body)
	return err
}
