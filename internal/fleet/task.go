package fleet

import (
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/messages"
)

// Task is one task of this host. Its JSON is a row of the Inventory.
type Task struct {
	Agent                   spec.AgentID      `json:"agent"`
	Task                    string            `json:"task"`
	RuntimeID               spec.RuntimeID    `json:"runtimeId"`
	Kind                    spec.TaskKind     `json:"kind"`
	Lifecycle               spec.Lifecycle    `json:"lifecycle"`
	Retired                 bool              `json:"retired"`
	DesiredState            RuntimeState      `json:"desiredState"`
	AgentDesiredState       spec.DesiredState `json:"agentDesiredState"`
	AgentDesiredStateReason *string           `json:"agentDesiredStateReason"`
	Runtime                 Runtime           `json:"runtime"`
	Parked                  *Park             `json:"parked"`
	BusAddress              *string           `json:"busAddress"`
	Launch                  Launch            `json:"launch"`
	// Held says why a task that has moved to this host is not launched yet.
	Held       string          `json:"held,omitempty"`
	Stuck      *messages.Stuck `json:"stuck,omitempty"`
	AgentState State           `json:"agentState"`
	// LoadError says why its declaration does not load.
	LoadError string `json:"declarationError,omitempty"`

	// Name is what to call it before a person.
	Name   string `json:"-"`
	Status Status `json:"-"`
	// Started is zero unless it runs. Frozen means that a signal has stopped its holder.
	Started time.Time `json:"-"`
	Frozen  bool      `json:"-"`
	// Standing is zero unless the supervisor has decided on it.
	Standing Standing `json:"-"`
	// Evidence is whole with Query.Observe and Query.Launches.
	Evidence effects.Evidence     `json:"-"`
	Target   messages.Target      `json:"-"`
	Seen     messages.Observation `json:"-"`
}

func newTask(a *spec.Agent, task *spec.Task) Task {
	t := Task{
		Agent: a.ID, Task: task.Name, RuntimeID: task.RuntimeID, Kind: task.Kind, Lifecycle: task.Lifecycle,
		Retired: a.Desired.State == spec.Retired, DesiredState: Absent,
		AgentDesiredState: a.Desired.State, AgentDesiredStateReason: OrNull(a.Desired.Reason),
		BusAddress: OrNull(a.BusAddress()), Launch: Launch{State: UnknownDrift},
		Target: messages.Target{ID: task.RuntimeID, Agent: a, Task: task},
	}
	if a.Desired.State == spec.Running {
		t.DesiredState = Alive
	}
	return t
}

// Undeclared is a task that this host launched and no longer declares.
type Undeclared struct {
	Agent     spec.AgentID   `json:"agent"`
	RuntimeID spec.RuntimeID `json:"runtimeId"`
	Kind      spec.TaskKind  `json:"kind"`
	PID       int            `json:"pid"`
}

// RuntimeState is what is known of a task's process.
type RuntimeState string

// Indeterminate is never reported as Absent.
const (
	Alive         RuntimeState = "running"
	Exited        RuntimeState = "exited"
	Vanished      RuntimeState = "vanished"
	Absent        RuntimeState = "absent"
	Indeterminate RuntimeState = "indeterminate"
)

// Runtime is a task's process. The locators are null unless it is running.
type Runtime struct {
	State          RuntimeState           `json:"state"`
	PID            *int                   `json:"pid"`
	CreatedAt      *string                `json:"createdAt"`
	GenerationID   *messages.GenerationID `json:"generationId"`
	ResourceTarget ResourceTarget         `json:"resourceTarget"`
	Error          *string                `json:"error"`
}

// ResourceTarget says where a monitor finds the task's resource use.
type ResourceTarget struct {
	Type    string         `json:"type"`
	Path    string         `json:"path,omitempty"`
	RootPID int            `json:"rootPid,omitempty"`
	Reason  Unavailability `json:"reason,omitempty"`
}

// Unavailability says why there is no resource target.
type Unavailability string

const (
	notRunning           Unavailability = "notRunning"
	runtimeIndeterminate Unavailability = "runtimeIndeterminate"
	processUnavailable   Unavailability = "processUnavailable"
	generationChanged    Unavailability = "generationChanged"
)

func unavailable(why Unavailability) ResourceTarget {
	return ResourceTarget{Type: "unavailable", Reason: why}
}

// Park is a live supervisor's decision to give up on a task.
type Park struct {
	Since         string   `json:"since"`
	Reason        string   `json:"reason"`
	SupervisorPID int      `json:"supervisorPid"`
	Recovery      Recovery `json:"recovery"`
}

// Recovery is a command that depends on no ambient catalog or host.
type Recovery struct {
	Argv []string `json:"argv"`
}

// Drift says whether a task runs what is declared now.
type Drift string

// The launch of a generation that st2 did not start is unknown.
const (
	Converged    Drift = "converged"
	Drifted      Drift = "drifted"
	UnknownDrift Drift = "unknown"
)

// Launch compares the declared launch with the running one. It names the
// fields that differ and never their values.
type Launch struct {
	State    Drift    `json:"state"`
	Desired  *string  `json:"desired"`
	Observed *string  `json:"observed"`
	Fields   []string `json:"fields,omitempty"`
}
