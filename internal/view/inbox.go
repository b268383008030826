package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
)

// Inbox writes a row for each item. One that takes no answer from here says where it does.
func Inbox(out io.Writer, items []fleet.Item) {
	if len(items) == 0 {
		fmt.Fprintln(out, "nothing waits for you")
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, i := range items {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s", i.ID, i.Kind, cmp.Or(string(i.Address), "-"), human.Duration(time.Since(i.Since)), i.Summary)
		if len(i.Actions) == 0 {
			fmt.Fprintf(table, " (%s)", i.How)
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // out keeps the error.
}

// InboxItem writes all of one item. Its text is set off, so that it cannot pass for st2's.
func InboxItem(out io.Writer, i fleet.Item) {
	writeLabelled(out, 9, labelled{"id", string(i.ID)}, labelled{"kind", string(i.Kind)}, labelled{"agent", string(i.Address)},
		labelled{"host", string(i.Host)}, labelled{"since", human.Time(i.Since, time.Now())}, labelled{"tool", i.Tool},
		labelled{"subject", human.Visible(i.Stored[0].Subject)})
	for line := range strings.Lines(i.Detail) {
		fmt.Fprintln(out, "  |", strings.TrimSuffix(line, "\n"))
	}
	writeLabelled(out, 9, labelled{"answer", i.How})
}

var answered = map[fleet.Action]string{fleet.Approve: "approved", fleet.Deny: "denied", fleet.Reply: "replied to", fleet.Done: "done with"}

// Answered writes one line.
func Answered(out, notes io.Writer, a ops.Answered) {
	if a.Posted != nil {
		Warnings(notes, a.Warnings)
	}
	fmt.Fprintln(out, answered[a.Action], a.ID)
}
