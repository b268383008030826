package fleet

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/human"
)

// Names says what people call the agents and tasks that records know by ID.
type Names struct {
	// Fleet is empty if the catalog cannot be read: the IDs then stand for themselves.
	Fleet *spec.Fleet
	Host  spec.Host
}

// Task is a name that can be typed back.
func (n Names) Task(id spec.RuntimeID) string {
	if ref, err := n.Fleet.SelectTask(string(id), n.Host); err == nil && ref.Task.RuntimeID == id {
		return n.Fleet.TaskName(ref.Agent, ref.Task)
	}
	return string(id)
}

// Agent is its host and address.
func (n Names) Agent(id spec.AgentID) string {
	if a, err := n.Fleet.ByID(id); err == nil {
		return string(a.Host) + "." + string(a.Address)
	}
	return string(id)
}

// Text rewrites what st2 has said, with a name for each UUID that has one.
func (n Names) Text(said string) string {
	return human.ReplaceUUIDs(said, func(id string) string {
		if name := n.Task(spec.RuntimeID(id)); name != id {
			return name
		}
		return n.Agent(spec.AgentID(id))
	})
}
