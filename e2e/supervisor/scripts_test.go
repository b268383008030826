// Package supervisor tests st2 up, down, tasks, unpark and faults on real processes.
package supervisor

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestScripts(t *testing.T) { testkit.Scripts(t, nil) }

func TestTheDemoRunsAndLeavesNothing(t *testing.T) {
	h := testkit.NewHome(t)
	if out := h.Run(filepath.Join(testkit.Root(t), "examples", "demo.sh")); !strings.Contains(out, "re: run the tests") || strings.Count(out, " done  ") != 5 {
		t.Errorf("no mail was exchanged, or a job is not done:\n%s", out)
	}
	testkit.Eventually(t, "nothing is left", func() bool { return len(h.Processes()) == 0 })
}
