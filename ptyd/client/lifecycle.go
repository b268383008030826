package client

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/sleep"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

const (
	removeLimit = 7 * time.Second
	firstRetry  = 200 * time.Microsecond
	lastRetry   = time.Second
)

// Stop asks a running generation to end, and does not wait: Watch does. The
// holder hangs up the child's process group, kills what outlasts the grace,
// and records the exit when the group is empty. An empty generation means the
// current one. It fails with store.ErrNotFound, ErrSuperseded or ErrNotRunning.
func (c Client) Stop(ctx context.Context, id store.ID, generation store.Generation) error {
	s, err := c.generation(id, generation)
	if err != nil {
		return err
	}
	if s.Status != store.Running {
		return NotRunning(s)
	}
	return c.requestStop(ctx, s)
}

// requestStop also makes an exited holder give up its name.
func (c Client) requestStop(ctx context.Context, s store.Session) error {
	if s.Protocol == 0 && s.PID > 0 {
		return syscall.Kill(s.PID, syscall.SIGTERM) // Its socket has just answered, and there is no better proof.
	}
	ctx, cancel := context.WithTimeout(ctx, RequestLimit)
	defer cancel()
	_, err := with(ctx, c, s.ID, func(conn *Conn) (struct{}, error) {
		return struct{}{}, wire.Write(conn, wire.Frame{Type: wire.Stop, Payload: []byte(s.Generation)})
	})
	if errors.Is(err, store.ErrNotRunning) {
		return s.Holder().Signal(syscall.SIGTERM) // It has just left, or its socket has been deleted.
	}
	return err
}

// Exit is how a generation ended.
type Exit struct {
	// Known is false when the holder vanished, or its record went unread.
	Known bool
	// Code is 128+N after death by signal N.
	Code int
}

// Watch waits until a generation is provably over; at once if it already is.
// It keeps one idle connection, which does not count as a client. The exit is
// in the record by the time it returns. Its only errors are ctx's.
func (c Client) Watch(ctx context.Context, id store.ID, generation store.Generation) (Exit, error) {
	for pause := firstRetry; ; pause = min(2*pause, lastRetry) {
		code, err := with(ctx, c, id, func(conn *Conn) (int, error) {
			// A holder of another generation closes the connection.
			f, err := conn.ask(ctx, wire.Exit, wire.Frame{Type: wire.Watch, Payload: []byte(generation)})
			if err != nil {
				return 0, err
			}
			return f.ExitCode()
		})
		if err == nil {
			return Exit{Known: true, Code: code}, nil
		}
		s, err := c.generation(id, generation)
		switch {
		case errors.Is(err, store.ErrNotFound), errors.Is(err, store.ErrSuperseded), s.Status == store.Vanished:
			return Exit{}, nil
		case s.Status == store.Exited:
			return Exit{Known: true, Code: *s.ExitCode}, nil
		}
		if !sleep.For(ctx, pause) {
			return Exit{}, ctx.Err()
		}
	}
}

// Remove deletes a dead generation's files; an empty generation means the
// current one. A holder that lingers after the exit gives up the name at once.
// It fails with store.ErrNotFound, ErrSuperseded or ErrRunning. It signals no
// process: the record of a vanished session names the group that may survive.
func (c Client) Remove(ctx context.Context, id store.ID, generation store.Generation) error {
	s, err := c.generation(id, generation)
	if err != nil {
		return err
	}
	if s.Status == store.Exited && s.PID != 0 {
		_ = c.requestStop(ctx, s) // It leaves soon in any case.
	}
	ctx, cancel := context.WithTimeout(ctx, removeLimit)
	defer cancel()
	for pause := firstRetry; ; pause = min(2*pause, lastRetry/10) {
		switch err := c.removeNow(id, s.Generation); {
		case errors.Is(err, store.ErrNotFound):
			return nil // Its holder cleaned up on the way out.
		case !errors.Is(err, store.ErrInUse):
			return err
		}
		if !sleep.For(ctx, pause) {
			return fmt.Errorf("cannot remove session %q: its holder has not let go: %w", id, ctx.Err())
		}
	}
}

func (c Client) removeNow(id store.ID, generation store.Generation) error {
	name, claimErr := c.Root.Claim(id)
	if claimErr == nil {
		defer name.Release()
	}
	s, err := c.generation(id, generation)
	switch {
	case err != nil:
		return err
	case s.Status == store.Running:
		return store.Fail(store.ErrRunning, "Session %q is still running. Stop it first with: pty kill %s", id, id)
	case claimErr != nil:
		return claimErr
	case s.PID != 0:
		return store.InUse(id)
	case s.Status == store.Unknown && s.DaemonPID != 0:
		return NotRunning(s)
	}
	// What remains is dead, or a spoilt record whose name no holder has.
	return name.Erase()
}

// EndSurvivors empties the process group of a vanished session, and waits for
// that. Once the leader is gone its number may have passed to a stranger's
// group, so then a member must bear the session's generation.
func EndSurvivors(s store.Session) error {
	if s.Status != store.Vanished {
		return nil
	}
	child := s.Child()
	presence, err := child.Probe()
	if presence != proc.Present && !child.GroupInherits([]string{"PTY_SESSION_GENERATION=" + s.Generation}) {
		return err
	}
	return child.EndGroup(syscall.SIGHUP, s.Grace())
}
