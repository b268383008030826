package fleet

import (
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/shellword"
)

// Note is what a person should know about a task besides its state.
func (t *Task) Note() string {
	notes := []string{t.Status.Cause, t.LoadError}
	if t.DesiredState == Absent && t.Runtime.State == Alive {
		notes = append(notes, "it has not been stopped yet")
	}
	if t.Held != "" && t.Status.State == Starting {
		notes[0] = "held: " + notes[0]
	} else if t.Held != "" {
		notes = append(notes, "held: "+t.Held)
	}
	if t.Status.State == Parked && t.Parked != nil {
		notes = append(notes, shellword.Join([]string{"st2", "unpark", t.Name}))
	}
	if t.Lifecycle == spec.AdoptOnly && t.Runtime.State == Alive {
		notes = append(notes, string(spec.AdoptOnly))
	}
	if t.Launch.State == Drifted {
		notes = append(notes, "drifted: "+strings.Join(t.Launch.Fields, ", "))
	}
	return join(notes)
}

// Note is what a person should know about an agent besides its state.
func (a *Agent) Note() string {
	notes := []string{a.Cause, a.LoadError}
	for _, t := range a.Tasks {
		if t.Status.State != a.State && t.Status.State.Urgency() >= Doubtful {
			notes = append(notes, "its task '"+t.Task+"' is "+string(t.Status.State))
		}
	}
	return join(notes)
}

// Summary is the state with its note.
func (a *Agent) Summary() string { return Status{a.State, a.Note()}.String() }

// Troubled reports an agent that the operator should look at.
func (a *Agent) Troubled() bool {
	unseen := a.Remote && a.State == Unknown && (a.Host == nil || !a.Host.Silent)
	return a.State.Urgency() >= Doubtful && !unseen || a.LoadError != "" || len(a.Faults) > 0 ||
		slices.ContainsFunc(a.Tasks, func(t *Task) bool { return t.Status.State.Urgency() >= Doubtful || t.Launch.State == Drifted })
}

func join(notes []string) string {
	return strings.Join(slices.Compact(slices.DeleteFunc(notes, func(note string) bool { return note == "" })), "; ")
}
