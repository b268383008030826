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
	return handOver(scope, e, raiseErr)
}

// ReportMailed is Report for a fault whose first message the caller has sent.
// It climbs if that supervisor cannot act, or does not answer.
func ReportMailed(scope scope.Scope, f messages.Fault, to spec.AgentID, message bus.Name) error {
	store := Open(bus.Real(), scope)
	e, repeat, err := store.Raise(f)
	if repeat {
		return err
	}
	if err == nil {
		err = store.locked(func() error {
			stored, c, err := store.claim(e, to)
			if c != fresh {
				return err
			}
			e = stored
			e.Hops = append(e.Hops, messages.Hop{To: to, Message: string(message), At: e.RaisedAt, Filed: true})
			return store.write(e)
		})
	}
	return handOver(scope, e, err)
}

func handOver(scope scope.Scope, e messages.Episode, raiseErr error) error {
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
