package render

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// Code is the stable name of a kind of finding.
type Code string

// Only DanglingImport is a warning.
const (
	BadPlan        Code = "render-error"
	OwnerConflict  Code = "render-owner-conflict"
	DanglingImport Code = "dangling-import"
)

// Finding is one thing that validation reports.
type Finding struct {
	Agent   *spec.Agent
	Code    Code
	Message string
}

// Check finds faulty plans on every host, and conflicts and dangling imports
// on one. It writes nothing, and asks about neither Git nor hooks.
func Check(f fsys.FS, fleet *spec.Fleet, host spec.Host, c spec.Context) (findings []Finding) {
	planOf := memo(planner{fs: f, context: c, lenient: func(a *spec.Agent, source string) bool {
		elsewhere := a.Host != host && filepath.IsAbs(source) && !within(c.Catalog, source)
		return elsewhere || c.HookSet != "" && within(c.HookSet, source)
	}}.plan)
	r := Renderer{Host: host}
	r.index(fleet, nil, planOf)
	for _, a := range fleet.Agents() {
		if len(a.Render) > 0 {
			for _, fault := range planOf(a).faults {
				findings = append(findings, Finding{a, BadPlan, fault.Error()})
			}
		}
		if a.Host == host && a.Workspace != "" && !strings.Contains(a.Workspace, "$") {
			findings = append(findings, danglingImports(f, a, c.Workspace(a))...)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(r.owners)) {
		if err := conflict(path, r.owners[path], planOf); err != nil {
			findings = append(findings, Finding{r.owners[path][0], OwnerConflict, err.Error()})
		}
	}
	return findings
}

func danglingImports(f fsys.FS, a *spec.Agent, workspace string) (findings []Finding) {
	rules := filepath.Join(workspace, ".claude", "rules")
	entries, _ := f.ReadDir(rules) // Most workspaces have no rules.
	for _, entry := range entries {
		if filepath.Ext(entry.Name) != ".md" {
			continue
		}
		path := filepath.Join(rules, entry.Name)
		rule, _ := readFile(f, path)
		for i, line := range strings.Split(strings.TrimPrefix(string(rule.data), byteOrderMark), "\n") {
			target, imports := strings.CutPrefix(strings.TrimSpace(line), "@")
			if !imports || target == "" || strings.HasPrefix(target, "~") || strings.ContainsAny(target, " \t") {
				continue
			}
			if info, err := f.Stat(from(rules, target)); err != nil || info.Mode.IsDir() {
				message := fmt.Sprintf("%s:%d imports @%s, which names no file: create it, or remove the line", path, i+1, target)
				findings = append(findings, Finding{a, DanglingImport, message})
			}
		}
	}
	return findings
}
