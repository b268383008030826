package harnesses

import (
	"fmt"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit/mockmodel"
)

// By default OpenCode runs any command, which would leave the allowance untested.
const opencodeConfig = `{
  "model": "mock/m1",
  "autoupdate": false,
  "permission": {"bash": {"*": "ask"}},
  "provider": {"mock": {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": "%s/v1", "apiKey": "made-up"},
    "models": {"m1": {"limit": {"context": 1000000, "output": 1000}}}
  }}
}`

var opencode = harness{
	driver: spec.OpenCode,
	offline: func(r *rig) {
		r.Write("opencode-mock.json", fmt.Sprintf(opencodeConfig, r.model.URL))
		r.Env = append(r.Env, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_CONFIG="+r.Dir+"/opencode-mock.json")
	},
	allowance: "allow-bus",
	ready:     "ctrl+p",
	dialog: &dialog{
		call:    mockmodel.Reply{Shell: "touch asked"},
		shows:   "Permission required",
		approve: []string{"key:return"},
	},
	interrupt: []string{"key:escape", "key:escape"},
}
