package view

import (
	"fmt"
	"io"

	"github.com/st2/st2/internal/ops"
)

// Interruption says whether a turn was ended.
func Interruption(out io.Writer, i ops.Interruption) {
	if i.Interrupted {
		fmt.Fprintln(out, "interrupted", i.Address)
	} else {
		fmt.Fprintln(out, i.Address, "is not in a turn")
	}
}
