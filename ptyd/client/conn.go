package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

// RequestLimit bounds a request that a healthy holder answers at once.
const RequestLimit = 2 * time.Second

// Conn is a connection to one holder, here or by way of a remote route.
type Conn struct {
	*os.File
	ID     store.ID
	Frames *wire.Reader
}

// NewConn wraps a socket that leads to a session.
func NewConn(socket *os.File, id store.ID) *Conn {
	return &Conn{File: socket, ID: id, Frames: wire.NewReader(socket)}
}

// Dial connects to a session, or fails with store.ErrNotRunning.
func (c Client) Dial(ctx context.Context, id store.ID) (*Conn, error) {
	if !store.ValidID(id) || len(c.Root.Socket(id)) > wire.MaxSocketPath {
		return nil, unreachable(id)
	}
	socket, err := wire.Dial(ctx, c.Root.Socket(id))
	if wire.NobodyListens(err) {
		return nil, unreachable(id)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach session %q: %w", id, err)
	}
	return NewConn(socket, id), nil
}

func unreachable(id store.ID) error {
	return store.Fail(store.ErrNotRunning, "Session %q not found or not running.", id)
}

// interruptOn ends reads and writes on f when ctx ends, until the result is called.
func interruptOn(ctx context.Context, f *os.File) func() bool {
	return context.AfterFunc(ctx, func() { _ = f.SetDeadline(time.Unix(1, 0)) })
}

// ask sends frames and returns the first one of the type want.
func (c *Conn) ask(ctx context.Context, want wire.Type, frames ...wire.Frame) (wire.Frame, error) {
	defer interruptOn(ctx, c.File)()
	err := wire.Write(c, frames...)
	for err == nil {
		var f wire.Frame
		if f, err = c.Frames.Next(); err == nil && f.Type == want {
			return f, nil
		}
	}
	return wire.Frame{}, c.explain(ctx, err)
}

func (c *Conn) explain(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("cannot get an answer from session %q: %w", c.ID, ctx.Err())
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return unreachable(c.ID)
	}
	return fmt.Errorf("cannot talk to session %q: %w", c.ID, err)
}

// with runs use on a connection of its own.
func with[T any](ctx context.Context, c Client, id store.ID, use func(*Conn) (T, error)) (T, error) {
	conn, err := c.Dial(ctx, id)
	if err != nil {
		var none T
		return none, err
	}
	defer conn.Close()
	return use(conn)
}

// DialRef is Dial for an ID or a display name.
func (c Client) DialRef(ctx context.Context, ref string) (*Conn, error) {
	s, err := c.Resolve(ref)
	if errors.Is(err, store.ErrNotFound) {
		return nil, unreachable(ref)
	}
	if err != nil {
		return nil, err
	}
	return c.Dial(ctx, s.ID)
}
