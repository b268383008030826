package ptyd

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/ptyd/wire"
)

const (
	getTermios = unix.TIOCGETA
	setTermios = unix.TIOCSETA
)

// adoptOrphans has no equivalent here, and launchd reaps promptly.
func adoptOrphans() {}

// resources cannot be had without cgo.
func resources(int, time.Duration) *wire.Resources { return nil }
