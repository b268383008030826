package spec

import (
	"slices"
	"strings"
)

// Namesakes returns every agent that a selection by word might consider. In any
// fleet that holds these, the word selects as it does in this one.
func (f *Fleet) Namesakes(word string) []*Agent {
	var found []*Agent
	parts := strings.Split(word, ".")
	for from := range parts {
		for to := from + 1; to <= len(parts); to++ {
			name := strings.Join(parts[from:to], ".")
			for _, key := range []indexKey{byID, byIdentity, byAddress, byTask} {
				found = append(found, f.index.find(key, name)...)
			}
		}
	}
	return inOrder(found)
}

// Names lists the words by which the agent or one of its tasks is shown.
func (a *Agent) Names() []string {
	names := []string{string(a.ID), a.BusIdentity(), string(a.Host) + "." + string(a.Address)}
	for _, t := range a.Tasks {
		names = append(names, string(t.RuntimeID), string(a.Address)+"."+t.Name, string(a.ID)+"."+t.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
