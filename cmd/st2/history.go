package main

import (
	"fmt"
	"io"
	"os"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/internal/view"
	"github.com/st2/st2/messages"
)

// recentEvents is how many are shown when no period is given.
const recentEvents = 100

type historyCmd struct {
	Agent  string               `arg:"" optional:"" help:"An agent, or one of its tasks. Default: all."`
	Since  human.Moment         `help:"Every event since then: 8h, 22:00 or a date. Default: the last 100." placeholder:"WHEN"`
	Kind   []messages.EventKind `help:"Only this kind, such as launched, exited, stopped, parked, fault, mail, turn or edit. Repeat it for more." placeholder:"K"`
	Follow bool                 `short:"f" help:"Keep printing events as they happen."`
	JSON   bool                 `help:"Print one JSON object a line."`
	hostFlag
}

func (historyCmd) Help() string { return "Example: st2 history --since 8h" }

func (c *historyCmd) Run(g *globals) error {
	root, err := g.catalog("")
	if err != nil {
		return err
	}
	s, r := scope.NewScope(root, c.host()), ops.HistoryRequest{Agent: c.Agent, Kinds: c.Kind, Since: c.Since.Time}
	if r.Since.IsZero() {
		r.Limit = recentEvents
	}
	if c.Follow {
		ctx, stop := untilSignalled()
		defer stop()
		return ops.FollowHistory(ctx, s, r, c.print)
	}
	events, err := ops.History(s, r)
	if err != nil {
		return err
	}
	if len(events) == 0 && !c.JSON {
		fmt.Fprintln(os.Stderr, "no such event is recorded on this machine")
	} else if r.Limit > 0 && len(events) == r.Limit {
		defer fmt.Fprintf(os.Stderr, "these are the last %d events; --since shows more\n", r.Limit)
	}
	return c.print(events)
}

func (c *historyCmd) print(events []ops.Happening) error {
	return printBuffered(func(out io.Writer) {
		if !c.JSON {
			view.History(out, events)
			return
		}
		for _, e := range events {
			_ = encodeJSON(out, e, "") // Flushing reports the error.
		}
	})
}
