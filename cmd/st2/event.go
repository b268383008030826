package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/messages/bus"
)

type eventCmd struct {
	busFlags
	Emit eventEmitCmd `cmd:"" help:"Put an event of a declared stream in an agent's inbox, once."`
}

func (eventCmd) Help() string { return eventEmitCmd{}.Help() }

type eventEmitCmd struct {
	subjectArg
	Stream    spec.StreamName `required:"" help:"A stream that the agent declares." placeholder:"NAME"`
	EventID   string          `required:"" name:"event-id" help:"Repeating an ID emits nothing new." placeholder:"ID"`
	Key       string          `help:"What the event is about, such as a branch." placeholder:"KEY"`
	Supersede bool            `help:"Archive the unread event with this key, or without a key the stream's latest."`
	Subject   prose           `help:"One line, which the agent's notice shows." placeholder:"TEXT"`
	Message   prose           `short:"m" help:"The body, up to 16 MiB. Default: standard input." placeholder:"TEXT"`
	jsonFlag
}

func (eventEmitCmd) Help() string {
	return `Example: st2 event emit builder --stream ci --event-id run-812 --key main --supersede -m "The build failed."`
}

func (c *eventEmitCmd) Run(g *globals, parent *eventCmd) error {
	mail, err := parent.open(g)
	body, bodyErr := c.Message.orStdin()
	if err := cmp.Or(err, bodyErr); err != nil {
		return err
	}
	emitted, err := mail.Emit(context.Background(), ops.EmitRequest{
		To: c.ref(), Event: bus.Event{Stream: c.Stream, ID: c.EventID, Key: c.Key},
		Draft: ops.Draft{Subject: c.Subject.line(), Body: body}, Supersede: c.Supersede,
	})
	return show(c.jsonFlag, emitted, err, func(out io.Writer, e ops.Emitted) { fmt.Fprintln(out, e.Filename) })
}
