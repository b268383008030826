package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/ptyd/attach"
	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/store"
)

// shownLastLines is how much of a dead session goes before the question.
const shownLastLines = 20

type attachCmd struct {
	AutoRestart bool `short:"r" xor:"restart,stream" help:"Restart a dead session without asking."`
	NoRestart   bool `xor:"restart" help:"Fail if the session is dead."`
	Force       bool `help:"Attach even from inside another session."`
	StreamFD    *int `name:"attach-stream-fd-v1" xor:"stream" placeholder:"FD" help:"Write frames to this descriptor, and nothing to standard output."`
	remoteFlag
	refArg
}

func (*attachCmd) Help() string {
	return "Press Ctrl+\\ to detach, or twice to send it. PTY_DETACH_KEY=ctrl+] chooses another key.\n\nExample: pty attach --no-restart web"
}

func (c *attachCmd) Run(g *globals) error {
	if id := g.client().Enclosing(); id != "" && !c.Force {
		return fmt.Errorf("cannot attach: already inside pty session %q; detach with Ctrl+\\ first, or use --force", id)
	}
	stream, err := c.stream()
	if err != nil {
		return err
	}
	if c.Remote != "" {
		return join(c.attachOptions(g, c.Ref, attach.Options{Stream: stream}))
	}
	s, err := g.client().Resolve(c.Ref)
	switch {
	case err != nil:
		return err
	case s.Status == store.Running:
		return attachLocally(g, s.ID, attach.Options{Stream: stream})
	case c.NoRestart || stream != nil || !s.Status.Dead():
		return client.NotRunning(s)
	}
	describeDeath(s)
	if !c.AutoRestart && ask("Restart?") == "n" {
		return nil
	}
	if err := restart(g, s); err != nil {
		return err
	}
	return attachLocally(g, s.ID, attach.Options{})
}

func (c *attachCmd) stream() (*os.File, error) {
	if c.StreamFD == nil {
		return nil, nil
	}
	fd := *c.StreamFD
	mode, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	// What is close-on-exec was opened by this process, not inherited.
	own, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	if fd < 3 || err != nil || mode&unix.O_ACCMODE == unix.O_RDONLY || own&unix.FD_CLOEXEC != 0 {
		return nil, fmt.Errorf("cannot stream to descriptor %d: --attach-stream-fd-v1 needs one that is inherited, writable and at least 3", fd)
	}
	unix.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "the stream"), nil
}

func describeDeath(s store.Session) {
	for _, line := range s.LastLines[max(len(s.LastLines)-shownLastLines, 0):] {
		fmt.Println("  " + printable(line))
	}
	if s.ExitCode != nil {
		fmt.Printf("Session %q exited with code %d.\n", s.ID, *s.ExitCode)
	} else {
		fmt.Printf("Session %q vanished without an exit code.\n", s.ID)
	}
	fmt.Println("Command was:", printable(s.DisplayCommand))
}

// attachOptions completes o with the way to a session.
func (f remoteFlag) attachOptions(g *globals, ref string, o attach.Options) attach.Options {
	o.Dial = func(ctx context.Context) (*client.Conn, error) { return f.dial(ctx, g, ref) }
	o.Redial = f.Remote != ""
	o.MaxAttempts, _ = strconv.Atoi(os.Getenv("PTY_RECONNECT_MAX_ATTEMPTS"))
	return o
}

func attachLocally(g *globals, id store.ID, o attach.Options) error {
	if err := g.client().RefuseOwn(id); err != nil {
		return err
	}
	if s, err := g.client().Get(id); err == nil && client.IsTask(s) {
		environ.ShareSSHAgent(string(g.client().Root))
	}
	err := join(remoteFlag{}.attachOptions(g, id, o))
	if errors.Is(err, store.ErrNotRunning) {
		if s, missing := g.client().Get(id); missing == nil && s.Status.Dead() {
			return client.NotRunning(s)
		}
	}
	return err
}

func join(o attach.Options) error {
	code, err := attach.Run(o)
	if err != nil {
		return err
	}
	return exitCode(code)
}
