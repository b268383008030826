package sim

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/sim/check"
	"github.com/st2/st2/sim/fact"
)

func TestAFailureNamesItsSeedInvariantAndSteps(t *testing.T) {
	// No supervisor can run this agent, since its file does not load.
	unloadable := &fact.Agent{
		ID: "root", Host: localHost, State: spec.Running, Restart: spec.DefaultRestart(),
		Tasks: []fact.Task{{ID: "not/an/id", Name: "job", Kind: spec.Exec}},
	}
	fleet := &Fleet{Host: localHost, Settings: fact.Settings{EscalateAfter: time.Second, MaxStarting: 1}, Agents: []*fact.Agent{unloadable}}
	_, failure := Batch{First: 1, Runs: 50, Fleet: fleet}.Run()
	if failure == nil {
		t.Fatal("a fleet that cannot converge has passed")
	}
	if v, ok := errors.AsType[*check.Violation](failure); !ok || !strings.Contains(failure.Error(), string(v.Invariant)) {
		t.Errorf("got %v", failure)
	}
	if lines := strings.Count(failure.Before, "\n"); lines != stepsShown {
		t.Errorf("%d steps are shown", lines)
	}
	_, earlier := Batch{First: 1, Runs: failure.Seed - 1, Fleet: fleet}.Run()
	_, again := Batch{First: failure.Seed, Runs: 1, Fleet: fleet}.Run()
	if earlier != nil || again == nil || again.Error() != failure.Error() || again.Before != failure.Before {
		t.Errorf("seed %d is not the first to fail, or does not replay", failure.Seed)
	}
}
