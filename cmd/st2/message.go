package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/view"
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
	jsonFlag
}

func (f composeFlags) draft() (ops.Draft, error) {
	body, err := f.Message.orStdin()
	return ops.Draft{Subject: f.Subject.line(), IdempotencyKey: f.IdempotencyKey, Body: body}, err
}

func printPosted(f jsonFlag, p ops.Posted, err error) error {
	view.Warnings(os.Stderr, p.Warnings)
	return show(f, p, err, func(out io.Writer, p ops.Posted) { fmt.Fprintln(out, p.Filename) })
}

type messageSendCmd struct {
	To         string       `arg:"" optional:"" help:"The recipient's address."`
	ToID       spec.AgentID `name:"to-id" help:"Select the recipient by its ID." placeholder:"ID"`
	ToOperator bool         `help:"Write to the operator, who finds it in st2 inbox."`
	teamFlags
	composeFlags
	FYI       bool           `name:"fyi" help:"Wake nobody: announce it with the next mail that does."`
	InReplyTo ops.MessageRef `help:"The file name or short ID of the message that this one answers." placeholder:"FILE"`
	Tags      []string       `sep:"none" help:"Tags, separated by commas." placeholder:"A,B"`
}

func (messageSendCmd) Help() string {
	return "Example: git diff | st2 message send reviewer --subject 'Please look'"
}

func (c *messageSendCmd) Run(g *globals, parent *messageCmd) error {
	mail, err := parent.open(g)
	draft, draftErr := c.draft()
	if err := cmp.Or(err, draftErr); err != nil {
		return err
	}
	request := ops.SendRequest{
		To: ops.Ref{Name: c.To, ID: c.ToID}, Draft: draft, InReplyTo: c.InReplyTo, Tags: bus.SplitTags(strings.Join(c.Tags, ",")),
		ToOperator: c.ToOperator, FYI: c.FYI,
	}
	if c.teamFlags != (teamFlags{}) {
		posts, err := mail.SendToTeam(ops.Team(c.teamFlags), request)
		return printTeamPosts(c.jsonFlag, posts, err)
	}
	posted, err := mail.Send(request)
	return printPosted(c.jsonFlag, posted, err)
}

type messageReplyCmd struct {
	File ops.MessageRef `arg:"" help:"The file name or short ID of a message in the acting agent's inbox or archive."`
	composeFlags
}

func (messageReplyCmd) Help() string {
	return "Example: st2 message reply k3m9xa -m Done."
}

func (c *messageReplyCmd) Run(g *globals, parent *messageCmd) error {
	mail, err := parent.open(g)
	draft, draftErr := c.draft()
	if err := cmp.Or(err, draftErr); err != nil {
		return err
	}
	posted, err := mail.Reply(c.File, draft)
	return printPosted(c.jsonFlag, posted, err)
}

type messageArchiveCmd struct{ itemArgs }

func (messageArchiveCmd) Help() string { return "Example: st2 message archive 1790000000000-k3m9xa.md" }

func (c *messageArchiveCmd) Run(g *globals, parent *messageCmd) error {
	mail, err := parent.open(g)
	if err != nil {
		return err
	}
	return printLine("archived", mail.Archive(c.item()))
}

type messageStatusCmd struct {
	itemArgs
	jsonFlag
}

func (messageStatusCmd) Help() string {
	return "Without an agent, every mailbox is searched.\n\nExample: st2 message status 1790000000000-k3m9xa.md"
}

func (c *messageStatusCmd) Run(g *globals, parent *messageCmd) error {
	mail, err := parent.open(g)
	if err != nil {
		return err
	}
	delivery, err := mail.Trace(c.item())
	return show(c.jsonFlag, delivery, err, func(out io.Writer, d ops.Delivery) { fmt.Fprintln(out, d.Progress) })
}

type askCmd struct {
	Agent string `arg:"" help:"The agent's address. With --id, --under or --role, leave it out."`
	Text  string `arg:"" optional:"" help:"The question, or - for standard input."`
	idFlag
	teamFlags
	Wait bool `help:"Wait for the reply and print it."`
	timeoutFlag
	jsonFlag
	hostFlag
}

func (askCmd) Help() string {
	return "Without --wait it prints the question's file name, and the reply comes to `st2 inbox`.\n\n" +
		`Example: st2 ask lead "What is left to do?" --wait`
}

func (c *askCmd) Run(g *globals) error {
	subject, word := itemArgs{c.Agent, c.Text, c.idFlag}.split()
	toTeam := c.teamFlags != teamFlags{}
	if toTeam == (subject != subjectArg{}) {
		return usageError("expected an agent and a question in quotes, or a team and a question")
	}
	question, err := readProse(word)
	mail, openErr := (&busFlags{hostFlag: c.hostFlag}).open(g)
	if err := cmp.Or(err, openErr); err != nil {
		return err
	}
	ctx, cancel, err := c.context()
	if err != nil {
		return err
	}
	defer cancel()
	if toTeam {
		return c.askTeam(ctx, mail, question.text)
	}
	posted, err := mail.Ask(subject.ref(), question.text)
	if err != nil || !c.Wait && c.Timeout == "" {
		return printPosted(c.jsonFlag, posted, err)
	}
	view.Warnings(os.Stderr, posted.Warnings)
	answer, err := mail.AwaitAnswer(ctx, subject.ref(), posted.Filename)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no reply within %s; look for it later with: st2 message thread %s, or st2 inbox", c.Timeout, posted.Filename)
	}
	return show(c.jsonFlag, answer, err, func(out io.Writer, m ops.Message) { fmt.Fprint(out, *m.Body) })
}
