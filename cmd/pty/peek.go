package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/internal/sys/sleep"
	"github.com/st2/st2/ptyd/attach"
	"github.com/st2/st2/ptyd/client"
)

const (
	peekEvery = 200 * time.Millisecond
	peekLimit = 15 * time.Second
)

type peekCmd struct {
	Plain   bool     `help:"Print text without colours."`
	Full    bool     `help:"Include the scrollback."`
	Follow  bool     `short:"f" xor:"mode" help:"Keep showing the output. Ctrl+C stops."`
	Wait    []string `sep:"none" xor:"mode" placeholder:"TEXT" help:"Wait until this text, or any of several, is on the screen."`
	Timeout seconds  `short:"t" placeholder:"SECONDS" help:"Give up waiting after this long."`
	remoteFlag
	refArg
}

func (*peekCmd) Help() string { return "Example: pty peek --plain --wait Listening -t 10 web" }

func (c *peekCmd) Run(g *globals) error {
	o := client.PeekOptions{Plain: c.Plain, Scrollback: c.Full}
	if c.Remote == "" {
		s, err := g.client().Resolve(c.Ref)
		if err != nil {
			return err
		}
		c.Ref, c.Follow = s.ID, c.Follow && !s.Status.Dead()
		if err := g.client().RefuseOwn(s.ID); err != nil && c.Follow {
			return err
		}
	}
	if c.Follow {
		return join(c.attachOptions(g, c.Ref, attach.Options{Follow: &o}))
	}
	var text string
	var err error
	if len(c.Wait) > 0 {
		text, err = c.wait(g)
	}
	if err == nil && (len(c.Wait) == 0 || !c.Plain) {
		text, err = c.look(g, o)
	}
	if err == nil {
		_, err = fmt.Println(text)
	}
	return err
}

func (c *peekCmd) look(g *globals, o client.PeekOptions) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), peekLimit)
	defer cancel()
	if c.Remote == "" {
		return g.client().Peek(ctx, c.Ref, o)
	}
	conn, err := c.Remote.Route(ctx, c.Ref)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	return conn.Peek(ctx, o)
}

// wait returns the plain screen that matched.
func (c *peekCmd) wait(g *globals) (string, error) {
	ctx, cancel := c.Timeout.limit()
	defer cancel()
	for {
		// The status is taken first, so that a dead session's screen is its last.
		s, _ := g.client().Get(c.Ref)
		text, err := c.look(g, client.PeekOptions{Plain: true, Scrollback: c.Full})
		switch {
		case err != nil:
			return "", err
		case slices.ContainsFunc(c.Wait, func(want string) bool { return strings.Contains(text, want) }):
			return text, nil
		case c.Remote == "" && s.Status.Dead():
			return "", fmt.Errorf("cannot find %q: session %q exited without showing it", c.Wait, c.Ref)
		case ctx.Err() != nil:
			return "", fmt.Errorf("cannot find %q: timed out after %v", c.Wait, c.Timeout.duration())
		}
		sleep.For(ctx, peekEvery)
	}
}
