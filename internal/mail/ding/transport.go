package ding

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

// holdUnsure is the hold for a terminal that may have a draft.
const holdUnsure messages.HoldReason = "the terminal may hold a draft"

// transport types notices through the holder's draft guard, and through the pty
// command where the holder cannot be reached directly.
type transport struct {
	holder  client.Client
	session store.ID
	native  bool
	command command
	courier *delivery.Courier
	// replaced reports that the session is no longer the one that the courier began with.
	replaced func() bool
	waiting  atomic.Bool
	waiters  sync.WaitGroup
}

func (t *transport) Name() string { return "ding" }

// Find has nothing to look up: the guard answers a repeat without typing.
func (t *transport) Find(context.Context, delivery.Notice) (string, error) { return "", nil }

func (t *transport) Send(ctx context.Context, n delivery.Notice) (string, error) {
	line := wire.Guarded{ID: string(n.Name), Text: inert(n).Text(), Paste: true}
	if t.replaced() { // The next courier's backlog notice stands for this one.
		return "", delivery.Held(messages.HoldNoSession)
	}
	if !t.native {
		return t.command.send(ctx, line)
	}
	verdict, err := t.holder.SendGuarded(ctx, t.session, line)
	switch {
	case errors.Is(err, store.ErrUnsupported):
		return t.command.send(ctx, line)
	case errors.Is(err, store.ErrNotRunning), errors.Is(err, store.ErrNotFound):
		return "", delivery.Held(messages.HoldNoSession)
	case err != nil:
		return "", err
	case verdict.Outcome == wire.Held, verdict.Outcome == wire.Unread:
		t.liftWhenClean(ctx)
	}
	return proofOf(verdict)
}

// shellSyntax is every character with which text can start a command, or hide
// the rest of its line from a shell.
const shellSyntax = ";&|#$`'\"\\<>(){}!"

// inert keeps a shell that reads the notice from running any of the message's
// text. An unmatched bracket is a syntax error to a shell, which then drops
// the line, so the subject itself can stay as it was written.
func inert(n delivery.Notice) delivery.Notice {
	if strings.ContainsAny(n.Message.Subject+n.Message.From, shellSyntax) {
		n.Message.Subject = ") " + n.Message.Subject
	}
	return n
}

func proofOf(v wire.Verdict) (string, error) {
	switch {
	case v.Outcome == wire.Sent, v.Outcome == wire.Repeat:
		return "typed by the holder", nil
	case v.Draft == wire.DraftPresent:
		return "", delivery.Held(messages.HoldDraft)
	}
	return "", delivery.Held(cmp.Or(messages.HoldReason(v.Reason), holdUnsure))
}

// liftWhenClean releases mail the moment that a draft is submitted or erased.
func (t *transport) liftWhenClean(ctx context.Context) {
	if t.waiting.Swap(true) {
		return
	}
	t.waiters.Go(func() {
		err := t.holder.WaitClean(ctx, t.session)
		t.waiting.Store(false)
		if err == nil {
			t.courier.Lift(messages.HoldDraft)
		}
	})
}
