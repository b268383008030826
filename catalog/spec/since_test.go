package spec_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/st2/st2/catalog/spec"
)

func TestSinceGivesTheDifferenceOfAnyTwoFleets(t *testing.T) {
	var agents []*spec.Agent
	for i := range 600 { // IDs repeat, as when a declaration is edited.
		agents = append(agents, &spec.Agent{ID: spec.AgentID(fmt.Sprint(i % 500)), Source: spec.Source{Path: fmt.Sprintf("/%03d", i)}})
	}
	before := spec.NewFleet(agents[:500])
	for name, after := range map[string]*spec.Fleet{
		"derived": before.With(agents[:30], agents[500:]), "unrelated": spec.NewFleet(agents[30:]),
	} {
		if removed, added := after.Since(before); !slices.Equal(removed, agents[:30]) || !slices.Equal(added, agents[500:]) {
			t.Errorf("%s: %d removed and %d added, want the first 30 and the last 100", name, len(removed), len(added))
		}
	}
}
