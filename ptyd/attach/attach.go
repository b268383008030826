// Package attach joins this process's terminal, or a machine stream, to a session.
package attach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

// Options say what to join, and how.
type Options struct {
	Dial func(context.Context) (*client.Conn, error)
	// Redial makes a lost link worth dialling again, at most MaxAttempts times
	// in a row if that is not 0.
	Redial      bool
	MaxAttempts int
	// Stream, if set, gets the frames, and standard output gets nothing.
	Stream *os.File
	// Follow, if set, only watches: no input, and no say in the size.
	Follow *client.PeekOptions
	// Terminal is set if it has been asked for its traits already.
	Terminal *Terminal
}

// ending is why a link, or the wait for one, is over.
type ending struct {
	how  how
	code int
	err  error
}

type how int

const (
	lost how = iota
	exited
	detached
	signalled
	failed
)

type attachment struct {
	Options
	display *display
	inputs  <-chan input
	detach  detachKey
	signals chan os.Signal
	// failures counts the dials since a link last showed a screen.
	failures int
}

// Run relays until the program exits or the user detaches, and returns the
// status to exit with. If the first dial fails, it has touched nothing.
func Run(o Options) (int, error) {
	key, err := chosenDetachKey()
	if err != nil {
		return 0, err
	}
	conn, err := o.Dial(context.Background())
	if err != nil {
		return 0, err
	}
	o.Terminal = cmp.Or(o.Terminal, &Terminal{})
	a := &attachment{Options: o, display: newDisplay(o), detach: detachKey{key: key}, signals: make(chan os.Signal, 8)}
	signal.Notify(a.signals, syscall.SIGWINCH, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
	defer signal.Stop(a.signals)
	if restore, raw := makeRaw(); raw {
		defer restore()
		a.display.raw = true
		if o.Follow == nil && o.Stream == nil {
			o.Terminal.probe()
		}
	}
	if o.Follow == nil || a.display.raw {
		a.inputs = o.Terminal.read()
	}
	id := conn.ID
	end := a.relay(conn)
	for end.how == lost && o.Redial {
		if conn, end = a.redial(); conn != nil {
			end = a.relay(conn)
		}
	}
	if end.how == lost {
		end = ending{how: failed, err: fmt.Errorf("cannot go on: session %q closed the connection without an exit code", id)}
	}
	if o.Follow != nil && errors.Is(end.err, syscall.EPIPE) {
		end = ending{how: signalled, code: 128 + int(syscall.SIGPIPE)} // As any filter ends before `| head`.
	}
	o.Terminal.awaitReplies()
	a.display.finish(id, end, o.Terminal.traits)
	return end.code, end.err
}

// TerminalSize is that of standard output, or 24 by 80 if it is no terminal.
func TerminalSize() wire.Size {
	cols, rows, err := term.GetSize(syscall.Stdout)
	if err != nil {
		return wire.DefaultSize
	}
	return wire.Size{Rows: uint16(rows), Cols: uint16(cols)}
}

func (a *attachment) opening() wire.Frame {
	if a.Follow != nil {
		f := a.Follow.Frame()
		if !a.Follow.Plain {
			f.Payload[0] |= wire.PeekLive
		}
		return f
	}
	f := TerminalSize().Frame(wire.Attach)
	f.Payload = append(f.Payload, wire.AttachPings)
	if a.Stream != nil {
		f.Payload[4] |= wire.AttachMachine
	}
	return f
}

// relay serves one link, and closes it.
func (a *attachment) relay(conn *client.Conn) ending {
	l := openLink(conn, a.display)
	l.out <- a.opening()
	a.detach = detachKey{key: a.detach.key}
	a.pass(l, input{pieces: a.Terminal.ahead, traits: a.Terminal.traits})
	a.Terminal.ahead = nil
	end := a.steer(l)
	l.close(end.how == detached)
	if l.showedScreen {
		a.failures = 0
	}
	if l.end.how == exited {
		return l.end // The exit has been shown, and nothing may follow it.
	}
	return end
}

func (a *attachment) steer(l *link) ending {
	for {
		inputs, retry := a.inputs, (<-chan time.Time)(nil)
		if l.congested() {
			inputs, retry = nil, time.After(congestionRetry)
		}
		select {
		case <-l.over:
			return l.end
		case <-retry:
		case <-a.detach.expired:
			return ending{how: detached}
		case <-l.pinged:
			l.offer(wire.Frame{Type: wire.Ping})
		case in := <-inputs:
			if a.Follow == nil {
				a.pass(l, in)
			} else if a.detach.asksToStop(in.pieces) {
				return ending{how: detached}
			}
		case s := <-a.signals:
			if s != syscall.SIGWINCH {
				if end, ends := bySignal(s); ends {
					return end
				}
			} else {
				l.offer(TerminalSize().Frame(wire.Resize))
			}
		}
	}
}

// pass gives the holder what the terminal has sent.
func (a *attachment) pass(l *link, in input) {
	if in.traits != "" {
		a.Terminal.traits = a.Terminal.traits.With(in.traits)
		l.offer(wire.Frame{Type: wire.Traits, Payload: []byte(a.Terminal.traits)})
	}
	if in.answered {
		l.offer(wire.Frame{Type: wire.Ping})
	}
	if in.themeChanged {
		go a.display.askColors() // Output may be stuck, and the detach key must still work.
	}
	if typed := a.detach.filter(in.pieces); len(typed) > 0 {
		l.out <- wire.Frame{Type: wire.Data, Payload: typed}
	}
}

// bySignal lets SIGPIPE pass: the write that caused it tells what it means.
func bySignal(s os.Signal) (ending, bool) {
	return ending{how: signalled, code: 128 + int(s.(syscall.Signal))}, s != syscall.SIGPIPE && s != syscall.SIGWINCH
}

func redialPause(failures int) time.Duration {
	millis := [...]time.Duration{100, 250, 500, 1000, 2000, 5000, 10000, 15000}
	return millis[min(failures, len(millis)-1)] * time.Millisecond
}

// redial makes one attempt. Keys typed meanwhile are dropped, since nobody can
// see what they would land in.
func (a *attachment) redial() (*client.Conn, ending) {
	if a.failures == 0 {
		a.display.reconnecting()
	}
	if a.MaxAttempts > 0 && a.failures >= a.MaxAttempts {
		return nil, ending{how: failed, err: fmt.Errorf("cannot reconnect: gave up after %d attempts", a.failures)}
	}
	type dialled struct {
		conn *client.Conn
		err  error
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	result := make(chan dialled, 1)
	defer time.AfterFunc(redialPause(a.failures), func() {
		conn, err := a.Dial(ctx)
		result <- dialled{conn, err}
	}).Stop()
	a.failures++
	for {
		select {
		case d := <-result:
			if errors.Is(d.err, store.ErrNotRunning) {
				return nil, ending{how: failed, err: d.err}
			}
			return d.conn, ending{how: lost}
		case in := <-a.inputs:
			if a.Terminal.traits = a.Terminal.traits.With(in.traits); a.detach.asksToStop(in.pieces) {
				return nil, ending{how: detached}
			}
		case s := <-a.signals:
			if end, ends := bySignal(s); ends {
				return nil, end
			}
		}
	}
}
