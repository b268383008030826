package web

import (
	"strings"
	"time"

	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/internal/sys/human"
)

const (
	shownPatchLines = 4000
	shownFiles      = 200
	shownCommits    = 20
	// diffLife is how long a diff is kept while its agent's state stays the same: each costs several runs of Git.
	diffLife = 10 * time.Second
)

// drawnDiff is the tab as it was drawn last.
type drawnDiff struct {
	html  string
	state fleet.State
	at    time.Time
}

type diffView struct {
	ops.AgentWork
	Taken                  time.Time
	Err                    error
	MoreFiles, MoreCommits int
	Patches                []filePatch
	// Cut means that not all of the patch is shown.
	Cut bool
}

type filePatch struct {
	Name  string
	Lines []patchLine
}

type patchLine struct{ Class, Text string }

func diffTab(v *visit, a *fleet.Agent) content {
	if v.diff.state != a.State || time.Since(v.diff.at) > diffLife {
		d := diffView{Taken: time.Now()}
		d.AgentWork, d.Err = ops.Diff(v.request.Context(), ops.DiffRequest{Scope: v.Scope, Agent: ops.Ref{ID: a.ID}})
		d.Files, d.MoreFiles = first(d.Files, shownFiles)
		d.Commits, d.MoreCommits = first(d.Commits, shownCommits)
		lines, more := first(strings.Split(strings.TrimSuffix(d.Patch, "\n"), "\n"), shownPatchLines)
		d.Patches, d.Cut = splitPatch(lines), more > 0 || d.TooLarge
		v.diff = drawnDiff{render(v.look, "diff", d), a.State, d.Taken}
	}
	return content{section: "diff", html: v.diff.html}
}

// splitPatch goes by each line's first byte, which is Git's and never the file's.
func splitPatch(lines []string) (files []filePatch) {
	inHunk := false
	for _, line := range lines {
		if names, starts := strings.CutPrefix(line, "diff --git "); starts {
			if _, name, plain := strings.Cut(names, " b/"); plain && names == "a/"+name+" b/"+name {
				names = name
			}
			files, inHunk = append(files, filePatch{Name: names}), false
			continue
		}
		class := "note"
		switch inHunk = inHunk || strings.HasPrefix(line, "@@"); {
		case len(files) == 0, !inHunk && (strings.HasPrefix(line, "index ") || strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")):
			continue
		case strings.HasPrefix(line, "+"):
			class = "added"
		case strings.HasPrefix(line, "-"):
			class = "deleted"
		case strings.HasPrefix(line, " "):
			class = ""
		}
		file := &files[len(files)-1]
		if len(line) > shownBytes {
			line = clip(line)
		}
		file.Lines = append(file.Lines, patchLine{class, human.Visible(strings.TrimSuffix(line, "\r"))})
	}
	return files
}
