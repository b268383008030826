package draft

import (
	"slices"
	"strings"
	"time"
	"unicode"
)

// Programs that draw their own composer take a Return that arrives with a
// paste, or too soon after it, as part of the paste. So Return waits until the
// program has read the text and shown it.
const (
	// shownPause lets a program finish the step in which it drew the text.
	shownPause = 2 * time.Millisecond
	// blindPause follows a text that the program read but did not show.
	blindPause = 250 * time.Millisecond
	// unreadPatience bounds a sender's wait for a program that is not reading,
	// and keyPatience a person's.
	unreadPatience = 1500 * time.Millisecond
	keyPatience    = 100 * time.Millisecond
	// afterReturn bounds the wait for the program to act on the Return.
	afterReturn = 100 * time.Millisecond
	// A program that is starting up may take text and drop the Return. If it goes
	// on drawing with the line still at its cursor, Return is pressed again.
	againAfter             = time.Second
	standingPatience       = 20 * time.Second
	firstLook, slowestLook = time.Millisecond, 500 * time.Millisecond
	// tailRunes is how much of the text's end must appear.
	tailRunes = 12
)

// Typable makes text harmless to a terminal: each control character, line
// break and invalid byte becomes a space. A last backslash gets a space after
// it, or it would turn the Return into a line break.
func Typable(text string) string {
	line := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == '\u2028' || r == '\u2029' {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(text, " "))
	if strings.HasSuffix(line, `\`) {
		line += " "
	}
	return line
}

// Fate is what became of a line.
type Fate int

const (
	// Pending lines are typed, and not known to have been read.
	Pending Fate = iota
	// Read means that the program has taken the text and its Return.
	Read
	// Lost lines were discarded or taken back, and can be typed again.
	Lost
)

// Terminal is what a Delivery acts on.
type Terminal interface {
	Type(keys string)
	// TakeBack removes text from the input queue, if all of it is still there.
	TakeBack(text string) bool
}

// Delivery paces one guarded line, and follows it until it is read or lost.
type Delivery struct {
	Fate Fate
	// Keystrokes are held until Released. One that comes later must End the Delivery.
	Released bool
	// Overdue is set when a Pending line is no longer worth waiting for.
	Overdue bool
	// Done is set when the line has left the cursor, so that another may follow.
	Done bool
	// Deadline is when Step is due even without output.
	Deadline time.Time

	terminal Terminal
	text     string
	// inked is the line's letters and digits, and tail the last few.
	inked, tail string
	// was is the sight when the current wait began, at since.
	was   Sight
	since time.Time
	// begun: the text could not be taken back. read: it has left the queue.
	// flushed: it may have left by being discarded.
	begun, read, flushed bool
	// astray: it was read where it may have been thrown away.
	astray bool
	// returnAt is set once the program has read the text.
	returnAt time.Time
	// giveUpAt is set at the first Return that is pressed apart from the text.
	giveUpAt time.Time
}

// Deliver types a line that has been through Typable.
func Deliver(now time.Time, t Terminal, line string, bracketed bool, s Sight) *Delivery {
	tail := []rune(ink(line))
	if bracketed {
		line = PasteStart + line + PasteEnd
	}
	d := &Delivery{
		terminal: t, text: line, inked: string(tail), tail: string(tail[max(len(tail)-tailRunes, 0):]),
		was: s, since: now, Deadline: now.Add(firstLook),
	}
	if s.Canonical {
		line += "\r" // The program sees nothing before it.
	}
	t.Type(line)
	return d
}

// ink is the letters and digits of text, which wrapping and boxes leave alone.
func ink(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, text)
}

// Step takes a sight after any output and at the Deadline.
func (d *Delivery) Step(now time.Time, s Sight) {
	d.Deadline = NextLook(now, d.since)
	d.Overdue = d.Overdue || now.Sub(d.since) >= unreadPatience
	if !d.giveUpAt.IsZero() {
		d.followUp(now, s)
		return
	}
	if !d.read {
		d.read, d.flushed = !s.Unread, s.Flushed
	}
	switch {
	case !d.read && !d.begun:
		d.awaitReader(now, s)
	case d.was.Canonical:
		// A reader that was waiting had the line before it could flush anything.
		d.finish(!d.flushed || d.was.Reading == IsReading)
	case d.read:
		d.awaitShown(now, s)
	case s.KeysWait: // It has read a part and stalled.
		d.pressReturn(now, s)
	}
}

// awaitReader takes the text back before it can delay a key, or reach something
// other than what it was typed at.
func (d *Delivery) awaitReader(now time.Time, s Sight) {
	changed := s.Canonical != d.was.Canonical || s.Foreground != d.was.Foreground || d.endangered(s)
	if !changed && (!s.KeysWait || now.Sub(d.since) < keyPatience) {
		return
	}
	if d.terminal.TakeBack(d.text) {
		d.finish(false)
	} else {
		d.begun, d.Deadline = true, now
	}
}

// endangered does not take the line's own echo for a question.
func (d *Delivery) endangered(s Sight) bool {
	echo := ink(strings.TrimPrefix(s.Left, d.was.Left))
	why := s.danger()
	return why != "" && why != d.was.danger() && (echo == "" || !strings.Contains(d.inked, echo))
}

func (d *Delivery) awaitShown(now time.Time, s Sight) {
	shown, pause := d.shown(s), blindPause
	if shown {
		pause = shownPause
	} else if d.endangered(s) {
		d.astray, d.Released, d.returnAt = true, true, time.Time{}
		return
	}
	if at := now.Add(pause); d.returnAt.IsZero() || at.Before(d.returnAt) {
		d.returnAt = at
	}
	switch {
	case now.Before(d.returnAt):
		d.Deadline = d.returnAt
	case !shown && (d.flushed || d.astray):
		d.finish(false)
	default:
		d.pressReturn(now, s)
	}
}

func (d *Delivery) pressReturn(now time.Time, s Sight) {
	d.terminal.Type("\r")
	d.was, d.since, d.Deadline = s, now, now.Add(firstLook)
	if d.giveUpAt.IsZero() {
		d.giveUpAt = now.Add(standingPatience)
	}
}

func (d *Delivery) finish(read bool) {
	d.Fate, d.Released, d.Done = Lost, true, true
	if read {
		d.Fate = Read
	}
}

// End gives way to a person's key, after which no Return may be pressed.
func (d *Delivery) End() { d.finish(!d.giveUpAt.IsZero()) }

func (d *Delivery) followUp(now time.Time, s Sight) {
	if !s.Unread {
		d.Fate = Read
	}
	left := ink(s.Left)
	standing := s.Left == d.was.Left && left != "" && d.tail != "" &&
		(strings.HasSuffix(left, d.tail) || strings.HasSuffix(d.inked, left))
	drew := !s.Unread && s.Screen != d.was.Screen
	d.Released = d.Released || now.Sub(d.since) >= afterReturn || drew && !standing
	d.Done = d.Released && d.Fate == Read && (!standing || !now.Before(d.giveUpAt))
	switch {
	case !d.Released || d.Done || d.Fate == Pending:
	case !drew:
		d.Deadline = d.giveUpAt
	case now.Sub(d.since) < againAfter:
		d.Deadline = d.since.Add(againAfter)
	default:
		d.pressReturn(now, s)
	}
}

// NextLook paces looks at what changes without any output, ever more slowly.
func NextLook(now, since time.Time) time.Time {
	return now.Add(min(max(now.Sub(since)/4, firstLook), slowestLook))
}

func (d *Delivery) shown(s Sight) bool {
	if d.tail == "" {
		return false
	}
	if s.Left != d.was.Left && strings.HasSuffix(ink(s.Left), d.tail) {
		return true
	}
	return strings.Count(ink(s.Screen), d.tail) > strings.Count(ink(d.was.Screen), d.tail)
}

// rememberedIDs is far more than a courier has outstanding.
const rememberedIDs = 4096

// Memory holds the IDs of the latest guarded sends. Its zero value is empty.
type Memory struct {
	ids []string
	// oldest is the next slot to be reused once ids is full.
	oldest int
}

// Add remembers an ID, unless it is empty.
func (m *Memory) Add(id string) {
	switch {
	case id == "":
	case len(m.ids) < rememberedIDs:
		m.ids = append(m.ids, id)
	default:
		m.ids[m.oldest], m.oldest = id, (m.oldest+1)%rememberedIDs
	}
}

// Has reports whether an ID is remembered.
func (m *Memory) Has(id string) bool { return slices.Contains(m.ids, id) }
