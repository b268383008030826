package spec

import (
	"fmt"
	"slices"
	"strings"
)

// StreamName names a source of events within its agent.
type StreamName string

const longestStreamName = 40

// Check holds a name to what can name a folder and a task.
func (n StreamName) Check() error {
	name := string(n)
	switch {
	case name == "" || len(name) > longestStreamName:
		return fmt.Errorf("the name %.50q must be 1..=%d characters", name, longestStreamName)
	case strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" || strings.Trim(name, "-") != name:
		return fmt.Errorf("the name %q must match [a-z0-9]([a-z0-9-]*[a-z0-9])?: use lowercase letters, digits and inner hyphens", name)
	}
	return nil
}

// Task is the name of the task that feeds the stream, if it has a launch.
func (n StreamName) Task() string { return "stream-" + string(n) }

// Stream puts events in its agent's inbox.
type Stream struct {
	Name StreamName
	// Schedule is set if the producer is the clock.
	Schedule *Schedule
}

// Stream returns the stream or schedule with that name, or nil.
func (a *Agent) Stream(name StreamName) *Stream {
	if i := slices.IndexFunc(a.Streams, func(s Stream) bool { return s.Name == name }); i >= 0 {
		return &a.Streams[i]
	}
	return nil
}

// StreamAddress is the sender of a stream's events.
func (a *Agent) StreamAddress(name StreamName) string { return a.BusIdentity() + "/" + string(name) }
