package view

import (
	"fmt"
	"io"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
)

// BackedUp says what a backup holds.
func BackedUp(out io.Writer, b ops.BackedUp) {
	fmt.Fprintf(out, "backed up %s to %s\n", human.Count(b.Files, "file"), b.Path)
}
