package fleet

import (
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/shellword"
)

// Note is what a person should know about a task besides its state.
func (t Task) Note() string {
	var notes []string
	if t.AgentDesiredState != spec.Running {
		notes = append(notes, string(t.AgentDesiredState))
	}
	if t.Parked != nil {
		notes = append(notes, "parked: "+shellword.Join(t.Parked.Recovery.Argv))
	} else if t.Runtime.State == Exited && t.Seen.Exit.Known && !t.Seen.StopAsked {
		notes = append(notes, t.Seen.Exit.String())
	}
	if t.Held != "" {
		notes = append(notes, "held: "+t.Held)
	}
	if t.Stuck != nil {
		notes = append(notes, "stuck: "+t.Stuck.String())
	}
	if t.Lifecycle == spec.AdoptOnly {
		notes = append(notes, string(spec.AdoptOnly))
	}
	if t.Launch.State == Drifted {
		notes = append(notes, "drifted: "+strings.Join(t.Launch.Fields, ", "))
	}
	return strings.Join(notes, "; ")
}
