package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/st2/st2/ptyd/attach"
	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/store"
)

const (
	// stopLimit follows the grace. Only a holder that does not respond uses it up.
	stopLimit = 5 * time.Second
	// departureLimit bounds the wait for a holder's parent to reap it.
	departureLimit = 3 * time.Second
)

type killCmd struct{ refArg }

func (*killCmd) Help() string {
	return "The program's process group gets SIGHUP, and SIGKILL 2 s later.\n\nExample: pty kill web"
}

func (c *killCmd) Run(g *globals) error {
	s, err := g.client().Resolve(c.Ref)
	if err == nil {
		err = stop(g, s)
	}
	if err != nil {
		return err
	}
	awaitDeparture(s.PID)
	fmt.Printf("Session %q killed.\n", s.ID)
	return nil
}

func stop(g *globals, s store.Session) error {
	limit := stopLimit + s.Grace()
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	if err := g.client().Stop(ctx, s.ID, s.Generation); err != nil {
		return err
	}
	if _, err := g.client().Watch(ctx, s.ID, s.Generation); err != nil {
		return fmt.Errorf("cannot confirm that session %q has stopped: its holder, PID %d, has reported no exit in %v", s.ID, s.PID, limit)
	}
	return nil
}

// awaitDeparture waits out a holder's time as a zombie too, because scripts
// check with kill -0.
func awaitDeparture(pid int) {
	began := time.Now()
	for pause := 100 * time.Microsecond; pid > 0 && syscall.Kill(pid, 0) == nil && time.Since(began) < departureLimit; {
		time.Sleep(pause)
		pause = min(2*pause, 10*time.Millisecond)
	}
}

type rmCmd struct{ refArg }

func (*rmCmd) Help() string { return "Example: pty kill web && pty rm web" }

func (c *rmCmd) Run(g *globals) error {
	s, err := g.client().Resolve(c.Ref)
	if err == nil {
		err = g.client().Remove(context.Background(), s.ID, s.Generation)
	}
	if err != nil {
		return err
	}
	awaitDeparture(s.PID)
	fmt.Printf("Session %q removed.\n", s.ID)
	return nil
}

type restartCmd struct {
	Yes   bool `short:"y" help:"Stop a running session without asking."`
	Force bool `help:"Restart an agent's session, and attach even from inside another."`
	refArg
}

func (*restartCmd) Help() string { return "Example: pty restart -y web" }

func (c *restartCmd) Run(g *globals) error {
	s, err := g.client().Resolve(c.Ref)
	if err != nil {
		return err
	}
	if s.Tags["role"] == "agent" && !c.Force {
		return fmt.Errorf("cannot restart session %q without --force: it is a stateful agent (role=agent), and would lose its work in progress", s.ID)
	}
	// The session may be the one in which this command was typed.
	hangups := make(chan os.Signal, 1)
	if s.Status == store.Running {
		if _, _, err := client.Prepare(s.Definition, os.Environ()); err != nil {
			return fmt.Errorf("cannot restart session %q, so it is left running: %w", s.ID, err)
		}
		if !c.Yes && !agreesToKill(s.ID) {
			return nil
		}
		signal.Notify(hangups, syscall.SIGHUP)
		if err := stop(g, s); err != nil && !errors.Is(err, store.ErrNotRunning) {
			return err
		}
	}
	if err := restart(g, s); err != nil {
		return err
	}
	signal.Stop(hangups)
	if enclosingSession() != "" && !c.Force || len(hangups) > 0 {
		return nil
	}
	return attachLocally(g, s.ID, attach.Options{})
}

func agreesToKill(id store.ID) bool {
	answer := ask(fmt.Sprintf("Session %q is running. Kill and restart?", id))
	return answer == "" || answer == "y" || answer == "yes"
}

func restart(g *globals, s store.Session) error {
	if _, err := g.client().Restart(context.Background(), s); err != nil {
		return err
	}
	fmt.Printf("Session %q restarted.\n", s.ID)
	return nil
}
