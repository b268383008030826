package daemon

import (
	"errors"
	"fmt"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
)

// Unparking says what became of some unpark requests.
type Unparking struct {
	Requests []UnparkRequest
	// Supervised means that a resident supervisor has been woken.
	Supervised bool
}

// UnparkRequest is one task, and whether it was parked when asked for.
type UnparkRequest struct {
	Task   spec.RuntimeID
	Parked bool
}

// Park returns a task's park, if the supervisor that made it still lives.
func Park(store records.Store, id spec.RuntimeID) (records.Park, bool, error) {
	park, found, err := store.Park(id)
	if !found {
		return park, false, err
	}
	presence, err := proc.ID{PID: park.SupervisorPID, Start: park.SupervisorStart}.Probe()
	return park, presence == proc.Present, err
}

// Unpark leaves requests for the listed tasks, or with none listed for every
// parked one, and wakes the supervisor.
func Unpark(scope scope.Scope, ids []spec.RuntimeID) (Unparking, error) {
	var result Unparking
	for _, id := range ids {
		if id == "" || strings.HasPrefix(string(id), ".") || strings.Contains(string(id), "/") {
			return result, fmt.Errorf("'%s' is not a valid task id", id)
		}
	}
	store, all := records.Open(fsys.OS{}, scope), len(ids) == 0
	if all {
		var err error
		if ids, err = store.ParkIDs(); err != nil {
			return result, err
		}
	}
	for _, id := range ids {
		_, parked, _ := Park(store, id) // The supervisor itself knows best.
		if all && !parked {
			continue
		}
		if err := store.RequestUnpark(id); err != nil {
			return result, fmt.Errorf("cannot request the unpark of %s: %w", id, err)
		}
		result.Requests = append(result.Requests, UnparkRequest{Task: id, Parked: parked})
	}
	_, err := control.Ask(scope, control.Request{Op: control.Wake}, control.Prompt)
	if result.Supervised = !errors.Is(err, control.ErrNoSupervisor); result.Supervised {
		return result, err
	}
	return result, nil
}
