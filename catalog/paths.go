package catalog

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
)

// Places in a catalog, relative to its root.
const (
	SettingsFile = "catalog.kdl"
	AgentsDir    = "agents"
	TemplatesDir = "_templates"
	PTYDir       = "pty"
	LogsDir      = "logs"
	// SyncDir holds what hosts tell each other. It exists only in a synced catalog.
	SyncDir = "_sync"
	// InboxDir holds what waits for the operator.
	InboxDir = "_inbox"
)

// bundleDepth is the depth of agents/<host>/<identity>.
const bundleDepth = 3

const conflictMark = ".sync-conflict-"

// stateDirs hold an agent's mail and notes, beside its declaration.
var stateDirs = []string{"resources", "archive", "inbox"}

// Inside reports whether a clean, absolute path lies strictly inside dir.
func Inside(dir, path string) bool {
	dir = strings.TrimSuffix(dir, "/")
	return len(path) > len(dir)+1 && path[len(dir)] == '/' && strings.HasPrefix(path, dir)
}

// relative leaves a path outside the catalog as it is.
func relative(root, path string) string {
	switch {
	case path == root:
		return "."
	case Inside(root, path):
		return strings.TrimPrefix(path[len(root):], "/")
	}
	return path
}

// split cuts a relative path at its last slash.
func split(rel string) (dir, name string) {
	dir, name = filepath.Split(rel)
	return strings.TrimSuffix(dir, "/"), name
}

func formatOf(path string) spec.Format {
	switch format := spec.Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))); format {
	case spec.KDL, spec.TOML, spec.JSON:
		return format
	}
	return ""
}

func isAgentFile(name string) bool {
	return strings.TrimSuffix(name, filepath.Ext(name)) == "agent" && formatOf(name) != ""
}

// isScratch knows the names under which editors and sync tools keep copies
// that still end in the original's extension.
func isScratch(name string) bool {
	for _, prefix := range []string{".#", "._", "~", ".~", ".syncthing.", ".tmp-", ".st2-catalog-"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// IsCandidate reports whether a file of that name may hold declarations, or
// be a sync conflict's copy of some.
func IsCandidate(name string) bool { return formatOf(name) != "" && !isScratch(name) }

// IsConflictCopy reports whether Syncthing made a file of that name to keep the loser of a conflict.
func IsConflictCopy(name string) bool { return strings.Contains(name, conflictMark) }

// IsTemplate reports whether path is the catalog's _templates or lies in it.
func IsTemplate(root, path string) bool {
	top, _, _ := strings.Cut(relative(root, path), "/")
	return top == TemplatesDir
}

// Searched reports whether discovery enters a folder, by its relative path alone.
func Searched(rel string) bool { return rel == "." || searchable(rel) && Searched(filepath.Dir(rel)) }

// searchable applies the rules that need only a folder's relative path.
func searchable(rel string) bool {
	switch _, name := split(rel); {
	case name == ".git" || name == ControlDir || name == ".stfolder" || name == ".stversions" || isScratch(name):
		return false
	case strings.HasPrefix(rel, AgentsDir+"/"):
		// What an agent leaves in these stays its own after its declaration has gone.
		return strings.Count(rel, "/") < bundleDepth || name != bundleWorkspace && !slices.Contains(stateDirs, name)
	}
	return rel != PTYDir && rel != LogsDir && rel != SyncDir && rel != InboxDir
}

// isBundle reports a folder that is deep enough in agents to be one agent's alone.
func isBundle(rel string) bool {
	return strings.HasPrefix(rel, AgentsDir+"/") && strings.Count(rel, "/") >= bundleDepth-1
}

// homeVariable knows only $HOME, and that without links, as a catalog's root is.
func homeVariable() spec.Lookup {
	home, err := filepath.EvalSymlinks(os.Getenv("HOME"))
	if err != nil || !filepath.IsAbs(home) {
		return nil
	}
	return spec.Pairs{{Key: "HOME", Value: home}}.Get
}

// claims lists the folders that the file sets aside for other things than
// declarations: workspaces and the PTY root. Only $CATALOG and $HOME are
// expanded, so that every process of a user finds the same agents.
func (f *File) claims(root string, home spec.Lookup) []string {
	var dirs []string
	ctx := spec.Context{Catalog: root, Ambient: home}
	claim := func(dir string) {
		if Inside(root, dir) && !Inside(dir, f.Path) && !strings.HasPrefix(relative(root, dir)+"/", AgentsDir+"/") {
			dirs = append(dirs, dir)
		}
	}
	if f.settings != nil {
		claim(f.settings.CatalogPTYRoot(root, nil))
	}
	for _, agents := range [][]*spec.Agent{f.Agents, f.Drafts} {
		for _, a := range agents {
			claim(ctx.Workspace(a))
		}
	}
	return dirs
}
