package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/st2/st2/messages/bus"
)

type messageSentCmd struct {
	subjectArg
	To    string     `help:"Keep only mail to the agent with this ID." placeholder:"ID"`
	Since bus.Millis `help:"Keep only mail sent later than this, in Unix milliseconds." placeholder:"MS"`
	Count bool       `help:"Print only the number. It fails unless the history is known to be whole."`
	listingFlags
}

func (messageSentCmd) Help() string { return "Example: st2 message sent --to box.reviewer" }

type coverageJSON struct {
	Tag     string     `json:"_tag"`
	Since   bus.Millis `json:"since,omitempty"`
	Pending int        `json:"pending,omitempty"`
}

type sentJSON struct {
	Filename bus.Name   `json:"filename"`
	TS       bus.Millis `json:"ts"`
	To       string     `json:"to"`
	contentJSON
	ToAddress string       `json:"toAddress"`
	Delivery  bus.Progress `json:"delivery"`
}

func describeCoverage(c bus.Coverage) (coverageJSON, string) {
	switch {
	case c.Pending > 0:
		return coverageJSON{"partial", c.Since, c.Pending}, fmt.Sprintf("since %d; %d interrupted, to be repeated with the same key", c.Since, c.Pending)
	case c.Since == 0:
		return coverageJSON{Tag: "unavailable"}, "no history"
	}
	return coverageJSON{Tag: "since", Since: c.Since}, fmt.Sprintf("since %d", c.Since)
}

func (c *messageSentCmd) Run(g *globals, parent *messageCmd) error {
	d, owner, err := c.mailbox(g, &parent.busFlags)
	if err != nil {
		return err
	}
	extent, err := owner.Box.Coverage()
	if err != nil {
		return err
	}
	history, err := owner.Box.History(c.Since, c.part())
	if err != nil {
		return err
	}
	history = slices.DeleteFunc(history, func(s bus.Sent) bool { return c.To != "" && s.To != c.To })
	coverage, note := describeCoverage(extent)
	switch {
	case c.Count && coverage.Tag != "since":
		return fmt.Errorf("cannot count what %s has sent (%s)", owner.Address, note)
	case c.Count:
		fmt.Println(len(history))
		return nil
	case c.JSON:
		rows := make([]sentJSON, len(history))
		for i, s := range history {
			rows[i] = sentJSON{s.Name, s.Name.Sent(), s.To, messageToJSON(s.Message, c.part()).contentJSON, s.ToAddress, d.Progress(s)}
		}
		return printJSON(struct {
			Coverage coverageJSON `json:"coverage"`
			Messages []sentJSON   `json:"messages"`
		}{coverage, rows})
	}
	return printBuffered(func(out io.Writer) {
		fmt.Fprintf(out, "# %s for %s (%s)\n", counted(len(history), "sent message"), owner.Address, note)
		for _, s := range history {
			fmt.Fprintf(out, "%s  to %s  %s  [%s]\n", s.Name, bus.OneLine(s.ToAddress), subjectText(s.Message), d.Progress(s))
			c.printBody(out, s.Message)
		}
	})
}
