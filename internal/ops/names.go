package ops

import (
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/human"
	"github.com/st2/st2/internal/sys/scope"
)

// names says what people call the agents and tasks that records know by ID.
type names struct {
	// fleet is empty if the catalog cannot be read: the IDs then stand for themselves.
	fleet *spec.Fleet
	host  spec.Host
}

func loadNames(sc scope.Scope) names {
	if snapshot, err := catalog.Load(fsys.OS{}, sc.Catalog, sc.Host); err == nil {
		return names{snapshot.Fleet, sc.Host}
	}
	return names{spec.NewFleet(nil), sc.Host}
}

func (n names) task(id spec.RuntimeID) string {
	if ref, err := n.fleet.SelectTask(string(id), n.host); err == nil && ref.Task.RuntimeID == id {
		return n.fleet.TaskName(ref.Agent, ref.Task)
	}
	return string(id)
}

func (n names) agent(id spec.AgentID) string {
	if a, err := n.fleet.ByID(id); err == nil {
		return string(a.Host) + "." + string(a.Address)
	}
	return string(id)
}

// text rewrites what st2 has said, with a name for each UUID that has one.
func (n names) text(said string) string {
	return human.ReplaceUUIDs(said, func(id string) string {
		if name := n.task(spec.RuntimeID(id)); name != id {
			return name
		}
		return n.agent(spec.AgentID(id))
	})
}
