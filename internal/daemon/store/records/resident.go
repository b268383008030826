package records

import (
	"errors"
	"fmt"
	"path/filepath"
	"syscall"
	"time"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
)

const announceRetry = time.Second

// HostLock is the path of the plain file that holds a resident supervisor's PID.
func HostLock(s scope.Scope) string { return filepath.Join(s.Catalog, ".st2."+string(s.Host)+".lock") }

// Resident is a supervisor that has just taken the kernel lock, and will stay.
type Resident struct {
	FS    fsys.FS
	Scope scope.Scope
	PID   int
	// Sign names it as the kernel lock's owner, in place of the last one.
	Sign func() error
}

// Announce writes the host lock. On a full disk, where a supervisor is most
// needed, it succeeds and keeps trying: the kernel lock keeps others out
// meanwhile. after calls a function later, unless the supervisor has ended.
func (r Resident) Announce(after func(time.Duration, func())) error {
	if err := r.Publish(); !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return err
	}
	var retry func()
	retry = func() {
		if r.Publish() != nil {
			after(announceRetry, retry)
		}
	}
	after(announceRetry, retry)
	return nil
}

// Publish is one attempt. It removes a stale host lock before it forgets whose that was.
func (r Resident) Publish() error {
	if err := fsys.Discard(r.FS, HostLock(r.Scope)); err != nil {
		return err
	}
	if err := r.Sign(); err != nil {
		return err
	}
	return fsys.Publish(r.FS, HostLock(r.Scope), fmt.Appendf(nil, "%d\n", r.PID), fsys.Write{Perm: 0o644})
}
