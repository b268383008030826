// Package ding tells a plain terminal program about its agent's mail, by typing
// one line for each message. The courier decides when; this is its transport.
package ding

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/st2/st2/actors/courier"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/store"
)

// Config describes one companion.
type Config struct {
	Scope   scope.Scope
	Agent   spec.AgentID
	Locate  func() (bus.Box, error)
	Root    store.Root
	Session store.ID
	// PTY is the pty command. Native says that it is st2's own, so that the
	// session's holder can be spoken to directly.
	PTY    string
	Native bool
	// Interval, unless zero, is the pause between looks at the inbox and the session, which are then not watched.
	Interval time.Duration
	Stderr   io.Writer
}

// missesBeforeExit is how many looks in a row must find the session gone.
const missesBeforeExit = 3

// Run delivers until ctx ends, or the session does.
func Run(ctx context.Context, config Config) error {
	if !config.Native {
		if _, err := config.command().run(ctx, "--help"); err != nil && ctx.Err() == nil {
			return err
		}
	}
	// A program that is restarted knows nothing of earlier notices, so it gets a
	// new courier, which begins with the unread mail.
	for {
		if restarted, err := config.serve(ctx); !restarted || err != nil || ctx.Err() != nil {
			return err
		}
	}
}

func (c Config) command() command { return command{path: c.PTY, session: c.Session, stderr: c.Stderr} }

func (c Config) say(line string) { fmt.Fprintln(c.Stderr, "st2 ding:", line) }

// serve delivers to one generation of the session.
func (c Config) serve(ctx context.Context) (restarted bool, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	t := &transport{holder: client.Client{Root: c.Root}, session: c.Session, native: c.Native, command: c.command()}
	watch := sessionWatch{pidFile: filepath.Join(string(c.Root), c.Session+".pid")}
	var mu sync.Mutex
	look := func() bool {
		mu.Lock()
		defer mu.Unlock()
		before := watch
		switch alive := watch.look(); {
		case alive && before.pid != 0 && before.pid != watch.pid:
			restarted = true
			stop()
		case alive && !before.alive:
			t.courier.Lift(messages.HoldNoSession)
		case watch.misses == 1:
			t.courier.Hold(messages.HoldNoSession)
		case watch.misses == missesBeforeExit:
			c.say(fmt.Sprintf("session %s has ended", c.Session))
			stop()
		}
		return restarted
	}
	t.replaced = func() bool {
		mu.Lock()
		peek := watch
		mu.Unlock()
		served := peek.pid
		return ctx.Err() != nil || peek.look() && peek.pid != served && look()
	}
	var exit exitWatch
	tick := func() (again bool) {
		look()
		mu.Lock()
		defer mu.Unlock()
		return !watch.alive || !exit.covers(watch.pid, t.courier.Stir)
	}
	t.courier = delivery.New(delivery.Config{
		Scope: c.Scope, Agent: c.Agent, Transport: t, Locate: c.Locate,
		Policy: courier.Policy{Recheck: c.Interval, SumUpBacklog: true}, Poll: c.Interval != 0,
		Log: c.say, Tick: tick, Ready: func(unread int) { c.say(readyLine(unread)) },
	})
	t.courier.Hold(messages.HoldNoSession)
	look()
	err = t.courier.Run(ctx)
	stop()
	t.waiters.Wait()
	return restarted, err
}

func readyLine(unread int) string {
	recovery := ""
	if unread > 0 {
		recovery = " and queued one recovery notice"
	}
	return fmt.Sprintf("ready — found %d existing unread message(s)%s; watching for new arrivals.", unread, recovery)
}

// exitWatch hears of the end of a session's holder.
type exitWatch struct {
	pid     int
	waiting atomic.Bool
}

// covers reports whether exited will be called when the session ends. Only
// st2's own holder is known to end with its session.
func (w *exitWatch) covers(pid int, exited func()) bool {
	if w.pid != pid {
		w.pid = pid
		w.waiting.Store(true)
		id, err := proc.Identify(pid)
		if err != nil || !id.IsHolder() || id.Watch(func() { w.waiting.Store(false); exited() }) != nil {
			w.waiting.Store(false)
		}
	}
	return w.waiting.Load()
}

// sessionWatch follows the PID file that every pty implementation keeps.
type sessionWatch struct {
	pidFile string
	// pid is the holder that was last seen alive, or zero.
	pid   int
	alive bool
	// misses counts only after the first sighting, which may take any time.
	misses int
}

// look reads the file each time: a holder that has left still answers signals
// until it is reaped, which in a container may be never.
func (w *sessionWatch) look() bool {
	text, _ := os.ReadFile(w.pidFile)
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if w.alive = pid > 0 && syscall.Kill(pid, 0) == nil; w.alive {
		w.pid = pid
	}
	switch {
	case w.alive:
		w.misses = 0
	case w.pid != 0:
		w.misses++
	}
	return w.alive
}
