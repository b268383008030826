package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/st2/st2/internal/ops"
)

// Unparked writes what each request will do.
func Unparked(out io.Writer, u ops.Unparked) {
	for _, t := range u.Tasks {
		note := "it is not parked, so nothing changes"
		switch {
		case !u.Supervised:
			note = "no supervisor is running, and the next one starts with nothing parked"
		case t.Parked:
			note = "it is being relaunched"
		}
		fmt.Fprintf(out, "unpark requested for '%s': %s\n", t.Name, note)
	}
	if len(u.Tasks) == 0 {
		fmt.Fprintln(out, "no task is parked")
	}
}

// Replacement writes the replaced tasks to out, and the refused ones to notes.
func Replacement(out, notes io.Writer, r ops.Replacement) {
	var names []string
	for _, t := range r.Replaced {
		names = append(names, t.Name)
	}
	if len(names) > 0 {
		fmt.Fprintf(out, "  replaced (%d): %s\n", len(names), strings.Join(names, ", "))
	} else if len(r.Refused) == 0 && r.Error == "" {
		fmt.Fprintln(out, "no task has drifted")
	}
	for _, t := range r.Refused {
		fmt.Fprintf(notes, "error: cannot replace %s: %s\n", t.Name, t.Refusal)
	}
}
