package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/st2/st2/internal/sys/proc"
)

// Side is a process that the harness cannot do without.
type Side struct {
	name, log string
	group     *proc.Bound
	stopped   atomic.Bool
}

// Side starts one. It prints to name.log in Dir. Its group ends with ctx or
// with the driver; should it end first, so does the harness.
func (s *Session) Side(ctx context.Context, name string, argv []string) (*Side, error) {
	side := &Side{name: name, log: filepath.Join(s.Dir, name+".log")}
	// A full disk must not keep the harness from starting.
	log, err := os.OpenFile(side.log, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err == nil {
		defer log.Close()
	}
	if side.group, err = proc.Bind(proc.Command{Argv: argv, Env: s.Environ(), Stdout: log, Stderr: log}); err != nil {
		return nil, fmt.Errorf("cannot start the %s: %w", name, err)
	}
	s.mu.Lock()
	s.sideLog = side.log
	s.mu.Unlock()
	s.Go(func() error {
		defer side.group.Close()
		select {
		case <-ctx.Done():
		case <-side.Done():
			if !side.stopped.Load() {
				return side.Err()
			}
		}
		return nil
	})
	return side, nil
}

// capSideLog starts the log again when it is full.
func (s *Session) capSideLog() {
	if s.sideLog == "" {
		return
	}
	if info, err := os.Stat(s.sideLog); err == nil && info.Size() > maxLogBytes {
		_ = os.Truncate(s.sideLog, 0)
	}
}

// Done is closed when the process has ended.
func (s *Side) Done() <-chan struct{} { return s.group.Done() }

// Err waits for the end, and says how it came.
func (s *Side) Err() error {
	return fmt.Errorf("cannot go on without the %s, which has ended (%w):\n%s",
		s.name, cmp.Or(s.group.Wait().Err(), errors.New("exit status 0")), Masked(proc.LogTail(s.log)))
}

// Stop ends the process, and leaves the harness be.
func (s *Side) Stop() {
	s.stopped.Store(true)
	_ = s.group.Close()
}
