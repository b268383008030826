package faults

import (
	"github.com/st2/st2/internal/control"
	"github.com/st2/st2/internal/place"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Report raises a fault from outside the supervisor, and sees to it that
// somebody is told, once for the episode.
func Report(scope place.Scope, f messages.Fault) error {
	e, _, err := Open(bus.Real(), scope).Raise(f)
	if err != nil || e.Told() {
		return err
	}
	_, err = control.Ask(scope, control.Request{Op: control.Faults}, control.Prompt)
	return err
}

// Resolve ends a condition from outside the supervisor. With none lasting it costs one stat.
func Resolve(scope place.Scope, key messages.FaultKey) error {
	return Open(bus.Real(), scope).End(key)
}
