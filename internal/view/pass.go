package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/messages"
)

// Report writes the lines of a resident's pass to out, and its complaints to notes.
func Report(out, notes io.Writer, r messages.Report) {
	var lines, complaints strings.Builder
	printReport(&lines, &complaints, r)
	name := namesIn(r)
	fmt.Fprint(out, human.ReplaceUUIDs(lines.String(), name))
	fmt.Fprint(notes, human.ReplaceUUIDs(complaints.String(), name))
}

// namesIn knows the addresses of the agents and tasks that a report covers.
func namesIn(r messages.Report) func(id string) string {
	names := sync.OnceValue(func() map[string]string {
		names := map[string]string{}
		for _, o := range r.Outcomes {
			if o.Agent == nil || o.Task == nil {
				continue
			}
			name := string(o.Agent.Address)
			if names[string(o.Agent.ID)] = name; o.Task.Name != spec.MainTask {
				name += "." + o.Task.Name
			}
			names[string(o.ID)] = name
		}
		return names
	})
	return func(id string) string { return cmp.Or(names()[id], id) }
}

// Pass is Report under a heading.
func Pass(out, notes io.Writer, p ops.Pass) {
	switch {
	case p.Kind == ops.DryRun:
		fmt.Fprintf(out, "dry run on host '%s'; nothing was changed:\n", p.Host)
	case p.Kind == ops.Teardown && p.Spec != "":
		fmt.Fprintf(out, "teardown of spec %s on host '%s':\n", p.Spec, p.Host)
	case p.Kind == ops.Teardown:
		fmt.Fprintf(out, "teardown on host '%s':\n", p.Host)
	case p.Spec != "":
		fmt.Fprintf(out, "booted team from spec %s on host '%s' (once):\n", p.Spec, p.Host)
	default:
		fmt.Fprintf(out, "reconcile pass on host '%s':\n", p.Host)
	}
	Report(out, notes, p.Report)
	name := namesIn(p.Report)
	for _, v := range p.Tasks {
		if v.PutOff {
			fmt.Fprintf(out, "  not yet: %s: %s\n", human.ReplaceUUIDs(string(v.Task), name), v.Reason)
		}
	}
}

// Materialized writes each change to a workspace, and their count.
func Materialized(out, notes io.Writer, m ops.Materialized) {
	for _, r := range m.Changes {
		fmt.Fprintf(out, "%s: %s\n", r.Identity, r.Change)
	}
	Report(out, notes, messages.Report{Diagnostics: messages.Diagnostics(m.Diagnostics)})
	fmt.Fprintf(out, "materialized %s for host '%s'; %s\n", human.Count(len(m.Changes), "operation"), m.Host, human.Count(len(m.Errors), "error"))
}

// Detached writes a supervisor's first pass, and where the later ones go.
func Detached(out io.Writer, d ops.Detached) {
	fmt.Fprintf(out, "%sThe supervisor runs in the background, as PID %d; `st2 down` stops it and the agents.\nlog: %s\n", d.Output, d.PID, d.Log)
}
