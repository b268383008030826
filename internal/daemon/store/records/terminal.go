package records

import (
	"encoding/json"
	"errors"
	"path/filepath"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
)

const terminalSchema = "st2.terminal-launch.v1"

// Terminal notes that this scope launched a PTY task. The holder keeps the
// record; a PTY root may be shared, so this is what says whose task it is.
type Terminal struct {
	Schema string `json:"schema"`
	// Root is empty if it is not known.
	Root string `json:"ptyRoot,omitempty"`
	Origin
}

func (s Store) terminalPath(id spec.RuntimeID, suffix string) string {
	return filepath.Join(s.own, "terminals", string(id)+suffix)
}

// NoteTerminal is written before the launch, so that no session goes unowned.
func (s Store) NoteTerminal(id spec.RuntimeID, t Terminal) error {
	t.Schema = terminalSchema
	if err := fsys.Discard(s.fs, s.terminalPath(id, ".bound")); err != nil {
		return err
	}
	data, _ := json.Marshal(t) // Plain data always encodes.
	return s.overwrite(s.terminalPath(id, ".launch"), data)
}

// BindTerminal ties the note to the generation that its launch made. A session
// restarted by hand is another generation, whose launch is unknown.
func (s Store) BindTerminal(gen messages.Generation) error {
	return s.overwrite(s.terminalPath(gen.Task, ".bound"), []byte(gen.ID()))
}

// Holder is the two processes of a PTY task. They are known apart from the PTY
// root, because they outlive its deletion.
type Holder struct {
	Root       string `json:"ptyRoot"`
	Boot       string `json:"bootId"`
	PID        int    `json:"pid"`
	Start      uint64 `json:"startTimeTicks"`
	ChildPID   int    `json:"childPid"`
	ChildStart uint64 `json:"childStartTimeTicks"`
}

// NoteHolder records the processes of a task's latest launch.
func (s Store) NoteHolder(id spec.RuntimeID, h Holder) error {
	data, _ := json.Marshal(h) // Plain data always encodes.
	return s.overwrite(s.terminalPath(id, ".holder"), data)
}

// Holder returns what NoteHolder recorded.
func (s Store) Holder(id spec.RuntimeID) (h Holder, found bool) {
	data, err := s.fs.ReadFile(s.terminalPath(id, ".holder"), recordBytes)
	found = err == nil && json.Unmarshal(data, &h) == nil
	return h, found
}

// Terminal returns the note on a PTY task, if this scope launched it.
func (s Store) Terminal(id spec.RuntimeID) (t Terminal, found bool, err error) {
	data, err := s.fs.ReadFile(s.terminalPath(id, ".launch"), recordBytes)
	found = err == nil && json.Unmarshal(data, &t) == nil && t.Schema == terminalSchema
	return t, found, fsys.IgnoreMissing(err)
}

// Bound reports whether the task's note describes this generation.
func (s Store) Bound(gen messages.Generation) bool {
	return s.holds(s.terminalPath(gen.Task, ".bound"), string(gen.ID()))
}

// ForgetTerminal removes the note.
func (s Store) ForgetTerminal(id spec.RuntimeID) error {
	discard := func(suffix string) error { return fsys.Discard(s.fs, s.terminalPath(id, suffix)) }
	return errors.Join(discard(".holder"), discard(".bound"), discard(".launch"))
}

// TerminalIDs lists the PTY tasks that this scope launched.
func (s Store) TerminalIDs() ([]spec.RuntimeID, error) {
	return s.ids(filepath.Join(s.own, "terminals"), ".launch")
}

func (s Store) holds(path, text string) bool {
	data, err := s.fs.ReadFile(path, recordBytes)
	return err == nil && string(data) == text
}
