package view

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/messages/bus"
)

// Declarations writes each agent and its tasks to out, and the catalog's issues to notes.
func Declarations(out, notes io.Writer, d ops.Declarations) {
	if d.Spec != nil {
		singleFile(out, d)
		return
	}
	if len(d.Agents) == 0 {
		fmt.Fprintln(out, "no specs found under", d.Catalog)
	}
	for _, a := range d.Agents {
		declaredAgent(out, a)
	}
	for _, issue := range d.Issues {
		label := "warning:"
		if issue.Severity == catalog.Error {
			label = "error:"
		}
		fmt.Fprintln(notes, label, issue.Detail())
	}
}

func declaredAgent(out io.Writer, a ops.DeclaredAgent) {
	fmt.Fprintf(out, "%s  [service] (%s)", a.Identity, human.Count(len(a.Tasks), "task"))
	if !a.Runnable {
		fmt.Fprint(out, "  [UNRENDERED: no task launch]")
	}
	if a.Reason != nil {
		fmt.Fprintf(out, "  [%s: %s]", a.DesiredState, *a.Reason)
	} else if a.DesiredState != spec.Running {
		fmt.Fprintf(out, "  [%s]", a.DesiredState)
	}
	fmt.Fprintf(out, "\n    %s\n", a.Path)
	for _, t := range a.Tasks {
		fmt.Fprintf(out, "      - %s %s: %s\n", t.Kind, t.Name, declaredLaunch(t))
	}
}

func declaredLaunch(t ops.DeclaredTask) string {
	switch {
	case strings.ContainsFunc(t.Command, func(r rune) bool { return !strconv.IsGraphic(r) }):
		return "command " + strconv.QuoteToGraphic(t.Command)
	case t.Command != "":
		return "command " + t.Command
	case len(t.Argv) == 0:
		return "<none>"
	}
	quoted := make([]string, len(t.Argv))
	for i, arg := range t.Argv {
		quoted[i] = strconv.Quote(arg)
	}
	return "argv [" + strings.Join(quoted, ", ") + "]"
}

func singleFile(out io.Writer, d ops.Declarations) {
	use, block := "[agents → st2 up]", ""
	if len(d.Agents) == 0 {
		use = "[eval-only → st2 eval]"
	}
	if d.Spec.Eval != nil {
		block = ", + eval block"
	}
	fmt.Fprintf(out, "spec %s  %s  (host %s; %s%s)\n", d.Spec.Path, use, cmp.Or(d.Spec.Host, "<none>"), human.Count(len(d.Agents), "agent"), block)
	for _, a := range d.Agents {
		fmt.Fprintf(out, "  %s  ws=%s\n      command: %s\n", a.Identity, cmp.Or(a.Workspace, "."), bus.OneLine(a.Tasks[0].Command))
		for _, t := range a.Tasks[1:] {
			fmt.Fprintf(out, "      + exec %s: %s\n", t.Name, bus.OneLine(t.Command))
		}
	}
}
