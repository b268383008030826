package fact

import (
	"fmt"

	"github.com/st2/st2/catalog/spec"
)

// Occupation is something that must keep an agent awake.
type Occupation string

// Only a harness has turns and prompts, and only a terminal a viewer.
const (
	Unoccupied Occupation = ""
	InATurn    Occupation = "turn"
	AtAPrompt  Occupation = "prompt"
	Viewed     Occupation = "viewer"
	HasAChild  Occupation = "child"
)

// Facts about agents that may sleep.
type (
	// Occupied is what a launch is taken up with from here on.
	Occupied struct {
		Program
		With Occupation
	}
	// Announced is a courier's notice of a message, as the program takes it.
	Announced struct {
		Program
		Name string
	}
	// Roused is an attach or a nudge.
	Roused struct{ Task spec.RuntimeID }
)

func (f Occupied) String() string {
	if f.With == Unoccupied {
		return fmt.Sprintf("%s is free", f.Program)
	}
	return fmt.Sprintf("%s is taken up with a %s", f.Program, f.With)
}

func (f Announced) String() string { return fmt.Sprintf("%s is told of its mail", f.Program) }
func (f Roused) String() string    { return fmt.Sprintf("%s is nudged", f.Task) }

// Sleeper returns the task that may sleep, or nil.
func (a *Agent) Sleeper() *Task {
	if main := a.Main(); main != nil && a.SleepAfter > 0 && !a.Keeps(main) && !main.AdoptOnly {
		return main
	}
	return nil
}
