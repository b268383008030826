package faults

import (
	"context"
	"errors"
	"os"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Subject names an agent of the scope, or one of its tasks, for a fault.
func Subject(scope scope.Scope, agent spec.AgentID, task spec.RuntimeID) messages.FaultSubject {
	return messages.FaultSubject{Catalog: scope.Catalog, Host: scope.Host, Agent: agent, Task: task}
}

// Report raises a fault from outside the supervisor, and sees to it that
// somebody is told, once for the episode. A resident supervisor does the
// telling, since it can batch a storm; without one, a short run of the same
// actors does, in a process of its own.
func Report(scope scope.Scope, f messages.Fault) error {
	store := Open(bus.Real(), scope)
	e, _, raiseErr := store.Raise(f)
	if e.Told() || e.Settled() {
		return raiseErr
	}
	if raiseErr == nil {
		if _, err := control.Ask(scope, control.Request{Op: control.Faults}, control.Prompt); err == nil {
			return nil
		}
	}
	_, err := runSelf(scope, encode(e), "relay")
	return errors.Join(raiseErr, err)
}

// runSelf runs one of the hidden commands of `st2 faults`.
func runSelf(scope scope.Scope, stdin []byte, args ...string) (proc.Result, error) {
	self, err := os.Executable()
	if err != nil {
		return proc.Result{}, err
	}
	return proc.Helper{
		Argv: append([]string{self, "--catalog", scope.Catalog, "faults", "--host", string(scope.Host)}, args...),
		Env:  os.Environ(), Dir: "/", Stdin: stdin, Limit: 4 * pagerLimit,
	}.RunWholeStdout(context.Background())
}

// Resolve ends a condition from outside the supervisor. With none lasting it costs one stat.
func Resolve(scope scope.Scope, key messages.FaultKey) error {
	return Open(bus.Real(), scope).End(key)
}
