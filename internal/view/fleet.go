package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/messages/bus"
)

// Roster writes a row of tab-separated cells for each agent.
func Roster(out io.Writer, s *fleet.Snapshot) {
	for _, a := range s.Agents {
		observed := "-"
		if a.ObservedState != nil {
			observed = bus.OneLine(string(a.ObservedState.State))
		}
		cells := []string{a.Identity, string(a.Status), "obs:" + observed, "ctx:" + a.Context.Brief(), bus.OneLine(a.Spec.Name), bus.OneLine(a.Spec.Description)}
		if string(a.Address) != string(a.Spec.Identity) {
			cells = append(cells, "address:"+string(a.Address))
		}
		if a.Host != nil {
			cells = append(cells, "host:"+a.Host.Describe(s.Taken))
		}
		fmt.Fprintf(out, "%s\t[%s]\n", strings.Join(cells, "\t"), bus.OneLine(a.Summary()))
	}
}

// Tasks writes a table of this host's tasks, and counts the open faults.
func Tasks(out io.Writer, s *fleet.Snapshot) {
	var rows []string
	for _, a := range s.Agents {
		if len(a.Tasks) == 0 && !a.Remote && a.LoadError != "" {
			rows = append(rows, fmt.Sprintf("%s\t%[1]s\t-\t%s\t-\t-\t%s", bus.OneLine(a.Label()), a.State, bus.OneLine(a.Note())))
		}
		for _, t := range a.Tasks {
			pid, up := "-", "-"
			if t.Runtime.PID != nil {
				pid = fmt.Sprint(*t.Runtime.PID)
			}
			if !t.Started.IsZero() {
				up = human.Duration(s.Taken.Sub(t.Started))
			}
			note := bus.OneLine(t.Note())
			for _, e := range a.Faults {
				if note == "" && e.Task == t.RuntimeID {
					note = fmt.Sprintf("%.80s", bus.OneLine(s.Names.Text(e.Cause)))
				}
			}
			rows = append(rows, strings.Join([]string{t.Name, bus.OneLine(a.Label()), string(t.Kind), string(t.Status.State), pid, up, note}, "\t"))
		}
	}
	stray := "undeclared: st2 down --undeclared"
	if doubts := s.Catalog.Doubts(); len(doubts) > 0 {
		stray = "its declaration may be at fault: " + bus.OneLine(doubts[0].String())
	}
	for _, t := range s.Undeclared {
		rows = append(rows, fmt.Sprintf("%s\t-\t%s\t%s\t%d\t-\t%s", t.RuntimeID, t.Kind, fleet.Running, t.PID, stray))
	}
	table(out, "TASK\tADDRESS\tKIND\tSTATE\tPID\tUP\tNOTE", rows)
	if len(s.Faults) > 0 {
		fmt.Fprintf(out, "%s: st2 faults\n", human.Count(len(s.Faults), "open fault"))
	} else if s.FaultsErr == nil {
		fmt.Fprintln(out, "0 open faults")
	}
}

// Graph writes a table with each agent indented under its supervisor.
func Graph(out io.Writer, s *fleet.Snapshot) {
	var rows []string
	for _, b := range s.Tree() {
		rows = append(rows, fmt.Sprintf("%s%s.%s\t%s\t%s\t%s\t%s\t%d", strings.Repeat("  ", b.Depth), b.Spec.Host, bus.OneLine(string(b.Address)),
			b.State, b.DesiredState, cmp.Or(b.Spec.Driver, "-"), b.Status, b.Inbox))
	}
	table(out, "AGENT\tSTATE\tDESIRED\tDRIVER\tPRESENCE\tINBOX", rows)
}

// Supervision tells the reader of a listing if nothing keeps it so.
func Supervision(notes io.Writer, s *fleet.Snapshot) {
	if advice := s.Advice(); advice != "" {
		fmt.Fprintln(notes, "note:", advice)
	}
}

// table aligns tab-separated rows, with no padding before an empty last cell.
func table(out io.Writer, heading string, rows []string) {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, strings.Join(slices.Concat([]string{heading}, rows), "\n"))
	_ = w.Flush() // A strings.Builder never fails.
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(out, strings.TrimRight(line, " \n"))
	}
}

// Step is what an agent says that it is doing, in one line.
func Step(a *fleet.Agent) string {
	if a.Activity == nil {
		return ""
	}
	step := bus.OneLine(orEmpty(cmp.Or(a.Activity.Step, a.Activity.Status, a.Activity.Plan)))
	if a.Activity.Stale {
		return "(stale) " + step
	}
	return step
}
