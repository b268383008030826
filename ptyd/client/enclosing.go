package client

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/ptyd/store"
)

// IsTask reports whether a supervisor launched the session.
func IsTask(s store.Session) bool { return s.ExtraEnv["ST_AGENT"] != "" }

func inside(s store.Session) bool {
	leader, _ := unix.Getsid(0)
	return s.Status == store.Running && (leader == s.ChildPID || os.Getenv("PTY_SESSION_GENERATION") == s.Generation && s.Generation != "")
}

// Enclosing is the live session that this process runs in, if any. The variable
// alone proves nothing: a tmux server keeps it long after the session has ended.
func (c Client) Enclosing() store.ID {
	id, generation := os.Getenv("PTY_SESSION"), os.Getenv("PTY_SESSION_GENERATION")
	if s, err := c.generation(id, generation); err == nil && s.Status == store.Running {
		return id
	}
	// It may belong to another root. Then a holder is the parent of our terminal's leader.
	leader, _ := unix.Getsid(0)
	_, parent, _ := proc.Lineage(leader)
	if name, _, _ := proc.Lineage(parent); name == "pty" && slices.Contains(proc.StartEnv(leader), "PTY_SESSION_GENERATION="+generation) {
		return id
	}
	return ""
}

// RefuseOwn fails if this process runs in the session.
func (c Client) RefuseOwn(id store.ID) error {
	if s, err := c.Get(id); err == nil && inside(s) {
		return store.Fail(store.ErrInvalid, "cannot follow session %q from inside itself: its output would feed back without end", id)
	}
	return nil
}
