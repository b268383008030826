// Package setup is what a harness needs before its first start: leave to use
// the bus, installed hooks and a trusted workspace.
package setup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/internal/sys/shellword"
)

// Allowance returns the render operation, as one line of KDL, that lets a
// harness run the bus commands and the extra ones with no prompt. It is empty
// for pi, which never asks.
func Allowance(d spec.Driver, extra ...string) string {
	commands := slices.Concat([]string{"message", "status", "context", "activity", "agents"}, extra)
	each := func(format string) string {
		var items []string
		for _, command := range commands {
			items = append(items, fmt.Sprintf(format, command))
		}
		return strings.Join(items, ", ")
	}
	switch d {
	case spec.Claude:
		return `json-upsert "` + hooks.ClaudeSettingsFile + `" #"{"permissions": {"allow": [` + each(`"Bash(st2 %s:*)"`) + `]}}"# arrays="union"`
	case spec.Codex:
		return `file ".codex/rules/st2.rules" #"prefix_rule(pattern = ["st2", [` + each(`"%s"`) + `]], decision = "allow")"#`
	case spec.OpenCode:
		return `json-upsert ".opencode/opencode.json" #"{"permission": {"bash": {` + each(`"st2 %s *": "allow"`) + `}}}"#`
	case spec.OMP:
		return `json-upsert ".omp/settings.json" #"{"bash": {"patterns": [` + each(`{"match": "st2 %s*", "approval": "allow"}`) + `]}}"# arrays="union"`
	}
	return ""
}

// Step is something that the operator has yet to do.
type Step struct{ Command, Why string }

// Pending lists what keeps a harness from starting unattended in workspace.
func Pending(d spec.Driver, workspace string) []Step {
	var steps []Step
	if _, err := hooks.VerifyOwn(fsys.OS{}, scope.Hooks()); err != nil {
		steps = append(steps, Step{"st2 hooks install", "no harness is launched without verified hooks"})
	}
	if step, pending := TrustStep(d, workspace); pending {
		steps = append(steps, step)
	}
	return steps
}

// TrustStep returns the step that makes a harness trust workspace, if it does not yet.
func TrustStep(d spec.Driver, workspace string) (Step, bool) {
	return Step{
		shellword.Join([]string{"st2", "pretrust", "--harness", string(d), workspace}),
		string(d) + " would wait at its trust dialog, which st2 never answers",
	}, workspace != "" && !Trusted(d, workspace)
}
