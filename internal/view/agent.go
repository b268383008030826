package view

import (
	"fmt"
	"io"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/messages/bus"
)

// Removed says where an agent and its work have gone.
func Removed(out io.Writer, r ops.Removed) {
	if r.Result == author.Unchanged {
		fmt.Fprintf(out, "%s is already archived, in %s\n", r.Identity, r.Archive)
		return
	}
	fmt.Fprintf(out, "removed %s; its declaration and mail are in %s\n", r.Identity, r.Archive)
	for _, id := range r.Jobs {
		fmt.Fprintf(out, "job %v is still for it alone: st2 job cancel %[1]v\n", id)
	}
	switch w := r.Worktree; {
	case w == nil:
	case w.Removed:
		fmt.Fprintf(out, "removed the worktree %s and the branch %s\n", w.Dir, w.Branch)
	default:
		fmt.Fprintf(out, "kept the worktree %s and the branch %s:\n", w.Dir, w.Branch)
		for _, why := range w.Kept {
			fmt.Fprintln(out, " ", bus.OneLine(why))
		}
	}
}
