package ptyd

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// signals turns signals into bytes on a pipe that the loop polls.
type signals struct{ wake int }

func catchSignals() (*signals, error) {
	var pipe [2]int
	if err := unix.Pipe(pipe[:]); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	unix.CloseOnExec(pipe[0])
	unix.CloseOnExec(pipe[1])
	caught := make(chan os.Signal, 16)
	// All but the first two are caught so that, if the launcher ignored them,
	// the child does not inherit that.
	signal.Notify(caught, unix.SIGCHLD, unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU)
	go func() {
		for s := range caught {
			_, _ = unix.Write(pipe[1], []byte{byte(s.(unix.Signal))})
		}
	}()
	return &signals{wake: pipe[0]}, nil
}

func (h *holder) takeSignals() {
	var caught [64]byte
	n, _ := unix.Read(h.signals.wake, caught[:])
	h.reap()
	for _, s := range caught[:max(n, 0)] {
		if s := unix.Signal(s); s == unix.SIGTERM || s == unix.SIGINT {
			h.stop()
		}
	}
}
