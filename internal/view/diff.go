package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/setup/worktree"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/messages/bus"
)

const (
	detached = "(detached)"
	shortID  = 10
)

// Branches writes a row for each agent.
func Branches(out io.Writer, branches []ops.Branch) {
	if len(branches) == 0 {
		fmt.Fprintln(out, "No agent of this host works in a Git checkout.")
		return
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "AGENT\tBRANCH\tBASE\tAHEAD\tBEHIND\tFOLDER")
	for _, b := range branches {
		if b.Error != "" {
			fmt.Fprintf(w, "%s\t?\t?\t?\t?\t%s\n", b.Name, bus.OneLine(b.Error))
		} else {
			fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%d\t%s\n", b.Name, human.Visible(cmp.Or(b.Branch, detached)), human.Visible(b.Base), b.Ahead, b.Behind, human.Visible(b.Dir))
		}
	}
	_ = w.Flush()
}

// Work writes an agent's commits and files, then the patch if there is one, which `git apply` takes.
func Work(out io.Writer, w ops.AgentWork) {
	workSummary(out, w)
	if w.Patch != "" {
		fmt.Fprint(out, "\n", w.Patch)
	}
}

// WorkOnTerminal is Work with no control character of the agent's, and with colours if they are wanted.
func WorkOnTerminal(out io.Writer, w ops.AgentWork, colour bool) {
	workSummary(out, w)
	if w.Patch != "" {
		fmt.Fprintln(out)
	}
	styles, inHunk := map[byte]string{'+': "32", '-': "31", '@': "36"}, false
	for line := range strings.Lines(w.Patch) {
		style := styles[line[0]]
		if inHunk = line[0] == '@' || inHunk && !strings.HasPrefix(line, "diff "); !inHunk {
			style = "1"
		}
		if line = human.Visible(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")); colour && style != "" {
			line = "\x1b[" + style + "m" + line + "\x1b[m"
		}
		fmt.Fprintln(out, line)
	}
}

func workSummary(out io.Writer, w ops.AgentWork) {
	fmt.Fprintf(out, "%s: %s is %d ahead of %s and %d behind, in %s\n",
		w.Name, human.Visible(cmp.Or(w.Branch.Branch, detached)), w.Ahead, human.Visible(w.Base), w.Behind, human.Visible(w.Dir))
	for _, c := range w.Commits {
		fmt.Fprintf(out, "  %.*s %s\n", shortID, c.ID, human.Visible(c.Subject))
	}
	if more := w.Ahead - len(w.Commits); more > 0 {
		fmt.Fprintf(out, "  and %d more\n", more)
	}
	if len(w.Files) == 0 {
		fmt.Fprintln(out, "No file differs.")
		return
	}
	added, deleted := 0, 0
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out)
	for _, f := range w.Files {
		added, deleted = added+f.Added, deleted+f.Deleted
		fmt.Fprintf(table, "  %s\t%s\n", bus.OneLine(f.Path), fileChange(f))
	}
	_ = table.Flush()
	fmt.Fprintf(out, "%s, +%d -%d\n", human.Count(len(w.Files), "file"), added, deleted)
	if w.TooLarge {
		fmt.Fprintf(out, "The patch is left out, since more than %d lines differ.\n", worktree.MaxPatchLines)
	}
}

func fileChange(f worktree.File) string {
	change := fmt.Sprintf("+%d -%d", f.Added, f.Deleted)
	if f.Binary {
		change = "binary"
	} else if strings.HasSuffix(f.Path, "/") {
		change = "a repository"
	}
	if f.Uncommitted {
		change += " (uncommitted)"
	}
	return change
}
