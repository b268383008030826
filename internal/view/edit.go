package view

import (
	"cmp"
	"fmt"
	"io"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/internal/ops"
)

func change(status author.Status, value *string) string {
	switch {
	case value == nil && status == author.Changed:
		return "cleared"
	case value == nil:
		return "already clear"
	case status == author.Changed:
		return "set to " + kdl.Quote(*value)
	}
	return "already " + kdl.Quote(*value)
}

// TextEdit writes what became of a name or a description.
func TextEdit(out io.Writer, e ops.TextEdit) {
	fmt.Fprintf(out, "%s %s: %s\n", e.Identity, e.Field, change(e.Result, e.Value))
}

// AddressEdit writes what became of an address.
func AddressEdit(out io.Writer, e ops.AddressEdit) {
	fmt.Fprintf(out, "%s address: %s (bus address %s)\n", e.Identity, change(e.Result, e.Address), cmp.Or(orEmpty(e.BusAddress), "none while retired"))
}

// StateEdit writes an agent's desired state, and whether that is new.
func StateEdit(out io.Writer, e ops.StateEdit) {
	fmt.Fprintf(out, "%s desired-state %s", e.Identity, e.DesiredState)
	if e.Reason != nil {
		fmt.Fprint(out, " reason=", kdl.Quote(*e.Reason))
	}
	if e.ManagedBy != nil {
		fmt.Fprint(out, " managed-by=", kdl.Quote(*e.ManagedBy))
	}
	fmt.Fprintf(out, " (%s)\n", e.Result)
}

// Published writes where a declaration is.
func Published(out io.Writer, p ops.Published) { fmt.Fprintln(out, p.Status, p.BusIdentity, p.Path) }
