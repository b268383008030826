// Package spec is the typed Agent Spec: what a declaration says, the tasks it
// lowers to, the supervisor graph and selection. It does no I/O.
package spec

import (
	"cmp"
	"slices"
	"time"
)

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
	ID       AgentID
	Identity Identity
	Host     Host
	// Address is the declared address, else the identity.
	Address                     Address
	ExplicitID, ExplicitAddress bool
	// Keep is the agent's own keep, which its tasks already carry.
	Keep                    bool
	Name, Description, Role string
	// Supervisor is the reference as written; the graph resolves it.
	Supervisor string
	// Workspace is as written, before expansion.
	Workspace string
	Desired   Desired
	Restart   Restart
	// SleepAfter is how long it may be idle before it is stopped, and zero if it never is.
	SleepAfter time.Duration
	Budget     Budget
	// Tasks holds authored and derived tasks in name order.
	Tasks []Task
	// Resources are in name order.
	Resources []Resource
	// Streams holds the streams and schedules, in name order.
	Streams []Stream
	// Render is the plan for the workspace, in the order written.
	Render []RenderOp
	// Driver is the effective session driver: declared, or implied by Harness.
	Driver    Driver
	Harness   *Harness
	Readiness *Readiness
	Deliver   Transport
	// AllowBus is nil unless the declaration grants it.
	AllowBus *Allowance
	// ManagedBy holds every ownership marker, in the order written.
	ManagedBy []string
	Source    Source
}

// Task returns the task with that name, or nil.
func (a *Agent) Task(name string) *Task {
	if i, found := slices.BinarySearchFunc(a.Tasks, name, func(t Task, name string) int { return cmp.Compare(t.Name, name) }); found {
		return &a.Tasks[i]
	}
	return nil
}

// Runnable reports whether some authored task has a launch.
func (a *Agent) Runnable() bool {
	return slices.ContainsFunc(a.Tasks, func(t Task) bool { return !t.Derived && t.HasLaunch() })
}

// IsRoot reports whether the agent counts as a root of its host.
func (a *Agent) IsRoot() bool { return a.Supervisor == "" && a.Desired.State != Retired }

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
	Format    Format
	// Line is where the declaration starts, and Index its place among the
	// file's agent nodes.
	Line, Index            int
	IdentityFrom, HostFrom Provenance
	Written                Fields
}

// Fields is a set of the fields whose default can also be written out.
type Fields uint16

// The members of Fields.
const (
	RetiredField Fields = 1 << iota
	DesiredStateField
	SessionDriverField
)

// Has reports whether any of the fields is in the set.
func (f Fields) Has(fields Fields) bool { return f&fields != 0 }

// Format is a declaration's syntax, named by its file extension.
type Format string

// The formats.
const (
	KDL  Format = "kdl"
	TOML Format = "toml"
	JSON Format = "json"
)

// Provenance says where an identity or a host came from.
type Provenance string

// A value is written in the file, implied by its path, or the selected host.
const (
	FromDeclaration Provenance = "declaration"
	FromPath        Provenance = "path"
	FromRuntime     Provenance = "runtimeDefault"
)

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

// HasTransport reports whether something tells the agent of new mail. A
// session-driver alone only labels a launch.
func (a *Agent) HasTransport() bool {
	return a.Harness != nil || a.Deliver != "" || a.Task(DingTask) != nil
}
