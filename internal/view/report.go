package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// reportLine is one line of a report.
type reportLine struct {
	Label string
	Items []string
}

// reportLines lays a report out, leaving out the empty lines.
func reportLines(r messages.Report) []reportLine {
	outcomes := slices.Clone(r.Outcomes)
	slices.SortStableFunc(outcomes, compareOutcomes)
	with := func(verdicts ...messages.Verdict) []string {
		var ids []string
		for _, o := range outcomes {
			if slices.Contains(verdicts, o.Verdict) {
				ids = append(ids, string(o.ID))
			}
		}
		return slices.Compact(ids)
	}
	lines := []reportLine{
		{"launched", with(messages.Started, messages.Restarted)},
		{"restarted", with(messages.Restarted)},
		{"torn down", with(messages.Stopped)},
		{"asleep", fellAsleep(outcomes)},
		{"gc", with(messages.Collected)},
		{"held", with(messages.Held)},
		{"flapping", with(messages.Parked)},
		{"unparked", texts(r.Unparked)},
		{"adopted", adopted(outcomes)},
		{"other-host", texts(r.OtherHost)},
		{"unrunnable", texts(r.Unrunnable)},
		{"released", texts(r.Released)},
		{"archived", texts(r.Archived)},
	}
	return slices.DeleteFunc(lines, func(l reportLine) bool { return len(l.Items) == 0 })
}

// compareOutcomes is the order of the declarations, with undeclared tasks last.
func compareOutcomes(a, b messages.Outcome) int {
	switch {
	case a.Agent != nil && b.Agent != nil:
		return cmp.Or(spec.CompareAgents(a.Agent, b.Agent), cmp.Compare(a.Task.Name, b.Task.Name))
	case a.Agent != nil:
		return -1
	case b.Agent != nil:
		return 1
	}
	return cmp.Compare(a.ID, b.ID)
}

func texts[T ~string](values []T) []string {
	list := make([]string, len(values))
	for i, v := range values {
		list[i] = string(v)
	}
	return list
}

func fellAsleep(outcomes []messages.Outcome) (ids []string) {
	for _, o := range outcomes {
		if o.Verdict == messages.Asleep && o.Late && o.Sleeps() {
			ids = append(ids, string(o.ID))
		}
	}
	return ids
}

// adopted lists the running agents that needed no launch and have nothing held.
func adopted(sorted []messages.Outcome) []string {
	var identities []string
	present, needy := false, false
	for i, o := range sorted {
		switch o.Verdict {
		case messages.Adopted, messages.Kept:
			present = true
		case messages.Down, messages.Stopping, messages.Stopped:
		default:
			needy = true
		}
		if i+1 < len(sorted) && sorted[i+1].Agent == o.Agent {
			continue
		}
		if present && !needy && o.Agent != nil {
			identities = append(identities, string(o.Agent.Identity))
		}
		present, needy = false, false
	}
	return identities
}

// printReport writes a report's lines to out and its diagnostics to diagnostics.
func printReport(out, diagnostics io.Writer, r messages.Report) {
	var lines, notes strings.Builder
	for _, l := range reportLines(r) {
		fmt.Fprintf(&lines, "  %s (%d): %s\n", l.Label, len(l.Items), strings.Join(l.Items, ", "))
	}
	whose := map[string]string{} // A declared ID tells a person nothing.
	for _, o := range r.Outcomes {
		if o.Err != "" && o.Agent != nil && string(o.Agent.ID) != o.Agent.BusIdentity() {
			whose[o.Err] = " (agent " + o.Agent.BusIdentity() + ")"
		}
		if o.GaveUp {
			fmt.Fprintf(&notes, "st2: GAVE UP on '%s': it keeps dying; `st2 why %[1]s` explains, `st2 unpark %[1]s` tries again\n", o.ID)
		}
	}
	for _, w := range r.Warnings {
		fmt.Fprintln(&notes, "warning:", w)
	}
	for _, e := range r.Errors {
		fmt.Fprintln(&notes, "error:", e+whose[e])
	}
	fmt.Fprint(out, lines.String())
	fmt.Fprint(diagnostics, notes.String())
}
