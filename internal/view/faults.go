package view

import (
	"fmt"
	"io"
	"time"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
)

// Faults writes a paragraph for each.
func Faults(out io.Writer, faults []ops.Fault) {
	for _, f := range faults {
		fmt.Fprintf(out, "%s, %s: %s\n", human.Ago(f.RaisedAt, time.Now()), f.Standing, f.Description)
	}
}

// Acknowledged writes a line for each fault.
func Acknowledged(out io.Writer, a ops.Acknowledged) {
	for _, id := range a.IDs {
		fmt.Fprintln(out, "acknowledged", id)
	}
}
