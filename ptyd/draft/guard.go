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
	// modePatience is how long an interrupted program may take to leave raw mode, which prints nothing.
	modePatience = 5 * time.Second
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
	// FullScreen is the alternate screen.
	FullScreen, CursorHidden, BracketedPaste bool
}

func (v View) sameLine(w View) bool { return v.Left == w.Left && v.Right == w.Right }

// Guard follows one terminal's input. Its zero value is clean.
type Guard struct {
	keys scanner
	// sequenceEnds is when an unfinished sequence is taken for a key.
	sequenceEnds time.Time
	// sequenceView is the view at its first byte, before the program could answer.
	sequenceView View
	// idle is the prompt at which the last submitted line began.
	idle View
	// known is what stood left of the cursor there, whatever it looked like.
	known string
	// vouched is the view for which the operator gave their word.
	vouched *View
	// gathered begins with the first byte of a sequence, before that is known to be a key.
	gathered kernelLine
	dirty    bool
	typing
}

// typing is what is known of the input since the terminal was last clean.
type typing struct {
	// before is the view at the first key, and latest at the last.
	before, latest View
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
	// hereDocument: << was typed.
	hereDocument bool
	// A space right of the cursor looks like nothing. spaced: one was typed.
	// hidden: the cursor has since moved left.
	spaced, hidden bool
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
	if k == returnKey && isPrompt(g.before.Left) {
		g.idle = g.before
	}
	if k == returnKey || k == lineFeedKey {
		g.known = g.prompt
	}
	g.latest, g.vouched = v, nil
	g.note(k, g.keys.char)
}

func (t *typing) note(k key, char byte) {
	previous := t.lastChar
	t.last, t.lastChar, t.cleanAt = k, 0, time.Time{}
	switch k {
	case textKey:
		t.text, t.lastChar = true, char
		t.spaced = t.spaced || char == ' '
		t.hereDocument = t.hereDocument || char == '<' && previous == '<'
		if i := strings.IndexByte("'\"`", char); i >= 0 {
			t.openQuotes ^= 1 << i
		}
	case pasteKey:
		t.text, t.multiLine, t.spaced = true, true, true
	case newLineKey, lineFeedKey, returnKey:
		t.multiLine = true
	case leftKey:
		t.hidden = t.hidden || t.spaced
	case tailKey, interruptKey:
		t.hidden = false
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
	case g.keys.state == inPaste || len(g.gathered) > 0 || !g.looksClean(v) && !g.backAtIdle(v) && !g.leftProgram(v):
		g.cleanAt = time.Time{}
		if g.last == interruptKey && now.Before(g.sequenceEnds.Add(modePatience)) {
			g.recheckAt = now.Add(Recheck)
		}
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
		return blank(v.Left+v.Right) && !t.leftOpen(v) || t.barePrompt(v)
	case lineFeedKey:
		// To a composer this is a line break, and the new line is blank but indented.
		return v.Left+v.Right == "" && (v.Canonical || t.before.Left == "") && !t.leftOpen(v) || t.barePrompt(v)
	case interruptKey:
		// The kernel has dropped its line, and that held all that was typed.
		if v.Canonical && (t.interrupted != nil || t.before.Canonical) && (v.blankRow() || isPrompt(v.Left)) {
			return true
		}
		fallthrough
	case controlKey, leftKey, tailKey, escapeKey:
		return t.shown && !t.hidden && t.restored(v)
	}
	return false
}

// leftOpen reports that the program which showed a prompt may be reading the
// rest of a quoted string or of a here-document.
func (t *typing) leftOpen(v View) bool {
	return (t.openQuotes != 0 || t.hereDocument) && !blank(t.before.Left) && v.Foreground == t.before.Foreground
}

// leftProgram reports that the last key went to a pager or the like, which has
// since ended and left the known prompt, or a blank row for a whole line.
func (g *Guard) leftProgram(v View) bool {
	was := g.latest
	if was.Canonical || was.Foreground == v.Foreground && (!was.FullScreen || v.FullScreen) || v.Unread || v.Right != g.idle.Right {
		return false
	}
	return v.Left == "" && v.Canonical || v.Left != "" && v.Left == g.idle.Left && v.Below == g.idle.Below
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
	case v.Foreground == t.before.Foreground && continues(t.before, mark):
		return false // The same program asks for the rest of a statement.
	case t.openQuotes != 0 && strings.HasSuffix(mark, ">"):
		return false // A shell asks for the rest of a quoted string.
	case t.leftOpen(v) && (strings.HasSuffix(mark, ">") && t.hereDocument || !isPrompt(v.Left)):
		return false
	case !blank(t.before.Left) && strings.HasPrefix(v.Left, t.before.Left):
		return false // The prompt, with text after it.
	}
	return v.Left == t.prompt || isPrompt(v.Left)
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

// Verdict gives the state, and the reason if it is not clean. It calls look only
// if the keys leave the question open.
func (g *Guard) Verdict(v View, look func() Sight) wire.Verdict {
	unknown := func(reason string) wire.Verdict { return wire.Verdict{Draft: wire.DraftUnknown, Reason: reason} }
	switch {
	case v.Secret():
		return unknown(readsPassword)
	case !g.Watching():
		if s := look(); g.vouched == nil || s.View != *g.vouched {
			if why := s.unsafe(g.known); why != "" {
				return unknown(why)
			}
		}
		return wire.Verdict{Draft: wire.DraftClean}
	case g.interrupted != nil:
		return unknown("Escape or Ctrl-C was pressed and no empty prompt has followed")
	case g.text && !g.submitted():
		return wire.Verdict{Draft: wire.DraftPresent, Reason: "a line is half typed"}
	}
	return unknown("keys were pressed and no empty prompt has followed")
}

// Clear takes the operator's word that a line may be typed at what is in view.
func (g *Guard) Clear(v View) { *g = Guard{known: v.Left, vouched: &v} }

// Gathered is the length in bytes of the line that the kernel is gathering.
func (g *Guard) Gathered() int {
	if !g.Watching() {
		return 0
	}
	return len(g.gathered)
}
