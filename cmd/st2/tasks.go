package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

type tasksCmd struct {
	JSON bool `help:"Print one line of JSON."`
	hostFlag
}

func (*tasksCmd) Help() string {
	return `Lists every task of this host with what can be proved about it. It fails if
anything cannot be.

Example: st2 tasks --json`
}

func (c *tasksCmd) Run(g *globals) error {
	scope, err := g.scope("", c.hostFlag)
	if err != nil {
		return err
	}
	inv := fleet.Take(scope)
	if c.JSON {
		err = printJSON(inv)
	} else {
		err = printTasks(scope, inv)
	}
	if err == nil && !inv.Complete {
		err = errors.New("task inventory incomplete")
	}
	return err
}

// newTable returns a writer that aligns tab-separated columns on Flush.
func newTable(out *strings.Builder) *tabwriter.Writer {
	return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
}

func printTasks(scope scope.Scope, inv fleet.Inventory) error {
	open, err := faults.Open(bus.Real(), scope).Unattended(inv.Fleet)
	causes := map[spec.RuntimeID]string{}
	for _, e := range open {
		causes[e.Task] = fmt.Sprintf("%.80s", bus.OneLine(e.Cause))
	}
	var out strings.Builder
	table := newTable(&out)
	fmt.Fprintln(table, "TASK\tADDRESS\tKIND\tSTATE\tPID\tUP\tNOTE")
	for _, t := range inv.Tasks {
		pid, up := "-", "-"
		if t.Runtime.State == fleet.Alive {
			pid = fmt.Sprint(*t.Runtime.PID)
			if started, err := time.Parse(time.RFC3339, *t.Runtime.CreatedAt); err == nil {
				up = shortAge(time.Since(started))
			}
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", t.RuntimeID, t.Target.Agent.Address, t.Kind, t.Runtime.State, pid, up,
			cmp.Or(t.Note(), causes[t.RuntimeID]))
	}
	stray := "undeclared: st2 down --undeclared"
	if !inv.Complete {
		stray = "no declaration of it loads: st2 validate"
	}
	for _, t := range inv.Undeclared {
		fmt.Fprintf(table, "%s\t-\t%s\trunning\t%d\t-\t%s\n", t.RuntimeID, t.Kind, t.PID, stray)
	}
	_ = table.Flush() // A strings.Builder never fails.
	if len(open) == 1 {
		out.WriteString("1 open fault: st2 faults\n")
	} else if len(open) > 1 {
		fmt.Fprintf(&out, "%d open faults: st2 faults\n", len(open))
	} else if err == nil {
		out.WriteString("0 open faults\n")
	}
	if inv.Fleet != nil {
		fmt.Print(trimLines(out.String()))
	}
	for _, e := range inv.Errors {
		fmt.Fprintln(os.Stderr, "error:", e)
	}
	return err
}

// trimLines removes the padding before an empty last column.
func trimLines(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return out.String()
}

// shortAge writes a duration in its largest whole unit.
func shortAge(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/day)
}
