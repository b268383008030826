package fleet

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/daemon/stuck"
	"github.com/st2/st2/messages"
)

const schema = "st2.task-inventory.v2"

// Inventory is every local task. Its JSON is what `st2 tasks --json` prints.
type Inventory struct {
	Schema   string    `json:"schema"`
	Catalog  string    `json:"catalog"`
	Host     spec.Host `json:"host"`
	Complete bool      `json:"complete"`
	Errors   []string  `json:"errors"`
	Tasks    []Task    `json:"tasks"`
	// Undeclared lists the live tasks whose declaration is gone.
	Undeclared []Undeclared `json:"undeclared,omitempty"`

	// Fleet is nil if the catalog could not be read.
	Fleet    *spec.Fleet   `json:"-"`
	Settings spec.Settings `json:"-"`
	PTYRoot  string        `json:"-"`
	Launcher Launcher      `json:"-"`
}

// Task is one declared task.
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
	Parked                  *Parked           `json:"parked"`
	BusAddress              *string           `json:"busAddress"`
	Launch                  Launch            `json:"launch"`
	// Held says why a task that has moved to this host is not launched yet.
	Held  string         `json:"held,omitempty"`
	Stuck *stuck.Finding `json:"stuck,omitempty"`

	Evidence effects.Evidence     `json:"-"`
	Target   messages.Target      `json:"-"`
	Seen     messages.Observation `json:"-"`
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

// Parked is a live supervisor's decision to give up on a task.
type Parked struct {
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
