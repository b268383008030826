package drivers

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/harness/setup"
	"github.com/st2/st2/messages/bus"
)

// The real harnesses are tested with setup.Allowance, so the examples must hold it.
func TestExampleTeamsAreValidAndAllowTheBus(t *testing.T) {
	for _, harness := range spec.Drivers() {
		t.Run(string(harness), func(t *testing.T) {
			t.Parallel()
			r := &rig{Home: testkit.NewHome(t), t: t}
			r.Run("cp", "-r", filepath.Join(testkit.Root(t), "examples", "teams", string(harness))+"/.", r.Catalog)
			for agent, extra := range map[string][]string{"lead": {"faults", "tasks", "why", "logs", "unpark", "nudge"}, "builder": nil, "reviewer": nil} {
				r.Write("team/"+agent+"/README", "")
				r.contains(r.read(r.path("cat", agent, "agent.kdl")), setup.Allowance(harness, extra...), `mode "fail"`)
			}
			r.contains(r.Run("st2", "validate", "--strict"), "across 3 agents")
		})
	}
}

func TestUpRunsTheClaudeTeamUnderItsDriver(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.check(os.RemoveAll(r.Catalog))
	r.Run("cp", "-r", filepath.Join(testkit.Root(t), "examples", "teams", "claude"), r.Catalog)
	r.Write("team/lead/README", "")
	r.Run("st2", "up", "--once", "--task", "lead")
	r.contains(r.read(r.path("team", "lead", ".claude", "settings.local.json")), "Bash(st2 unpark:*)")

	r.box = bus.Real().Agent(r.path("cat", "lead"))
	r.Run("st2", "pty", "send", "lead", "--seq", `echo {} | "$ST_HOOK_SET/claude-observe.sh" Stop`, "--seq", "key:return")
	r.awaitState(bus.HarnessIdle, bus.AskNone)
	r.contains(r.read(r.path("argv")), "--\x00You lead builder", "`st2 unpark TASK`")
}
