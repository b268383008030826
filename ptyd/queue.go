package ptyd

import (
	"bytes"

	"golang.org/x/sys/unix"
)

// The kernel's input queue, as a guarded line needs it.

// Type implements draft.Terminal.
func (t *terminal) Type(keys string) {
	t.write([]byte(keys))
	t.flush()
}

// TakeBack reads the text itself, so that either we or the program get it, and never both.
func (t *terminal) TakeBack(text string) bool {
	if queued, _ := unix.IoctlGetInt(t.probe, queuedInput); queued < len(text) || len(t.input) > 0 {
		return false
	}
	canonical, _ := t.lineMode()
	queue := make([]byte, maxLineBytes+1)
	n, _ := unix.Read(t.probe, queue)
	before, after, whole := bytes.Cut(queue[:max(n, 0)], []byte(text))
	if whole && canonical {
		return true // A read gives one line, and this one was ours.
	}
	// The terminal's replies to queries are still the program's.
	t.Type(string(before) + string(bytes.TrimPrefix(after, []byte("\n"))))
	return whole
}

// watchFlushes turns packet mode on or off. Output is cheaper to read without it.
func (t *terminal) watchFlushes(on bool) {
	flag := 0
	if on {
		flag = 1
	}
	if unix.IoctlSetPointerInt(t.master, unix.TIOCPKT, flag) == nil {
		t.packets, t.flushed = on, false
	}
}

// wasFlushed reports whether input has been discarded since watchFlushes.
func (t *terminal) wasFlushed() bool {
	if !t.packets || t.flushed {
		return t.flushed
	}
	// The kernel empties the queue before it tells. Asking for the count waits for both.
	_, _ = unix.IoctlGetInt(t.probe, queuedInput)
	status := []byte{0}
	if n, _ := unix.Read(t.master, status); n == 1 { // One byte has room for a status, and for no output.
		t.flushed = status[0]&unix.TIOCPKT_FLUSHREAD != 0
	}
	return t.flushed
}
