package catalog

import (
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/human"
)

// Names says what people call the agents and tasks that records know by ID.
type Names struct {
	// Fleet is empty if the catalog cannot be read: the IDs then stand for themselves.
	Fleet *spec.Fleet
	Host  spec.Host
}

// LoadNames also knows the agents whose files do not load.
func LoadNames(fs fsys.FS, root string, host spec.Host) Names {
	if snapshot, err := Load(fs, root, host); err == nil {
		return Names{snapshot.WithUnloaded(), host}
	}
	return Names{spec.NewFleet(nil), host}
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

// Command rewrites the argv of one of st2's commands that takes an agent as an argument, or by --id.
func (n Names) Command(argv []string) []string {
	argv = slices.Clone(argv)
	for i := 0; i < len(argv); i++ {
		if argv[i] != "--id" || i+1 == len(argv) {
			argv[i] = n.Text(argv[i])
			continue
		}
		id, name := spec.AgentID(argv[i+1]), n.Text(argv[i+1])
		if ref, err := n.Fleet.Select(name, n.Host, spec.ToRoute); err == nil && ref.Agent.ID == id && name != string(id) {
			argv = slices.Replace(argv, i, i+2, name)
		} else {
			i++
		}
	}
	return argv
}
