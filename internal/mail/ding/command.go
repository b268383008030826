package ding

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/clipperhouse/displaywidth"

	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/ptyd/draft"
	"github.com/st2/st2/ptyd/wire"
)

// command types through a pty command that is not st2's own, or to a holder
// that has no draft guard. Without the guard, a notice may arrive twice.
type command struct {
	path, session string
	stderr        io.Writer
}

const (
	commandLimit = 4 * time.Second
	// heldStatus is the exit status of a guarded send that the program has not read.
	heldStatus                     = 75
	holdUnread messages.HoldReason = "the program has not read the notice"
	// holdAttached is the hold for an unguarded terminal that a person could type in.
	holdAttached messages.HoldReason = "a client is attached, and this pty has no draft guard"
)

// errHeld is the exit with heldStatus.
var errHeld = errors.New("the draft guard held it")

func (c command) run(ctx context.Context, args ...string) ([]byte, error) {
	result, err := proc.Helper{Argv: append([]string{c.path}, args...), Limit: commandLimit}.Run(ctx)
	fmt.Fprint(c.stderr, result.Stderr)
	if result.Exit.Code == heldStatus {
		err = errHeld
	}
	if err != nil {
		return nil, fmt.Errorf("cannot run pty %s: %w", args[0], err)
	}
	return result.Stdout.Bytes, nil
}

func (c command) send(ctx context.Context, line wire.Guarded) (string, error) {
	out, err := c.run(ctx, "stats", "--json", c.session)
	if err != nil {
		return "", err
	}
	var stats wire.Stats
	if json.Unmarshal(out, &stats) != nil || stats.Terminal.Rows == 0 {
		return "", delivery.Held(holdUnsure)
	}
	// Stopping between the paste and the Return would leave a draft behind.
	ctx = context.WithoutCancel(ctx)
	args := []string{"send", c.session, "--with-delay", "0.5", "--seq", "\x1b[200~" + line.Text + "\x1b[201~", "--seq", "key:return"}
	switch stats.Draft {
	case "":
		return c.sendUnguarded(ctx, line.Text, stats, args)
	case wire.DraftClean:
		_, err = c.run(ctx, append(args, "--guard", line.ID)...)
		if errors.Is(err, errHeld) {
			return "", delivery.Held(holdUnread)
		}
		return accepted(err)
	}
	return proofOf(wire.Verdict{Outcome: wire.Held, Draft: stats.Draft, Reason: stats.DraftReason})
}

func accepted(err error) (string, error) {
	if err != nil {
		return "", err
	}
	return "pty send succeeded", nil
}

func (c command) sendUnguarded(ctx context.Context, text string, stats wire.Stats, args []string) (string, error) {
	if stats.Clients.Attached > 0 {
		return "", delivery.Held(holdAttached)
	}
	screen, err := c.run(ctx, "peek", "--plain", c.session)
	if err != nil {
		return "", err
	}
	switch readComposer(string(screen), stats.Terminal.CursorY, stats.Terminal.CursorX, text) {
	case empty:
		_, err = c.run(ctx, args...)
	case holdsNotice:
		_, err = c.run(ctx, "send", c.session, "--seq", "key:return")
	default:
		return "", delivery.Held(holdUnsure)
	}
	return accepted(err)
}

// composer is what the cursor's row shows.
type composer int

const (
	occupied composer = iota
	empty
	// holdsNotice is a send that was cut off before its Return.
	holdsNotice
)

// readComposer judges a screen by its text alone, so it admits little: a bare
// prompt is one word that ends in a prompt's mark. Spaces that someone has typed
// show only in the cursor's column.
func readComposer(screen string, cursorRow, cursorColumn int, notice string) composer {
	rows := strings.Split(screen, "\n")
	if cursorRow < 0 || cursorRow >= len(rows) { // Blank rows at the end are not printed.
		rows, cursorRow = []string{""}, 0
	}
	unwrapped := func(text string) string { return strings.Join(strings.Fields(text), "") }
	switch words := strings.Fields(rows[cursorRow]); {
	case len(words) == 0 && cursorColumn == 0,
		len(words) == 1 && draft.BareRow(rows[cursorRow]) && cursorColumn <= displaywidth.String(rows[cursorRow])+1:
		return empty
	case strings.HasSuffix(strings.TrimSuffix(unwrapped(strings.Join(rows[:cursorRow+1], "")), "^[[201~"), unwrapped(notice)):
		return holdsNotice
	}
	return occupied
}
