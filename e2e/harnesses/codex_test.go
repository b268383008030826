package harnesses

import (
	"fmt"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit/mockmodel"
)

const codexConfig = `model = "m1"
model_provider = "mock"
check_for_update_on_startup = false

# The test's home is a temporary folder, and no sandbox may write a real one.
[sandbox_workspace_write]
exclude_slash_tmp = true
exclude_tmpdir_env_var = true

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
	allowance: "allow-bus",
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
