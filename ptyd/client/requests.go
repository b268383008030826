package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/internal/sys/sleep"
	"github.com/st2/st2/ptyd/draft"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

func askJSON[T any](ctx context.Context, c *Conn, request wire.Frame) (reply T, err error) {
	f, err := c.ask(ctx, request.Type, request)
	if err != nil {
		return reply, err
	}
	if err := json.Unmarshal(f.Payload, &reply); err != nil {
		return reply, fmt.Errorf("cannot read the answer of session %q: %w", c.ID, err)
	}
	return reply, nil
}

// Stats asks the live holder, for at most RequestLimit.
func (c Client) Stats(ctx context.Context, id store.ID) (wire.Stats, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestLimit)
	defer cancel()
	return with(ctx, c, id, func(conn *Conn) (wire.Stats, error) {
		return askJSON[wire.Stats](ctx, conn, wire.Frame{Type: wire.Status})
	})
}

// PeekOptions choose the form of a screen.
type PeekOptions struct {
	// Plain gives text rows, where the default is escape sequences.
	Plain bool
	// Scrollback includes the lines that have scrolled off.
	Scrollback bool
}

// Frame is the request for such a screen.
func (o PeekOptions) Frame() wire.Frame {
	var bits byte
	if o.Plain {
		bits |= wire.PeekPlain
	}
	if o.Scrollback {
		bits |= wire.PeekScrollback
	}
	return wire.Frame{Type: wire.Peek, Payload: []byte{bits}}
}

// Peek returns the screen, with no final newline. For a dead session it
// returns the saved last lines.
func (c Client) Peek(ctx context.Context, id store.ID, o PeekOptions) (string, error) {
	text, err := with(ctx, c, id, func(conn *Conn) (string, error) { return conn.Peek(ctx, o) })
	if !errors.Is(err, store.ErrNotRunning) {
		return text, err
	}
	s, getErr := c.Get(id)
	if getErr != nil || s.Status.Dead() {
		err = getErr
	}
	return strings.Join(s.LastLines, "\n"), err
}

// Peek returns the screen. Output follows on the connection.
func (c *Conn) Peek(ctx context.Context, o PeekOptions) (string, error) {
	f, err := c.ask(ctx, wire.Screen, o.Frame())
	return string(f.Payload), err
}

// Send types each item as a person would, pause apart, whatever the draft state.
func (c Client) Send(ctx context.Context, id store.ID, pause time.Duration, items ...[]byte) error {
	_, err := with(ctx, c, id, func(conn *Conn) (struct{}, error) { return struct{}{}, conn.Send(ctx, pause, items...) })
	return err
}

const inputChunk = 32 << 10

// Send returns once the holder has taken the last item. It stops before an item
// of which the kernel would drop a part.
func (c *Conn) Send(ctx context.Context, pause time.Duration, items ...[]byte) error {
	for i, item := range items {
		if i > 0 && !sleep.For(ctx, pause) {
			return ctx.Err()
		}
		stats, err := askJSON[wire.Stats](ctx, c, wire.Frame{Type: wire.Status})
		if err != nil {
			return err
		}
		if line := stats.Line; line != nil && draft.Overflows(line.Used, line.Limit, item) {
			return store.Fail(store.ErrInvalid, "cannot send to session %q: its program reads whole lines, which the terminal cuts at %d bytes; "+
				"send shorter lines, or key:ctrl+d between the parts of a long one", c.ID, line.Limit)
		}
		var frames []wire.Frame
		for chunk := range slices.Chunk(item, inputChunk) {
			frames = append(frames, wire.Frame{Type: wire.Data, Payload: chunk})
		}
		// Frames are handled in order, so the reply to this one is the receipt.
		if _, err := c.ask(ctx, wire.Status, append(frames, wire.Frame{Type: wire.Status})...); err != nil {
			return err
		}
	}
	return nil
}

// SendGuarded types and submits one line if the terminal is clean and this ID
// has not been read before. Control characters in the text become spaces.
// After an error, sending the same ID again is safe.
func (c Client) SendGuarded(ctx context.Context, id store.ID, line wire.Guarded) (wire.Verdict, error) {
	verdict, err := c.askGuard(ctx, id, wire.JSON(wire.GuardedSend, line))
	if err == nil && verdict.Outcome == wire.Refused {
		err = store.Fail(store.ErrInvalid, "cannot send to session %q: %s", id, verdict.Reason)
	}
	return verdict, err
}

// WaitClean returns the moment the terminal is clean, without polling. It
// fails with store.ErrNotRunning when the session ends first.
func (c Client) WaitClean(ctx context.Context, id store.ID) error {
	_, err := c.askGuard(ctx, id, wire.Frame{Type: wire.AwaitClean})
	return err
}

// ClearDraft declares that nothing is half-typed, and returns the state then.
func (c Client) ClearDraft(ctx context.Context, id store.ID) (wire.Verdict, error) {
	return c.askGuard(ctx, id, wire.Frame{Type: wire.ClearDraft})
}

// askGuard fails with store.ErrUnsupported where the holder would stay silent.
func (c Client) askGuard(ctx context.Context, id store.ID, request wire.Frame) (wire.Verdict, error) {
	return with(ctx, c, id, func(conn *Conn) (wire.Verdict, error) {
		if rec, err := c.Root.Read(id); err == nil && rec.Protocol == 0 {
			return wire.Verdict{}, store.Fail(store.ErrUnsupported, "cannot use the draft guard: the holder of session %q has none", id)
		}
		return askJSON[wire.Verdict](ctx, conn, request)
	})
}
