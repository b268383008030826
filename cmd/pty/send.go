package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/draft"
	"github.com/st2/st2/ptyd/wire"
)

// exitHeld, sysexits' "try again later", is the status of a guarded send that the program has not read.
const exitHeld exitCode = 75

type sendCmd struct {
	Seq       []string `sep:"none" placeholder:"ITEM" help:"Text, or key:NAME. Repeat it for a sequence."`
	WithDelay seconds  `default:"0.3" placeholder:"SECONDS" help:"The pause between items. Default: 0.3."`
	Paste     bool     `help:"Mark it all as one paste."`
	Guard     *string  `placeholder:"ID" help:"Type the text as one line and submit it, once for this ID. Exit 75 if that is not safe, or the program has not read it."`
	remoteFlag
	refArg
	Text *string `arg:"" optional:"" help:"The text. No newline is added."`
}

func (*sendCmd) Help() string {
	return "Keys: return, tab, escape, space, backspace, up, down, left, right, home, end, delete, pageup, pagedown " +
		"and a to z, each with any of ctrl+, alt+ and shift+.\n\nExample: pty send web --seq 'git status' --seq key:return"
}

func (c *sendCmd) Run(g *globals) error {
	items, err := c.items()
	if err != nil {
		return err
	}
	ctx := context.Background()
	if c.Guard != nil {
		return c.sendGuarded(ctx, g, items)
	}
	if c.Paste {
		items[0] = append([]byte(draft.PasteStart), items[0]...)
		items[len(items)-1] = append(items[len(items)-1], draft.PasteEnd...)
	}
	conn, err := c.dial(ctx, g, c.Ref)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Send(ctx, c.WithDelay.duration(), items...)
}

func (c *sendCmd) items() (items [][]byte, err error) {
	switch {
	case (c.Text == nil) == (len(c.Seq) == 0):
		return nil, errors.New("cannot send: give either a text or --seq items")
	case c.WithDelay < 0:
		return nil, errors.New("cannot send: --with-delay is negative")
	case c.Text != nil:
		items = append(items, []byte(*c.Text))
	}
	for _, item := range c.Seq {
		if name, isKey := strings.CutPrefix(item, "key:"); isKey {
			if item, err = client.Key(name); err != nil {
				return nil, err
			}
		}
		items = append(items, []byte(item))
	}
	return items, nil
}

// sendGuarded also takes the line spelt out as a paste and a Return, so that
// adding --guard to an unguarded command is enough.
func (c *sendCmd) sendGuarded(ctx context.Context, g *globals, items [][]byte) error {
	if len(items) == 2 && string(items[1]) == "\r" {
		items = items[:1]
	}
	if len(items) != 1 || c.Remote != "" {
		return errors.New("cannot send: --guard takes one text, for a session on this machine")
	}
	text, pasted := strings.CutPrefix(string(items[0]), draft.PasteStart)
	line := wire.Guarded{ID: *c.Guard, Text: strings.TrimSuffix(text, draft.PasteEnd), Paste: pasted || c.Paste}
	s, err := g.client().Resolve(c.Ref)
	if err != nil {
		return err
	}
	verdict, err := g.client().SendGuarded(ctx, s.ID, line)
	if err != nil {
		return err
	}
	fmt.Println(verdict.Outcome)
	if verdict.Outcome == wire.Held || verdict.Outcome == wire.Unread {
		fmt.Fprintf(os.Stderr, "The program does not have the line: %s.\n", verdict.Reason)
		return exitHeld
	}
	return nil
}

type draftCmd struct {
	Clear bool `xor:"mode" help:"Declare that a line can be typed at the cursor. This types and erases nothing."`
	Wait  bool `xor:"mode" help:"Wait until the session is clean."`
	refArg
}

func (*draftCmd) Help() string {
	return "Prints clean, draft or unknown. Mail is typed only into a clean session.\n\nExample: pty draft --clear web"
}

func (c *draftCmd) Run(g *globals) error {
	ctx, sessions := context.Background(), g.client()
	s, err := sessions.Resolve(c.Ref)
	if err != nil {
		return err
	}
	verdict := wire.Verdict{Draft: wire.DraftClean}
	switch {
	case s.Status.Dead():
		return client.NotRunning(s)
	case c.Clear:
		verdict, err = sessions.ClearDraft(ctx, s.ID)
	case c.Wait:
		err = sessions.WaitClean(ctx, s.ID)
	default:
		var stats wire.Stats
		stats, err = sessions.Stats(ctx, s.ID)
		verdict.Draft = cmp.Or(stats.Draft, wire.DraftUnknown)
	}
	if err != nil {
		return err
	}
	fmt.Println(verdict.Draft)
	if verdict.Reason != "" {
		return fmt.Errorf("cannot clear it: %s", verdict.Reason)
	}
	return nil
}
