package harnesses

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit/mockmodel"
)

var claude = harness{
	driver: spec.Claude,
	offline: func(r *rig) {
		r.Write(".claude.json", `{"hasCompletedOnboarding": true}`)
		r.Run("st2", "pretrust", "--harness", "claude", r.workspace)
		// The default mode would have the provider judge the command.
		r.Write(".claude/settings.json", `{"permissions": {"ask": ["Bash(touch:*)", "Bash(git add:*)", "Bash(printenv:*)"], "allow": ["Bash(claude:*)"]}}`)
		r.Env = append(r.Env, "ANTHROPIC_BASE_URL="+r.model.URL, "ANTHROPIC_AUTH_TOKEN=made-up",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=1", "CLAUDE_CODE_ENABLE_TODO_TOOLS=1")
	},
	allowance: "allow-bus",
	ready:     "❯",
	dialog: &dialog{
		call:    mockmodel.Reply{Shell: "touch ../asked"},
		shows:   "Do you want to proceed?",
		approve: []string{"key:return"},
	},
	interrupt: []string{"key:escape"},
}

// claudeThatAsks is out of the automatic mode, which would have the provider judge a subagent or a nested Claude Code.
var claudeThatAsks = func() harness {
	h := claude
	h.block = `args "--permission-mode" "default"`
	return h
}()
