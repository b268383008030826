package fact

import (
	"fmt"

	"github.com/st2/st2/catalog/spec"
)

// Facts about what agents do.
type (
	// Doing is how a running task behaves from here on. Busy is its agent's
	// presence; a Frozen holder answers nothing.
	Doing struct {
		Task                        spec.RuntimeID
		Busy, Prints, Draft, Frozen bool
	}
	// NotesWritten is a save of the file that an agent is bound to.
	NotesWritten struct {
		Agent spec.AgentID
		Text  string
	}
	// Shelved is the move of an agent's folder to the catalog's archive.
	Shelved struct{ Agent spec.AgentID }
)

func (f Doing) String() string {
	return fmt.Sprintf("%s: busy %t, prints %t, draft %t, frozen %t", f.Task, f.Busy, f.Prints, f.Draft, f.Frozen)
}

func (f NotesWritten) String() string { return fmt.Sprintf("the notes of %s say %q", f.Agent, f.Text) }
func (f Shelved) String() string      { return fmt.Sprintf("%s is archived", f.Agent) }
