package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/messages/bus"
)

func subject(c ops.Content) string { return cmp.Or(bus.OneLine(orEmpty(c.Subject)), "(no subject)") }

func messageRow(out io.Writer, m ops.Message) {
	fmt.Fprintf(out, "%s  from %s  %s\n", m.Filename, cmp.Or(bus.OneLine(orEmpty(m.From)), "<unknown>"), subject(m.Content))
	listedBody(out, m.Content)
}

func listedBody(out io.Writer, c ops.Content) {
	if c.Body != nil {
		fmt.Fprintf(out, "%s\n\n", strings.TrimSuffix(*c.Body, "\n"))
	}
}

// Listing writes a heading, and a row for each message.
func Listing(out io.Writer, l ops.Listing) {
	fmt.Fprintf(out, "# %s in %s %s\n", human.Count(len(l.Messages), "message"), l.Owner, l.Place)
	for _, m := range l.Messages {
		messageRow(out, m)
	}
}

// Message writes a message's header and body.
func Message(out io.Writer, m ops.Message) {
	writeLabelled(out, 13, labelled{"from", orEmpty(m.From)}, labelled{"subject", orEmpty(m.Subject)},
		labelled{"in-reply-to", orEmpty(m.InReplyTo)}, labelled{"tags", strings.Join(m.Tags, ", ")})
	fmt.Fprint(out, "\n", orEmpty(m.Body))
}

// Thread writes a row for each post, indented by its depth.
func Thread(out io.Writer, thread []ops.Post) {
	for _, post := range thread {
		fmt.Fprint(out, strings.Repeat("  ", post.Depth))
		messageRow(out, post.Message)
	}
}

// Coverage says how far back a sender's history goes.
func Coverage(c ops.Coverage) string {
	if c.Extent == ops.NoHistory {
		return "no history"
	}
	text := "since " + human.Time(c.Since.Time(), time.Now())
	if c.Pending > 0 {
		text += fmt.Sprintf("; %d interrupted, to be repeated with the same key", c.Pending)
	}
	return text
}

// Sent writes a heading, and a row for each sent message.
func Sent(out io.Writer, l ops.SentListing) {
	fmt.Fprintf(out, "# %s for %s (%s)\n", human.Count(len(l.Messages), "sent message"), l.Owner, Coverage(l.Coverage))
	for _, s := range l.Messages {
		fmt.Fprintf(out, "%s  to %s  %s  [%s]\n", s.Filename, bus.OneLine(s.ToAddress), subject(s.Content), s.Delivery)
		listedBody(out, s.Content)
	}
}

// Activity writes what an agent is doing.
func Activity(out io.Writer, a *fleet.Activity) {
	if a == nil {
		fmt.Fprintln(out, "no activity")
		return
	}
	updated := human.Ago(a.UpdatedAt.Time(), time.Now())
	if a.Stale {
		updated += " (stale)"
	}
	writeLabelled(out, 9, labelled{"status", orEmpty(a.Status)}, labelled{"plan", orEmpty(a.Plan)},
		labelled{"step", orEmpty(a.Step)}, labelled{"updated", updated})
}
