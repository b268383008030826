package harnesses

import (
	"fmt"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit/mockmodel"
)

// piModels is JSON, and so also the YAML that OMP reads.
const piModels = `{"providers": {"mock": {
  "baseUrl": "%s/v1", "api": "openai-completions", "apiKey": "made-up",
  "models": [{"id": "m1", "contextWindow": 1000000}]
}}}`

var pi = harness{
	driver:    spec.Pi,
	offline:   func(r *rig) { r.Write(".pi/agent/models.json", fmt.Sprintf(piModels, r.model.URL)) },
	block:     `model "mock/m1"; args "--offline"`,
	ready:     "m1",
	interrupt: []string{"key:escape"},
}

// By default OMP itself retries a refused request for minutes.
const ompConfig = "startup:\n  setupWizard: false\n  checkUpdate: false\nretry:\n  maxRetries: 1\n"

var omp = harness{
	driver: spec.OMP,
	offline: func(r *rig) {
		r.Write(".omp/agent/models.yml", fmt.Sprintf(piModels, r.model.URL))
		r.Write(".omp/agent/config.yml", ompConfig)
	},
	block:     `model "mock/m1"; args "--approval-mode" "write"`,
	allowance: "allow-bus",
	ready:     "m1",
	dialog: &dialog{
		call:    mockmodel.Reply{Shell: "touch ../asked"},
		shows:   "Allow",
		approve: []string{"key:return"},
	},
	interrupt: []string{"key:escape"},
}
