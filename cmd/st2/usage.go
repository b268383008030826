package main

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/internal/view"
)

type usageCmd struct {
	Since human.Moment `default:"24h" help:"Count from then: 8h, 22:00 or a date." placeholder:"WHEN"`
	By    ops.Grouping `default:"agent" enum:"agent,day,hour,model,job" help:"One row for each agent, day, hour, model or job."`
	hostFlag
	jsonFlag
}

func (usageCmd) Help() string { return "Example: st2 usage --since 7d --by day" }

func (c *usageCmd) Run(g *globals) error {
	s, err := g.scope("", c.hostFlag)
	if err != nil {
		return err
	}
	report, err := ops.Usage(s, ops.UsageRequest{Since: c.Since.Time, By: c.By})
	return show(c.jsonFlag, report, err, func(out io.Writer, r ops.UsageReport) { view.Usage(out, r, term.IsTerminal(int(os.Stdout.Fd()))) })
}
