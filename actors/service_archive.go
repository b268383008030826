package actors

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// archivist offers for archiving, at each audit, the retired agents of which
// nothing is left. A task that is unknown, or was not seen, keeps its agent.
type archivist struct {
	plan    *Plan
	catalog *catalogView
	busy    bool
}

func (a *archivist) Step(_ messages.Instant, m messages.Message) effects {
	switch m := m.(type) {
	case messages.PassEnded:
		if m.Full && !a.busy {
			a.busy = true
			return effects{messages.ArchiveExpired{Gone: a.gone(m.Seen)}}
		}
	case messages.Archived:
		if a.busy = false; len(m.Agents)+len(m.Warnings) > 0 {
			return effects{tell(messages.HostActor, m)}
		}
	}
	return nil
}

func (a *archivist) gone(seen []messages.Sighting) (ids []spec.AgentID) {
	absent := map[*spec.Agent]int{}
	for _, s := range seen {
		if s.Life == messages.Absent {
			absent[s.Agent]++
		}
	}
	for _, agent := range a.catalog.fleet.OnHost(a.plan.Host) {
		if agent.Desired.State == spec.Retired && absent[agent] == len(agent.Tasks) {
			ids = append(ids, agent.ID)
		}
	}
	return ids
}
