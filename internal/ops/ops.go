// Package ops holds everything that can be done to a fleet: a typed request
// in, a typed result out. A result's JSON is what --json prints. Nothing here
// prints or parses a flag, so the command line, top and any other front share it.
package ops

import "github.com/st2/st2/catalog/spec"

// Invalid is a request that contradicts itself or lacks a part. Nothing was done.
type Invalid string

func (e Invalid) Error() string { return string(e) }

// Ref selects an agent by what a person calls it, or by its exact ID.
type Ref struct {
	Name string
	ID   spec.AgentID
}

func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
