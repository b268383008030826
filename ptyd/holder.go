// Package ptyd is the holder: one process that keeps one child on one terminal,
// remembers the screen, and serves it on a socket. It knows no catalog and no
// restart policy.
//
// Everything happens in one loop around poll, which never waits on the program
// or on a viewer, and has no timer while nothing is going on.
package ptyd

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/ptyd/draft"
	"github.com/st2/st2/ptyd/screen"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

// acceptPause follows a failed accept, which would otherwise spin.
const acceptPause = 100 * time.Millisecond

type holder struct {
	root store.Root
	id   store.ID
	// name is nil once the ID has been given up.
	name *store.Name
	// record is as it was at the start. Clients may since have changed the file.
	record store.Record

	now, started, lastOutput time.Time

	signals  *signals
	listener int
	acceptAt time.Time
	peers    []*peer
	polled   []unix.PollFd

	term   terminal
	screen *screen.Screen
	// secrets are kept out of the record.
	secrets proc.Secrets
	// buffer takes every read. What is left in it must be copied.
	buffer []byte

	life
	guard    draft.Guard
	delivery *guardedLine
	sent     draft.Memory
	events   eventQueue
	memory   memory
	// lookAt is when to see again whether the terminal is clean, for those who have waited since lookSince.
	lookAt, lookSince time.Time
}

// The first descriptors of each poll. The peers follow.
const (
	signalSlot = iota
	listenerSlot
	terminalSlot
	firstPeerSlot
)

func (h *holder) run() {
	for h.phase != finished {
		h.wait()
		if h.polled[terminalSlot].Revents&^unix.POLLOUT != 0 {
			h.readOutput()
		}
		if h.polled[signalSlot].Revents != 0 {
			h.takeSignals()
		}
		for i, fd := range h.polled[firstPeerSlot:] {
			h.peers[i].transfer(h.now, fd.Revents, h.buffer)
		}
		if h.polled[listenerSlot].Revents != 0 {
			h.accept()
		}
		h.watchInput()
		for _, p := range h.peers {
			h.serve(p)
		}
		h.tendPings()
		h.term.flush()
		h.dropClosed()
		h.advance()
		h.flushEventsIfDue()
		h.memory.tend(h.now)
	}
}

func (h *holder) wait() {
	listener, output := h.listener, int16(unix.POLLIN)
	if h.now.Before(h.acceptAt) {
		listener = -1
	}
	if slices.ContainsFunc(h.peers, (*peer).holdsOutput) {
		output = 0
	}
	if len(h.term.input) > 0 {
		output |= unix.POLLOUT
	}
	h.polled = append(h.polled[:0],
		unix.PollFd{Fd: int32(h.signals.wake), Events: unix.POLLIN},
		unix.PollFd{Fd: int32(listener), Events: unix.POLLIN},
		unix.PollFd{Fd: int32(h.term.master), Events: output})
	for _, p := range h.peers {
		h.polled = append(h.polled, p.interest())
	}
	timeout := -1
	if deadline := h.deadline(); !deadline.IsZero() {
		timeout = int(max(time.Until(deadline)+time.Millisecond-1, 0).Milliseconds())
	}
	_, _ = unix.Poll(h.polled, timeout) // After a signal nothing is ready, and the loop comes round.
	h.now = time.Now()
}

// deadline is the earliest time at which something is due, or zero.
func (h *holder) deadline() (earliest time.Time) {
	consider := func(t time.Time) {
		if !t.IsZero() && (earliest.IsZero() || t.Before(earliest)) {
			earliest = t
		}
	}
	consider(h.due)
	consider(h.events.due)
	consider(h.memory.due)
	consider(h.inputDeadline())
	if h.now.Before(h.acceptAt) {
		consider(h.acceptAt)
	}
	for _, p := range h.peers {
		consider(p.patienceEnds)
		consider(p.pongDue)
		if p.waiting && !h.mustWait(p) {
			consider(h.now)
		}
	}
	return earliest
}

func (h *holder) accept() {
	fd, err := wire.Accept(h.listener)
	if err != nil {
		if err != unix.EAGAIN { //nolint:errorlint // A bare errno.
			h.acceptAt = h.now.Add(acceptPause)
		}
		return
	}
	p := &peer{fd: fd}
	h.peers = append(h.peers, p)
	p.transfer(h.now, unix.POLLIN, h.buffer)
}

func (h *holder) dropClosed() {
	before := len(h.peers)
	h.peers = slices.DeleteFunc(h.peers, func(p *peer) bool {
		if p.done() {
			_ = unix.Close(p.fd)
		}
		return p.done()
	})
	if len(h.peers) < before {
		h.fitViewers(nil)
	}
}

// readOutput takes one buffer of the program's output, and returns its length.
func (h *holder) readOutput() int {
	data := h.term.read(h.buffer)
	if len(data) == 0 {
		return 0
	}
	h.lastOutput = h.now
	out := h.screen.Feed(data)
	h.memory.lines = h.screen.ScrollbackUsed()
	h.memory.work(h.now, len(data)+frameWork)
	if !h.term.congested(maxReplyBacklog) {
		h.term.write(out.Replies)
	}
	for _, event := range out.Events {
		h.noteEvent(event)
	}
	if len(out.Forward) > 0 {
		for _, p := range h.peers {
			p.forward(h.now, out.Forward)
		}
	}
	h.askViewer(out.Ask)
	return len(data)
}
