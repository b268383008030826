// Package view writes the results of operations as text for people. It works
// nothing out. Its writers keep their first error for the caller to flush.
package view

import (
	"fmt"
	"io"

	"github.com/st2/st2/messages/bus"
)

// Warnings writes one line for each.
func Warnings(out io.Writer, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(out, "warning:", warning)
	}
}

// labelled is one "label: value" line, left out when the value is empty.
type labelled struct{ label, value string }

func writeLabelled(out io.Writer, width int, lines ...labelled) {
	for _, l := range lines {
		if l.value != "" {
			fmt.Fprintf(out, "%-*s%s\n", width, l.label+":", bus.OneLine(l.value))
		}
	}
}

func orEmpty[T ~string](text *T) string {
	if text == nil {
		return ""
	}
	return string(*text)
}
