package ptyd

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/ptyd/wire"
)

const (
	// maxBacklog is the output kept for one viewer. Past it the backlog is
	// dropped, and the viewer gets a fresh screen once it has caught up.
	maxBacklog = 1 << 20
	// queuedFrameCost stands for a queued frame's bookkeeping.
	queuedFrameCost = 64
	// A machine stream may hold output back for streamPatience to work off half
	// of a full backlog, so that a reader which is merely off the CPU loses
	// nothing. One that fails is not waited for until it has kept up for streamProbation.
	streamPatience  = 500 * time.Millisecond
	streamProbation = 10 * time.Second
)

// role is what a connection has asked to be told.
type role int

const (
	// A caller gets only replies.
	caller role = iota
	// A watcher gets only the exit.
	watcher
	// Readers and writers are the viewers. Only writers have a say in the size.
	reader
	writer
)

// peer is one connection, with what it has sent and what it is yet to take.
type peer struct {
	fd   int
	role role
	// size is a writer's own, and told the last that it was sent.
	size, told wire.Size
	machine    bool
	liveness

	in []byte
	// waiting: its next frame is whole but cannot be served yet.
	waiting bool
	// awaitsClean and delivering say which reply it is owed.
	awaitsClean, delivering bool
	// ended: it will send no more. deaf: it will take no more.
	ended, deaf bool
	toldExit    bool

	// queue holds encoded frames. The first may be partly written.
	queue   [][]byte
	backlog int
	// progress is when the queue last began or moved.
	progress time.Time
	// behind: output has been dropped, and a fresh screen is owed.
	behind                   bool
	patienceEnds, fellBehind time.Time
}

func (p *peer) viewer() bool      { return p.role >= reader }
func (p *peer) holdsOutput() bool { return !p.patienceEnds.IsZero() }

// done waits for what a departed peer sent to be served.
func (p *peer) done() bool { return p.ended && !p.waiting && len(p.queue) == 0 }

func (p *peer) interest() unix.PollFd {
	fd := unix.PollFd{Fd: int32(p.fd)}
	if !p.waiting && !p.ended {
		fd.Events = unix.POLLIN
	}
	if len(p.queue) > 0 {
		fd.Events |= unix.POLLOUT
	}
	if fd.Events == 0 {
		fd.Fd = -1 // Else a hang-up would be reported without end.
	}
	return fd
}

// transfer moves bytes both ways, as far as the socket allows.
func (p *peer) transfer(now time.Time, ready int16, buffer []byte) {
	if ready&^unix.POLLOUT != 0 && !p.waiting && !p.ended {
		n, err := unix.Read(p.fd, buffer)
		p.in = append(p.in, buffer[:max(n, 0)]...)
		p.ended = n <= 0 && !transient(err)
	}
	for ready != 0 && len(p.queue) > 0 {
		n := p.write(p.queue[0])
		if n == 0 || p.deaf {
			break
		}
		p.progress, p.backlog = now, max(p.backlog-n, 0)
		if p.queue[0] = p.queue[0][n:]; len(p.queue[0]) == 0 {
			p.queue[0] = nil
			p.queue, p.backlog = p.queue[1:], max(p.backlog-queuedFrameCost, 0)
		}
	}
	if len(p.queue) == 0 {
		p.queue, p.backlog = nil, 0
	}
	if p.backlog <= maxBacklog/2 {
		p.patienceEnds = time.Time{}
	} else if p.holdsOutput() && !now.Before(p.patienceEnds) {
		p.fallBehind(now)
	}
}

func transient(err error) bool { return errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) }

// write returns how much the socket took.
func (p *peer) write(parts ...[]byte) int {
	n, err := unix.Writev(p.fd, parts)
	if err != nil && !transient(err) {
		p.deaf, p.queue, p.backlog = true, nil, 0
	}
	return max(n, 0)
}

// send writes a frame, or queues what the socket will not take now.
func (p *peer) send(now time.Time, f wire.Frame) {
	header, written := f.Header(), 0
	if len(p.queue) == 0 && !p.deaf {
		p.progress, written = now, p.write(header[:], f.Payload)
	}
	if p.deaf || written == len(header)+len(f.Payload) {
		return
	}
	rest := slices.Concat(header[:], f.Payload)[written:]
	p.queue = append(p.queue, rest)
	// A screen with its scrollback can be larger than any backlog, and is no sign of slowness.
	if f.Type != wire.Screen {
		p.backlog += len(rest) + queuedFrameCost
	}
}

// forward passes the program's output to a viewer.
func (p *peer) forward(now time.Time, output []byte) {
	if !p.viewer() || p.behind {
		return
	}
	p.send(now, wire.Frame{Type: wire.Data, Payload: output})
	switch {
	case p.backlog <= maxBacklog || p.holdsOutput():
	case p.machine && (p.fellBehind.IsZero() || now.Sub(p.fellBehind) > streamProbation):
		p.patienceEnds = now.Add(streamPatience)
	default:
		p.fallBehind(now)
	}
}

func (p *peer) fallBehind(now time.Time) {
	p.behind, p.fellBehind, p.patienceEnds, p.backlog = true, now, time.Time{}, 0
	kept := slices.DeleteFunc(p.queue[1:], func(frame []byte) bool { return wire.Type(frame[0]) == wire.Data })
	p.queue = p.queue[:1+len(kept)]
}

// hangUp ends a connection whose peer has left or makes no sense.
func (p *peer) hangUp() {
	*p = peer{fd: p.fd, ended: true, deaf: true}
}
