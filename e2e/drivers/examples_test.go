package drivers

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/messages/bus"
)

func TestExampleTeamsAreValidAndAllowTheBus(t *testing.T) {
	for _, harness := range spec.Drivers() {
		t.Run(string(harness), func(t *testing.T) {
			t.Parallel()
			r := &rig{Home: testkit.NewHome(t), t: t}
			r.Run("cp", "-r", filepath.Join(testkit.Root(t), "examples", "teams", string(harness))+"/.", r.Catalog)
			for _, agent := range []string{"lead", "builder", "reviewer"} {
				r.Write("team/"+agent+"/README", "")
				text := r.read(r.path("cat", agent, "agent.kdl"))
				if r.contains(text, `mode "fail"`); harness != spec.Pi { // It never asks.
					r.contains(text, "allow-bus")
				}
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

	r.box = bus.Real().Agent(r.path("cat", "lead"))
	r.Run("st2", "pty", "send", "lead", "--seq", `echo {} | "$ST_HOOK_SET/claude-observe.sh" Stop`, "--seq", "key:return")
	r.awaitState(bus.HarnessIdle, bus.AskNone)
	r.contains(r.read(r.path("argv")), "--\x00You lead builder", "`st2 unpark TASK`", "Bash(st2 message:*),", "Bash(st2 unpark:*)")
}
