// Package spec is the typed Agent Spec: what a declaration says, the tasks it
// lowers to, the supervisor graph and selection. It does no I/O.
package spec

import "time"

type (
	// AgentID names an agent for life. Without a declared id it is the bus identity.
	AgentID string
	// Host is a machine's logical name.
	Host string
	// Identity is an agent's positional name, unique on its host.
	Identity string
	// Address is an agent's mutable, routable name on its host.
	Address string
	// RuntimeID names a task's process across launches.
	RuntimeID string
)

// Agent is one loaded declaration. It is never changed after loading, so
// snapshots and actors share it by pointer.
type Agent struct {
	ID         AgentID
	ExplicitID bool
	Identity   Identity
	Host       Host
	// Address is the declared address, else the identity.
	Address                 Address
	Name, Description, Role string
	// Supervisor is the reference as written; the graph resolves it.
	Supervisor string
	// Workspace is as written, before expansion.
	Workspace string
	Desired   Desired
	Restart   Restart
	// Tasks holds authored and derived tasks in name order.
	Tasks  []Task
	Source Source
}

// BusIdentity is "<host>.<identity>".
func (a *Agent) BusIdentity() string { return string(a.Host) + "." + string(a.Identity) }

// BusAddress is "<host>.<address>", or empty once the agent is retired.
func (a *Agent) BusAddress() string {
	if a.Desired.State == Retired {
		return ""
	}
	return string(a.Host) + "." + string(a.Address)
}

// Source says where a declaration was read.
type Source struct {
	// Path is the absolute file; Dir, its folder, anchors the agent's state.
	Path, Dir string
}

// DesiredState is what the operator wants of a whole agent.
type DesiredState string

// The desired states.
const (
	Running   DesiredState = "running"
	Suspended DesiredState = "suspended"
	Retired   DesiredState = "retired"
)

// Desired is a desired state with its rationale.
type Desired struct {
	State  DesiredState
	Reason string
	// Legacy marks the spelling `retired #true`, under which keep still holds.
	Legacy bool
}

// RestartMode says what happens when a task has spent its attempts.
type RestartMode string

// In delay mode a task waits for the window to reopen; in fail mode it parks.
const (
	Delay RestartMode = "delay"
	Fail  RestartMode = "fail"
)

// Restart is the launch budget of each of an agent's tasks.
type Restart struct {
	Attempts        int
	Interval, Delay time.Duration
	Mode            RestartMode
}

// DefaultRestart applies to whatever a restart block leaves out.
func DefaultRestart() Restart { return Restart{Attempts: 3, Interval: time.Minute, Mode: Delay} }
