package drivers

import (
	"path/filepath"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness/setup"
	"github.com/st2/st2/internal/testkit"
)

// The real harnesses are tested with setup.Allowance, so the examples must hold it.
func TestExampleTeamsAreValidAndAllowTheBus(t *testing.T) {
	for _, harness := range spec.Drivers() {
		t.Run(string(harness), func(t *testing.T) {
			t.Parallel()
			r := &rig{Home: testkit.NewHome(t), t: t}
			r.Run("cp", "-r", filepath.Join(testkit.Root(t), "examples", "teams", string(harness))+"/.", r.Catalog)
			for agent, extra := range map[string][]string{"lead": {"faults", "tasks", "unpark", "nudge"}, "builder": nil, "reviewer": nil} {
				r.Write("team/"+agent+"/README", "")
				r.contains(r.read(r.path("cat", agent, "agent.kdl")), setup.Allowance(harness, extra...), `mode "fail"`)
			}
			r.contains(r.Run("st2", "validate", "--strict"), "across 3 agents")
		})
	}
}
