package fact

import (
	"fmt"

	"github.com/st2/st2/catalog/spec"
)

// Recorded is a line that has reached the history.
type Recorded struct {
	Kind     string         `json:"kind"`
	Agent    spec.AgentID   `json:"agent"`
	Task     spec.RuntimeID `json:"task"`
	PID      int            `json:"pid"`
	ExitCode *int           `json:"exitCode"`
	Signal   int            `json:"signal"`
}

func (f Recorded) String() string {
	return fmt.Sprintf("the history has: %s %s, PID %d", f.Task, f.Kind, f.PID)
}

// Held names the holder of a task's latest launch.
type Held struct {
	Task   spec.RuntimeID
	Holder int
}

func (f Held) String() string { return fmt.Sprintf("the holder of %s is PID %d", f.Task, f.Holder) }
