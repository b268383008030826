package ptyd

import (
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/ptyd/store"
)

const (
	// groupRecheck paces looks at a group whose members are not our children.
	groupRecheck = 50 * time.Millisecond
	// linger lets a client that was about to connect still get the screen and the exit.
	linger = 500 * time.Millisecond
	// How long the last output waits for a viewer who takes none of it.
	drainPatience          = 5 * time.Second
	drainPatienceAfterStop = 300 * time.Millisecond
	// maxLastOutput is more than the kernel buffers, so it cuts off only a
	// survivor that keeps on writing.
	maxLastOutput = 256 << 10
	savedLines    = 200
)

// phase only ever moves down this list.
type phase int

const (
	running phase = iota
	// hungUp: the group has had SIGHUP, and has until killAt.
	hungUp
	// lingering: the exit is recorded, and the socket still answers.
	lingering
	// draining: the name is given up, and viewers are getting the last output.
	draining
	finished
)

type life struct {
	phase phase
	// due is when advance has something to do, or zero.
	due    time.Time
	killAt time.Time
	// asked holds the descendants outside the group that have been told to end.
	asked     map[proc.ID]bool
	childless bool
	// stopped is set by a request to stop, which also cuts the lingering short.
	stopped bool
	// ending has an ExitCode once the child is reaped.
	ending store.Ending
}

func (l *life) exited() bool { return l.phase >= lingering }

func (h *holder) reap() {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		if pid <= 0 {
			h.childless = errors.Is(err, unix.ECHILD)
			break
		}
		if pid != h.record.ChildPID || h.ending.ExitCode != nil {
			continue
		}
		code := status.ExitStatus()
		if status.Signaled() {
			h.ending.ExitSignal = int(status.Signal())
			code = 128 + h.ending.ExitSignal
		}
		h.ending.ExitCode = &code
	}
	if h.ending.ExitCode != nil && !h.exited() {
		h.due = h.now
	}
}

func (h *holder) stop() {
	h.stopped = true
	switch h.phase {
	case running:
		h.ending.Killed = h.ending.ExitCode == nil
		h.hangUp()
	case lingering:
		h.due = h.now
	case hungUp, draining, finished:
	}
}

func (h *holder) hangUp() {
	h.phase = hungUp
	h.killAt = h.now.Add(h.record.Grace())
	h.due = h.now
	if h.ending.ExitCode == nil || !h.groupGone() {
		h.signalGroup(unix.SIGHUP)
		h.signalGroup(unix.SIGCONT)
	}
}

// signalGroup cannot reach a stranger: the number is not reused while the
// child is unreaped or its group has a member, and we stop once it has none.
func (h *holder) signalGroup(s unix.Signal) { _ = unix.Kill(-h.record.ChildPID, s) }

func (h *holder) groupGone() bool {
	remains, err := h.record.Child().GroupRemains()
	return err == nil && !remains
}

func (h *holder) advance() {
	if h.phase == draining {
		h.drain()
	}
	if h.due.IsZero() || h.now.Before(h.due) {
		return
	}
	switch h.phase {
	case running:
		if h.record.EndGroup && (!h.groupGone() || len(h.descendants()) > 0) {
			h.hangUp()
		} else {
			h.recordExit()
		}
	case hungUp:
		h.awaitGroup()
	case lingering:
		h.giveUpName()
	case draining, finished:
		h.phase = finished
	}
}

func (h *holder) awaitGroup() {
	if h.asked != nil || h.ending.ExitCode != nil && h.groupGone() {
		h.endDescendants()
		return
	}
	// What outlives SIGKILL is stuck in the kernel or not ours to signal. The
	// session stays running for as long as it does, and is looked at ever less.
	overdue := h.now.Sub(h.killAt)
	if overdue >= 0 {
		h.signalGroup(unix.SIGKILL)
	}
	h.due = h.now.Add(max(groupRecheck, overdue/4))
}

// descendants lists what is left of all that the child has started. Its orphans
// are our children, so with no child there is nothing to look for.
func (h *holder) descendants() []proc.ID {
	if h.childless || !h.record.EndGroup || h.record.ExtraEnv[proc.EnvLaunch] != "" {
		return nil
	}
	return proc.Descendants(h.record.Generation)
}

// endDescendants follows the end of the group, which had the first chance to
// end them in good order. They have a grace of their own.
func (h *holder) endDescendants() {
	left := h.descendants()
	if len(left) == 0 {
		h.recordExit()
		return
	}
	if h.asked == nil {
		h.asked, h.killAt = map[proc.ID]bool{}, h.now.Add(h.record.Grace())
	}
	overdue := h.now.Sub(h.killAt)
	for _, id := range left {
		// One that cannot be signalled is found again.
		if overdue >= 0 {
			_ = id.Signal(unix.SIGKILL)
		} else if !h.asked[id] {
			// A daemon takes SIGHUP for a reload, and a shell ignores SIGTERM.
			h.asked[id], _ = true, errors.Join(id.Signal(unix.SIGTERM), id.Signal(unix.SIGHUP), id.Signal(unix.SIGCONT))
		}
	}
	h.due = h.now.Add(max(groupRecheck, overdue/4))
}

// recordExit writes the record before any client hears of the exit.
func (h *holder) recordExit() {
	for total := 0; total < maxLastOutput; {
		n := h.readOutput()
		if n == 0 {
			break
		}
		total += n
	}
	h.term.close()
	h.ending.ExitedAt, h.ending.LastLines = store.Timestamp(h.now), h.secrets.MaskLines(h.screen.LastLines(savedLines))
	h.edit(store.EditPatience, func(edit *store.Editor, _ store.Record) {
		if store.Amend(edit, h.ending) == nil {
			_ = edit.Log(append(h.events.take(), store.Event{
				Type: store.SessionExit, ExitCode: h.ending.ExitCode, Signal: h.ending.ExitSignal,
			})...)
		}
	})
	h.phase, h.due, h.delivery = lingering, h.now.Add(linger), nil
	for _, p := range h.peers {
		h.tellExit(p)
	}
	if h.stopped {
		h.giveUpName()
	}
}

// edit changes this generation's files, if they are still there. A holder has
// nobody to report a failure to; an unrecorded exit reads as vanished.
func (h *holder) edit(patience time.Duration, change func(*store.Editor, store.Record)) {
	edit, rec, err := h.root.EditExisting(h.id, patience)
	if err != nil {
		return
	}
	defer edit.Close()
	if rec.Generation == h.record.Generation {
		change(edit, rec)
	}
}

func (h *holder) giveUpName() {
	h.edit(store.EditPatience, func(edit *store.Editor, rec store.Record) {
		reap := !h.ending.Killed && !store.Negative(os.Getenv("PTY_REAP_ON_EXIT"))
		if !rec.Keep() && (rec.Ephemeral || reap) {
			_ = edit.Erase()
		}
	})
	_ = unix.Close(h.listener)
	h.name.Release()
	h.listener, h.name, h.phase = -1, nil, draining
	h.drain()
}

func (h *holder) drain() {
	patience := drainPatience
	if h.stopped {
		patience = drainPatienceAfterStop
	}
	h.due = h.now.Add(groupRecheck)
	if !slices.ContainsFunc(h.peers, func(p *peer) bool { return len(p.queue) > 0 && h.now.Sub(p.progress) < patience }) {
		h.phase = finished
	}
}
