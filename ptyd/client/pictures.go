package client

import (
	"context"
	"strings"
	"time"

	"github.com/st2/st2/internal/sys/sleep"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

// Picture is a session's screen at one moment.
type Picture struct {
	Size wire.Size
	// Rows hold text and SGR codes only, and each starts and ends with the
	// default pen. Empty ones at the bottom are left out.
	Rows []string
}

// Pictures shows the screen now and after each change, at least pause apart,
// and does not wake while nothing changes. It has no say in the size, and is no
// attach. It returns nil after the last picture of a program that has exited.
func (c Client) Pictures(ctx context.Context, id store.ID, pause time.Duration, show func(Picture)) error {
	for {
		// A connection for each picture spares the holder from sending output that nobody reads.
		next, err := with(ctx, c, id, func(conn *Conn) (wire.Frame, error) { return conn.picture(ctx, show) })
		if err != nil || next.Type == wire.Exit {
			return err
		}
		if !sleep.For(ctx, pause) {
			return ctx.Err()
		}
	}
}

// picture shows one, and waits for the frame that outdates it.
func (c *Conn) picture(ctx context.Context, show func(Picture)) (wire.Frame, error) {
	f, err := c.ask(ctx, wire.Geometry, PeekOptions{}.Frame())
	if err != nil {
		return f, err
	}
	defer interruptOn(ctx, c.File)()
	size := f.Size()
	if f, err = c.Frames.Next(); err == nil {
		show(Picture{Size: size, Rows: strings.Split(string(f.Payload), "\n")})
		f, err = c.Frames.Next()
	}
	if err != nil {
		return f, c.explain(ctx, err)
	}
	return f, nil
}
