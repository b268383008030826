package harnesses

import (
	"fmt"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/testkit/mockmodel"
)

var claude = harness{
	driver: spec.Claude,
	offline: func(r *rig) {
		r.Write(".claude.json", fmt.Sprintf(
			`{"hasCompletedOnboarding": true, "projects": {%q: {"hasTrustDialogAccepted": true}}}`, r.workspace))
		r.Env = append(r.Env, "ANTHROPIC_BASE_URL="+r.model.URL, "ANTHROPIC_AUTH_TOKEN=made-up",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	},
	ready: "❯",
	dialog: &dialog{
		call:    mockmodel.Reply{Shell: "touch ../asked"},
		shows:   "Do you want to proceed?",
		approve: []string{"key:return"},
	},
	interrupt: []string{"key:escape"},
}
