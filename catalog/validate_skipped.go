package catalog

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
)

// An agent's folder may hold a whole checkout, so the search for what was
// skipped goes only so deep, and lists only so many folders in each.
const (
	skippedDepth   = 3
	skippedFolders = 32
)

// skipped names the declarations that lie where discovery does not look.
func (v *validator) skipped() {
	v.nameSkipped(filepath.Join(v.Root, LogsDir), "st2 keeps its logs there")
	searched := map[string]bool{}
	for _, a := range v.Fleet.Agents() {
		dir, owned := a.Source.Dir, isAgentFile(filepath.Base(a.Source.Path))
		if searched[dir] {
			continue
		}
		searched[dir] = true
		if dir != v.Root && (owned || isBundle(v.Rel(dir))) {
			v.nameSkipped(dir, "the folder of '"+a.BusIdentity()+"' holds that agent's own files")
		}
		for _, name := range stateDirs {
			// Beside one agent.kdl, whatever lies there is that agent's. Among other files it may be a neighbour's home.
			if !owned {
				v.nameIfDeclaration(filepath.Join(dir, name, "agent.kdl"), "a folder of that name holds the state of '"+a.BusIdentity()+"'")
			}
		}
	}
}

func (v *validator) nameSkipped(top, why string) {
	for queue, listed := []string{top}, 0; len(queue) > 0 && listed < skippedFolders; listed++ {
		dir := queue[0]
		queue = queue[1:]
		entries, _ := v.fs.ReadDir(dir) // What cannot be listed was not going to be read.
		for _, e := range entries {
			switch path := filepath.Join(dir, e.Name); {
			case e.Type.IsRegular() && IsCandidate(e.Name) && !IsConflictCopy(e.Name):
				v.nameIfDeclaration(path, why)
			case !e.Type.IsDir() || e.Name[0] == '.' || slices.Contains(stateDirs, e.Name) || v.isWorkspace(path):
			case strings.Count(path[len(top):], "/") <= skippedDepth:
				queue = append(queue, path)
			}
		}
	}
}

// nameIfDeclaration passes over a file that merely has a command, as many do.
func (v *validator) nameIfDeclaration(path, why string) {
	if len(v.Fleet.InFile(path)) > 0 || v.noted[path] != nil {
		return
	}
	file := LoadFile(v.fs, v.Root, path, v.Host)
	meant := func(a *spec.Agent) bool {
		return a.Source.IdentityFrom == spec.FromDeclaration || isAgentFile(filepath.Base(path))
	}
	issue := Issue{Severity: Warning, Code: SkippedDeclaration, Path: v.Rel(path), Message: "this declaration is never read, since " + why + ": move it"}
	if file != nil && slices.ContainsFunc(file.Agents, meant) && !slices.ContainsFunc(v.issues, func(i Issue) bool { return i.Path == issue.Path }) {
		v.issues = append(v.issues, issue)
	}
}
