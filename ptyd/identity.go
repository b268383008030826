package ptyd

import (
	"errors"

	"golang.org/x/sys/unix"
)

func identify(int) (bootID string, start uint64) { return "", 0 }

func (h *holder) groupGone() bool { return errors.Is(unix.Kill(-h.record.ChildPID, 0), unix.ESRCH) }
