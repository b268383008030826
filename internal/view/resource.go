package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/messages/bus"
)

// Resources writes a heading, and a row for each binding and link.
func Resources(out io.Writer, all ops.Resources) {
	fmt.Fprintf(out, "# %s for %s\n", human.Count(len(all.List), "resource"), all.Owner)
	width := 0
	for _, r := range all.List {
		if r.Resource != nil {
			width = max(width, len(r.Name))
		}
	}
	for _, r := range all.List {
		if r.Resource != nil {
			fmt.Fprintf(out, "  %-*s  %s\n", width, r.Name, r.URI)
		} else {
			fmt.Fprintln(out, strings.TrimSpace(fmt.Sprintf("%s  %s  %s", r.Filename, bus.OneLine(r.URL), bus.OneLine(orEmpty(r.Title)))))
		}
	}
}

// Resource writes a whole binding or link.
func Resource(out io.Writer, r ops.Resource) {
	if r.Resource != nil {
		writeLabelled(out, 17, labelled{"name", r.Name}, labelled{"uri", r.URI},
			labelled{"reason", r.Reason}, labelled{"inactive-reason", r.InactiveReason})
		return
	}
	writeLabelled(out, 10, labelled{"url", r.URL}, labelled{"title", orEmpty(r.Title)},
		labelled{"tags", strings.Join(r.Tags, ", ")}, labelled{"relation", orEmpty(r.Relation)})
	if strings.TrimSpace(r.Body) != "" {
		fmt.Fprint(out, "\n", r.Body)
	}
}

// BindingEdit writes whether the binding of that name has changed.
func BindingEdit(out io.Writer, e ops.BindingEdit, name string) {
	verb := "Changed"
	if e.Result == author.Unchanged {
		verb = "Unchanged"
	}
	fmt.Fprintf(out, "%s resource %s on %s\n", verb, name, e.Identity)
}

// Context writes the working state byte for byte, then the decisions: under a heading, if both were asked for.
func Context(out io.Writer, c ops.Context, both bool) {
	fmt.Fprint(out, c.State)
	if both && c.Decisions != "" {
		if c.State != "" && !strings.HasSuffix(c.State, "\n") {
			fmt.Fprintln(out)
		}
		fmt.Fprintln(out, "# decisions/")
	}
	fmt.Fprint(out, c.Decisions)
}
