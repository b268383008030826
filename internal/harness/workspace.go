package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/render"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
)

// Leftover is something that st2's first release rendered into workspaces.
type Leftover struct {
	// File is relative to the workspace, and Text what was merged into it or written.
	File, Text string
	// Marks are all in a file that holds it, and in a render operation that declares it.
	Marks []string
}

// Each formats every command, for a list in a harness's settings.
func Each(format string, commands []string) (items []string) {
	for _, command := range commands {
		items = append(items, fmt.Sprintf(format, command))
	}
	return items
}

// RenderedAllowance describes the render line that allow-bus stands in for:
// whole holds the list of commands, each in the format item. Without allow-bus
// it has no Text, since the agent may depend on what is there.
func (s *Session) RenderedAllowance(file, whole, item string) Leftover {
	quoted := regexp.MustCompile(`"[^"]*%s[^"]*"`).FindString(item) // Only a string keeps its layout.
	rendered := func(commands []string) []string {                  // The release that rendered the line had no jobs.
		return slices.DeleteFunc(slices.Clone(commands), func(command string) bool { return command == "job" })
	}
	l := Leftover{File: file, Marks: Each(quoted, rendered(new(spec.Allowance).Commands()))}
	if s.Allowed != nil {
		l.Text = fmt.Sprintf(whole, strings.Join(Each(item, rendered(s.Allowed)), ", "))
	}
	return l
}

func (l Leftover) in(text string) bool {
	return !slices.ContainsFunc(l.Marks, func(mark string) bool { return !strings.Contains(text, mark) })
}

func files() *render.Renderer { return &render.Renderer{FS: fsys.OS{}, Git: render.GitCommand{}} }

// Exclude hides a file of st2's from Git, at any depth of the checkout that holds dir.
func Exclude(dir, pattern string) error { return files().Exclude(dir, "**/"+pattern) }

// Tidy takes leftovers out of the workspace, and hides from Git those that
// must stay. They do no harm, so a failure is only logged.
func (s *Session) Tidy(leftovers ...Leftover) {
	workspace, _ := os.Getwd()
	workspace, _ = filepath.EvalSymlinks(workspace)
	for _, l := range leftovers {
		text, _ := os.ReadFile(l.File)
		if !l.in(string(text)) {
			continue
		}
		var err error
		if l.Text == "" || s.declared(workspace, l) || s.usedByOlderLaunch(workspace) {
			err = Exclude(workspace, l.File)
		} else {
			err = files().Withdraw(workspace, l.File, l.Text)
		}
		if err != nil {
			s.Logf("st2's entries stay in %s: %v", l.File, err)
		}
	}
}

// declared reports whether any agent's render may want the leftover there.
func (s *Session) declared(workspace string, l Leftover) bool {
	snapshot, err := directory.Open(s.Scope).Snapshot()
	if err != nil || len(snapshot.Fleet.WithID(s.Agent)) == 0 {
		return true
	}
	c := catalog.ProcessContext(s.Scope.Catalog, snapshot.Settings)
	for _, a := range snapshot.Fleet.OnHost(s.Scope.Host) {
		for _, op := range a.Render {
			path, _ := filepath.EvalSymlinks(filepath.Join(c.Workspace(a), spec.Expand(op.Dest, c.RenderVars(a))))
			ours, _ := filepath.EvalSymlinks(filepath.Join(workspace, l.File))
			mentioned := slices.ContainsFunc(l.Marks, func(mark string) bool { return strings.Contains(op.Content, mark) })
			if path == ours && (op.Kind != spec.RenderJSONUpsert || mentioned) {
				return true
			}
		}
	}
	return false
}

// usedByOlderLaunch looks for a harness there that was given another hook set.
// One whose folder cannot be read counts.
func (s *Session) usedByOlderLaunch(workspace string) bool {
	sets, _ := os.ReadDir(filepath.Dir(s.HookSet))
	for _, entry := range sets {
		set := filepath.Join(filepath.Dir(s.HookSet), entry.Name())
		if set == s.HookSet {
			continue
		}
		for _, process := range proc.Carrying(hooks.SetVariable + "=" + set) {
			if dir, err := os.Readlink(fmt.Sprintf("/proc/%d/cwd", process.PID)); err != nil || strings.HasPrefix(dir+"/", workspace+"/") {
				return true
			}
		}
	}
	return false
}
