package fact

import (
	"fmt"

	"github.com/st2/st2/catalog/spec"
)

// Facts about whose a process is.
type (
	// Detached is the start of a daemon: a child in a session of its own.
	Detached struct {
		Program
		Daemon int
	}
	// DaemonSignalled is a signal to it from the supervisor.
	DaemonSignalled Detached
	// DaemonEnded is its end.
	DaemonEnded Detached
	// Neighbour is another catalog's task with one of our IDs, or with no PID its end.
	Neighbour struct {
		Task spec.RuntimeID
		PID  int
	}
	// RecordDeleted is the loss of an exec task's record.
	RecordDeleted struct{ Task spec.RuntimeID }
	// Named is the host that a command has taken itself to be on.
	Named struct{ Host spec.Host }
)

func (f Detached) String() string { return fmt.Sprintf("%s starts the daemon %d", f.Program, f.Daemon) }
func (f Named) String() string    { return fmt.Sprintf("st2 is on host %s", f.Host) }

func (f DaemonSignalled) String() string {
	return fmt.Sprintf("the daemon %d of %s is signalled", f.Daemon, f.Program)
}

func (f DaemonEnded) String() string {
	return fmt.Sprintf("the daemon %d of %s ends", f.Daemon, f.Program)
}

func (f Neighbour) String() string {
	if f.PID == 0 {
		return fmt.Sprintf("another catalog's %s ends", f.Task)
	}
	return fmt.Sprintf("another catalog runs %s as PID %d", f.Task, f.PID)
}

func (f RecordDeleted) String() string { return fmt.Sprintf("the record of %s is deleted", f.Task) }
