package harnesses

import (
	"fmt"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit/mockmodel"
	"github.com/st2/st2/internal/harness/setup"
)

const codexConfig = `model = "m1"
model_provider = "mock"
check_for_update_on_startup = false

[model_providers.mock]
name = "mock"
base_url = "%s/v1"
wire_api = "responses"
env_key = "MOCK_KEY"

[projects.%q]
trust_level = "trusted"
`

var codex = harness{
	driver: spec.Codex,
	offline: func(r *rig) {
		r.Write(".codex/config.toml", fmt.Sprintf(codexConfig, r.model.URL, r.workspace))
		r.Env = append(r.Env, "MOCK_KEY=made-up")
	},
	allowance: "render { " + setup.Allowance(spec.Codex) + "; }",
	ready:     "›",
	dialog: &dialog{
		call: mockmodel.Reply{Shell: "touch asked", Input: map[string]any{
			"sandbox_permissions": "require_escalated", "justification": "May I?",
		}},
		shows:   "Would you like to run",
		approve: []string{"y"},
	},
	interrupt:   []string{"key:escape"},
	takesAtOnce: true,
}
