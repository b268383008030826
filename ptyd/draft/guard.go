// Package draft decides whether a line can be typed into a terminal without
// touching what a person has half typed there, and paces that line. It does no
// I/O: input, views of the screen and the time go in.
package draft

import (
	"strings"
	"time"

	"github.com/st2/st2/ptyd/wire"
)

const (
	// Settle is how long a clean-looking screen must last. A redraw that comes
	// in two writes looks clean in between.
	Settle = 20 * time.Millisecond
	// settleInterrupt is longer, since a program may then hand the last line back for editing.
	settleInterrupt = 500 * time.Millisecond
	// sequencePatience is how long the rest of an escape sequence may take.
	sequencePatience = 100 * time.Millisecond
	// Recheck paces looks at what changes without any output: the terminal's
	// modes, and whether the program has read its input.
	Recheck = 100 * time.Millisecond
)

// View is the terminal at one instant.
type View struct {
	Row int
	// Left and Right are the cursor's row, split at the cursor.
	Left, Right  string
	Above, Below string
	// Canonical means that the kernel gathers input into lines.
	Canonical, Echo bool
	// Unread means that input waits for the program to read it.
	Unread bool
	// Foreground is the process group that reads the terminal.
	Foreground int
}

// Secret reports a password prompt: whole lines are read with echo off. Scripts
// that just want a quiet screen do the same, and differ in asking no question.
func (v View) Secret() bool {
	if !v.Canonical || v.Echo {
		return false
	}
	row := v.Left + v.Right
	return !BareRow(row) || asks(row) || blank(row) && asks(v.Above)
}

func asks(row string) bool {
	row = strings.ToLower(row)
	return strings.HasSuffix(row, ":") || strings.HasSuffix(row, "?") ||
		strings.Contains(row, "password") || strings.Contains(row, "passphrase")
}

func (v View) sameLine(w View) bool { return v.Left == w.Left && v.Right == w.Right }

// blank ignores the sides of a box.
func blank(text string) bool { return strings.Trim(text, " \u00a0│┃║▌") == "" }

// Guard follows one terminal's input. Its zero value is clean.
type Guard struct {
	keys scanner
	// sequenceEnds is when an unfinished sequence is taken for a key.
	sequenceEnds time.Time
	// sequenceView is the view at its first byte, before the program could answer.
	sequenceView View
	// idle is the prompt at which the last submitted line began.
	idle View
	// gathered begins with the first byte of a sequence, before that is known to be a key.
	gathered kernelLine
	dirty    bool
	typing
}

// typing is what is known of the input since the terminal was last clean.
type typing struct {
	// before is the view at the first key.
	before View
	// prompt is what stood left of the cursor when the latest line began.
	prompt string
	last   key
	// lastChar is the latest key's character, if it had one.
	lastChar byte
	// interrupted is the view at the first of the interrupts that alone have
	// followed a Return or a clean terminal, if there are such.
	interrupted *View
	// text: characters were typed. shown: the program displayed the input.
	text, shown, multiLine bool
	// openQuotes has a bit for each kind of quote typed an odd number of times.
	openQuotes byte
	// cleanAt is when the screen will have looked clean for long enough.
	cleanAt time.Time
	// recheckAt is set while the verdict waits on the program reading its input.
	recheckAt time.Time
}

// Input notes bytes on their way to the program. v is the view before them.
func (g *Guard) Input(now time.Time, data []byte, v View) {
	g.expireSequence(now)
	for _, b := range data {
		if !g.keys.midSequence() {
			g.sequenceView = v
		}
		if !g.Watching() {
			g.gathered = nil
		}
		if v.Canonical {
			g.gathered = g.gathered.after(b)
		}
		g.press(g.keys.scan(b), g.sequenceView)
	}
	g.sequenceEnds = now.Add(sequencePatience)
	g.Observe(now, v)
}

func (g *Guard) expireSequence(now time.Time) {
	if g.keys.midSequence() && !now.Before(g.sequenceEnds) {
		g.press(g.keys.abandon(), g.sequenceView)
	}
}

func (g *Guard) press(k key, v View) {
	if k == noKey {
		return
	}
	nothingTyped := !g.dirty || g.last == returnKey
	if !g.dirty {
		g.dirty, g.typing = true, typing{before: v, prompt: v.Left}
	} else if g.submitted() {
		g.prompt = v.Left
	}
	switch {
	case k != interruptKey && (k != escapeKey || v.Canonical): // The kernel keeps Escape as text.
		g.interrupted = nil
	case nothingTyped:
		g.interrupted = new(v)
	}
	if k == returnKey && g.lastChar == '\\' {
		k = newLineKey // Shells and coding agents both continue the line.
	}
	if k == returnKey && endsLikePrompt(g.before.Left) {
		g.idle = g.before
	}
	g.last, g.lastChar, g.cleanAt = k, 0, time.Time{}
	switch k {
	case textKey:
		g.text, g.lastChar = true, g.keys.char
		if i := strings.IndexByte("'\"`", g.lastChar); i >= 0 {
			g.openQuotes ^= 1 << i
		}
	case pasteKey:
		g.text, g.multiLine = true, true
	case newLineKey, lineFeedKey, returnKey:
		g.multiLine = true
	}
}

func (t *typing) submitted() bool { return t.last == returnKey || t.last == lineFeedKey }

// Watching reports whether Observe has anything to learn. While it is false,
// output need not be looked at.
func (g *Guard) Watching() bool { return g.dirty || g.keys.midSequence() }

// Observe takes a view after any output, and at the Deadline.
func (g *Guard) Observe(now time.Time, v View) {
	g.expireSequence(now)
	if !g.dirty {
		return
	}
	// A row that merely moved has shown no text, but it has answered a key such as Ctrl-C.
	g.shown = g.shown || !v.sameLine(g.before) || (!g.text && v.Row != g.before.Row)
	g.recheckAt = time.Time{}
	if !v.Canonical {
		g.gathered = nil // It is the program's now, to show or to drop.
	}
	switch {
	case g.keys.state == inPaste || len(g.gathered) > 0 || !g.looksClean(v) && !g.backAtIdle(v):
		g.cleanAt = time.Time{}
	case v.Unread && !v.Canonical:
		g.cleanAt, g.recheckAt = time.Time{}, now.Add(Recheck)
	case g.cleanAt.IsZero() && g.interrupted != nil:
		g.cleanAt = now.Add(settleInterrupt)
	case g.cleanAt.IsZero():
		g.cleanAt = now.Add(Settle)
	case !now.Before(g.cleanAt):
		g.dirty, g.typing = false, typing{}
	}
}

func (t *typing) looksClean(v View) bool {
	switch t.last {
	case returnKey:
		return blank(v.Left+v.Right) || t.barePrompt(v)
	case lineFeedKey:
		// To a composer this is a line break, and the new line is blank but indented.
		return v.Left+v.Right == "" && (v.Canonical || t.before.Left == "") || t.barePrompt(v)
	case controlKey, escapeKey, interruptKey:
		return t.shown && t.restored(v)
	}
	return false
}

// backAtIdle reports that Ctrl-C has brought the known empty prompt back. Escape
// proves nothing: behind ssh or tmux it may have waited for that prompt, whose
// line editor then takes the next keys as commands, with no sign on the screen.
func (g *Guard) backAtIdle(v View) bool {
	return g.interrupted != nil && g.last == interruptKey && !v.sameLine(*g.interrupted) &&
		!blank(v.Left) && v.sameLine(g.idle) && v.Below == g.idle.Below
}

// restored lets a prompt change rows, as it does when output scrolls past. A
// blank row, or one line of several, proves nothing unless it is the same row.
func (t *typing) restored(v View) bool {
	// Output that scrolls leaves the cursor on the last row, which is a new one all the same.
	scrolled := t.last != interruptKey && v.Left == "" && v.Below == "" && v.Above != t.before.Above
	sameRow := v.Row == t.before.Row && !scrolled
	if t.multiLine {
		return v.sameLine(t.before) && sameRow && v.Below == t.before.Below
	}
	return v.sameLine(t.before) && (sameRow || !blank(v.Left))
}

// barePrompt ignores what is right of the cursor, where programs put hints.
func (t *typing) barePrompt(v View) bool {
	if blank(v.Left) {
		return false
	}
	mark := strings.TrimRight(v.Left, " \u00a0")
	switch {
	case v.Left == t.before.Left:
		return true
	case v.Foreground == t.before.Foreground && continues(t.before.Left, mark):
		return false // The same program asks for the rest of a statement.
	case t.openQuotes != 0 && strings.HasSuffix(mark, ">"):
		return false // A shell asks for the rest of a quoted string.
	case !blank(t.before.Left) && strings.HasPrefix(v.Left, t.before.Left):
		return false // The prompt, with text after it.
	}
	return v.Left == t.prompt || endsLikePrompt(v.Left)
}

// continues reports whether prompt is the second one of a shell or an interpreter
// that showed first before. zsh's names the open constructs, innermost last.
func continues(first, prompt string) bool {
	word := prompt[strings.LastIndexByte(prompt, ' ')+1:]
	switch word {
	case ">", "...", "...>", "->", "∙":
		return endsLikePrompt(first) && word == strings.TrimSpace(prompt)
	case "for>", "while>", "until>", "if>", "then>", "else>", "elif>", "elif-then>", "case>", "function>", "cursh>", "subsh>",
		"pipe>", "cmdand>", "cmdor>", "cmdsubst>", "heredoc>", "heredocd>", "quote>", "dquote>", "bquote>", "array>":
		return true
	}
	return false
}

// Deadline is when Observe is due even without output, or zero.
func (g *Guard) Deadline() time.Time {
	switch {
	case g.keys.midSequence():
		return g.sequenceEnds
	case !g.cleanAt.IsZero():
		return g.cleanAt
	}
	return g.recheckAt
}

// Verdict gives the state, and the reason if it is not clean.
func (g *Guard) Verdict(v View) wire.Verdict {
	switch {
	case v.Secret():
		return wire.Verdict{Draft: wire.DraftUnknown, Reason: "the program is reading a password"}
	case !g.Watching():
		return wire.Verdict{Draft: wire.DraftClean}
	case g.interrupted != nil:
		return wire.Verdict{Draft: wire.DraftUnknown, Reason: "Escape or Ctrl-C was pressed and no empty prompt has followed"}
	case g.text && !g.submitted():
		return wire.Verdict{Draft: wire.DraftPresent, Reason: "a line is half typed"}
	}
	return wire.Verdict{Draft: wire.DraftUnknown, Reason: "keys were pressed and no empty prompt has followed"}
}

// Clear takes the operator's word that nothing is half typed.
func (g *Guard) Clear() { *g = Guard{} }

// BareRow judges a row with no knowledge of the keys: it is blank, or ends as a
// prompt does. It serves where a holder has no guard.
func BareRow(row string) bool { return blank(row) || endsLikePrompt(row) }

func endsLikePrompt(text string) bool {
	mark := strings.TrimRight(text, " \u00a0")
	return strings.TrimRight(mark, "$#%>❯›»λ➜") != mark
}
