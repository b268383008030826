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
	"syscall"
	"time"

	"github.com/st2/st2/actors/courier"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/delivery"
	"github.com/st2/st2/internal/place"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/store"
)

// Config describes one companion.
type Config struct {
	Scope   place.Scope
	Agent   spec.AgentID
	Locate  func() (bus.Box, error)
	Root    store.Root
	Session store.ID
	// PTY is the pty command. Native says that it is st2's own, so that the
	// session's holder can be spoken to directly.
	PTY      string
	Native   bool
	Interval time.Duration
	Stderr   io.Writer
}

// missesBeforeExit is how many looks in a row must find the session gone.
const missesBeforeExit = 3

// Run delivers until ctx ends, or the session does.
func Run(ctx context.Context, config Config) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	t := &transport{
		holder: client.Client{Root: config.Root}, session: config.Session, native: config.Native,
		command: command{path: config.PTY, session: config.Session, stderr: config.Stderr},
	}
	if !config.Native {
		if _, err := t.command.run(ctx, "--help"); err != nil && ctx.Err() == nil {
			return err
		}
	}
	say := func(line string) { fmt.Fprintln(config.Stderr, "st2 ding:", line) }
	watch := sessionWatch{pidFile: filepath.Join(string(config.Root), config.Session+".pid")}
	look := func() {
		switch wasAlive := watch.alive; {
		case watch.look() && !wasAlive:
			t.courier.Lift(messages.HoldNoSession)
		case watch.misses == 1:
			t.courier.Hold(messages.HoldNoSession)
		case watch.misses == missesBeforeExit:
			say(fmt.Sprintf("session %s has ended", config.Session))
			stop()
		}
	}
	t.courier = delivery.New(delivery.Config{
		Scope: config.Scope, Agent: config.Agent, Transport: t,
		Locate: config.Locate,
		Policy: courier.Policy{Recheck: config.Interval, SumUpBacklog: true},
		Log:    say, Tick: look, Ready: func(unread int) { say(readyLine(unread)) },
	})
	t.courier.Hold(messages.HoldNoSession)
	look()
	err := t.courier.Run(ctx)
	stop()
	t.waiters.Wait()
	return err
}

func readyLine(unread int) string {
	recovery := ""
	if unread > 0 {
		recovery = " and queued one recovery notice"
	}
	return fmt.Sprintf("ready — found %d existing unread message(s)%s; watching for new arrivals.", unread, recovery)
}

// sessionWatch follows the PID file that every pty implementation keeps.
type sessionWatch struct {
	pidFile     string
	pid         int
	alive, seen bool
	// misses counts only after the first sighting, which may take any time.
	misses int
}

// look costs one system call while the session lives.
func (w *sessionWatch) look() bool {
	running := func() bool { return w.pid > 0 && syscall.Kill(w.pid, 0) == nil }
	if w.alive = w.alive && running(); !w.alive {
		text, _ := os.ReadFile(w.pidFile)
		w.pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		w.alive = running()
	}
	switch {
	case w.alive:
		w.seen, w.misses = true, 0
	case w.seen:
		w.misses++
	}
	return w.alive
}
