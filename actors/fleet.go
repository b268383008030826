package actors

import "github.com/st2/st2/catalog/spec"

// declared returns an agent's declaration if it has exactly one.
func declared(fleet *spec.Fleet, id spec.AgentID) *spec.Agent {
	if matches := fleet.WithID(id); len(matches) == 1 {
		return matches[0]
	}
	return nil
}

// supervisorOf returns an agent's supervisor if that is beyond doubt.
func supervisorOf(fleet *spec.Fleet, a *spec.Agent) *spec.Agent {
	if parent := fleet.Parent(a); parent != nil {
		return declared(fleet, parent.ID)
	}
	return nil
}

// DeclaredTwice reports a runtime ID that two tasks of one host claim.
func DeclaredTwice(fleet *spec.Fleet, host spec.Host, id spec.RuntimeID) bool {
	return fleet.CountTasks(host, id) > 1
}
