package records

import (
	"fmt"
	"path/filepath"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
)

func (s Store) stopPath(id spec.RuntimeID) string { return filepath.Join(s.own, "stops", string(id)) }

// stopMark leaves out the PID, which a foreign pty forgets once a session has ended.
func stopMark(gen messages.Generation) string {
	return fmt.Sprint(gen.Kind, " ", gen.CreatedAt, " ", gen.Start)
}

// MarkStop records that a generation is about to be signalled, so that no
// later supervisor takes its end for a crash.
func (s Store) MarkStop(gen messages.Generation) error {
	return s.overwrite(s.stopPath(gen.Task), []byte(stopMark(gen)))
}

// StopMarked reports whether a generation was asked to end.
func (s Store) StopMarked(gen messages.Generation) bool {
	return s.holds(s.stopPath(gen.Task), stopMark(gen))
}

// UnmarkStop removes a task's mark.
func (s Store) UnmarkStop(id spec.RuntimeID) error { return fsys.Discard(s.fs, s.stopPath(id)) }
