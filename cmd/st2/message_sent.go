package main

import (
	"fmt"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/internal/view"
)

type messageSentCmd struct {
	subjectArg
	To    string       `help:"Keep only mail to the agent with this ID or address." placeholder:"AGENT"`
	Since human.Moment `help:"Keep only later mail: 8h, a date, a time of day, or Unix milliseconds." placeholder:"WHEN"`
	Count bool         `help:"Print only the number. It fails unless the history is known to be whole."`
	listingFlags
}

func (messageSentCmd) Help() string { return "Example: st2 message sent --to box.reviewer" }

func (c *messageSentCmd) Run(g *globals, parent *messageCmd) error {
	mail, err := parent.open(g)
	if err != nil {
		return err
	}
	sent, err := mail.Sent(ops.SentRequest{Agent: c.ref(), To: c.To, Since: c.Since.Time, Part: c.part()})
	switch {
	case err != nil || !c.Count:
		return show(c.jsonFlag, sent, err, view.Sent)
	case sent.Coverage.Extent != ops.WholeHistory:
		return fmt.Errorf("cannot count what %s has sent (%s)", sent.Owner, view.Coverage(sent.Coverage))
	}
	return printLine(len(sent.Messages), nil)
}
