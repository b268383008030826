package attach

import (
	"fmt"
	"time"

	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/wire"
)

const (
	// Input is read this far ahead of a program that is not taking it, so that
	// the detach key still works.
	queuedInput     = 256
	congestionRetry = 10 * time.Millisecond
	// detachPatience bounds the wait for that input to leave.
	detachPatience = time.Second
)

// link is one connection, with a goroutine for each direction.
type link struct {
	conn *client.Conn
	out  chan wire.Frame
	// pinged has a value while a ping waits for our own answer.
	pinged chan struct{}
	// sent and over close when the two goroutines end. Read the rest after over.
	sent, over   chan struct{}
	end          ending
	showedScreen bool
}

func openLink(conn *client.Conn, d *display) *link {
	l := &link{conn: conn, out: make(chan wire.Frame, queuedInput), sent: make(chan struct{}), over: make(chan struct{})}
	l.pinged = make(chan struct{}, 1)
	go func() {
		defer close(l.sent)
		for f := range l.out {
			_ = wire.Write(conn, f) // Reading tells when the link is down.
		}
	}()
	go func() {
		defer close(l.over)
		l.end = l.receive(d)
	}()
	return l
}

// congested keeps room in the queue for a change of size.
func (l *link) congested() bool { return len(l.out) >= cap(l.out)/2 }

// offer drops a frame rather than wait behind input that the program is not taking.
func (l *link) offer(f wire.Frame) {
	if len(l.out) < cap(l.out)-1 {
		l.out <- f
	}
}

func (l *link) receive(d *display) ending {
	for {
		f, err := l.conn.Frames.Next()
		if err != nil {
			return ending{how: lost}
		}
		l.showedScreen = l.showedScreen || f.Type == wire.Screen
		asked, err := d.take(f, f.Type == wire.Exit || f.Type == wire.Ping || !l.conn.Frames.Buffered())
		if err != nil {
			return ending{how: failed, err: fmt.Errorf("cannot pass on the output: %w", err)}
		}
		if f.Type == wire.Ping && !asked && len(l.pinged) == 0 {
			l.pinged <- struct{}{}
		}
		if f.Type == wire.Exit {
			code, err := f.ExitCode()
			return ending{how: exited, code: code, err: err}
		}
	}
}

func (l *link) close(detach bool) {
	close(l.out)
	if detach {
		_ = l.conn.SetWriteDeadline(time.Now().Add(detachPatience))
		<-l.sent
		_ = wire.Write(l.conn, wire.Frame{Type: wire.Detach}) // Closing says the same.
	}
	_ = l.conn.Close()
	<-l.over
}
