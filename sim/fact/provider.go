package fact

import (
	"fmt"
	"time"

	"github.com/st2/st2/catalog/spec"
)

// Stage is a step in a harness's dealings with its provider.
type Stage string

// The stages.
const (
	Refused   Stage = "is refused by its provider"
	LoggedOut Stage = "is logged out"
	Nudged    Stage = "is told to try again"
	Trying    Stage = "tries its provider"
	Through   Stage = "gets through"
	// Scripted is a report that the provider has not caused.
	Scripted Stage = "reports as it is told to"
)

// Provided is such a step. Left is how long a refusal is said to last, if that is said.
type Provided struct {
	Agent spec.AgentID
	Stage Stage
	Left  time.Duration
}

func (f Provided) String() string {
	if f.Left > 0 {
		return fmt.Sprintf("%s %s, for %s", f.Agent, f.Stage, f.Left.Round(time.Second))
	}
	return fmt.Sprint(f.Agent, " ", f.Stage)
}
