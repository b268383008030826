package harness

import (
	"cmp"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages/bus"
)

// Failed lists a host's agents that wait for a nudge, supervisors first.
func Failed(b bus.Bus, fleet *spec.Fleet, host spec.Host) []*spec.Agent {
	var failed []*spec.Agent
	for _, a := range fleet.OnHost(host) {
		observed, _ := b.Agent(a.Source.Dir).Observed()
		if a.Desired.State == spec.Running && observed.State.CannotAct() && observed.State != bus.HarnessEnded {
			failed = append(failed, a)
		}
	}
	slices.SortStableFunc(failed, func(a, b *spec.Agent) int {
		return cmp.Compare(len(fleet.Supervisors(a)), len(fleet.Supervisors(b)))
	})
	return failed
}
