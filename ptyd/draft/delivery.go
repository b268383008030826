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
	// unreadPatience bounds the wait for a program that is not reading.
	unreadPatience = 1500 * time.Millisecond
	// afterReturn bounds the wait for the program to act on the Return.
	afterReturn = 100 * time.Millisecond
	// A program that is starting up may take text and drop the Return. If it goes
	// on drawing with the line still at its cursor, Return is pressed again.
	againAfter       = time.Second
	standingPatience = 20 * time.Second
	// lookEvery paces looks at whether input has been read.
	lookEvery = 5 * time.Millisecond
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

// Sight is a View with the text of the whole screen: many programs draw a
// cursor of their own and park the real one elsewhere.
type Sight struct {
	View
	Screen string
}

// Delivery paces one guarded line.
type Delivery struct {
	// Submitted is set once the Return has been handed out.
	Submitted bool
	// Keystrokes are held until Released. One that comes later must end the Delivery.
	Released bool
	// Done is set when the line has left the cursor, so that another may follow.
	Done bool
	// Deadline is when Step is due even without output.
	Deadline time.Time

	// inked is the line's letters and digits, and tail the last few.
	inked, tail string
	// was is the sight when the current wait began, at since.
	was   Sight
	since time.Time
	// returnAt is set once the program has read the text.
	returnAt time.Time
	// giveUpAt is set at the first Return.
	giveUpAt time.Time
}

// Deliver begins a line that has been through Typable, and returns what to type now.
func Deliver(now time.Time, line string, bracketed bool, s Sight) (*Delivery, string) {
	tail := []rune(ink(line))
	d := &Delivery{inked: string(tail), tail: string(tail[max(len(tail)-tailRunes, 0):]), was: s, since: now, Deadline: now.Add(lookEvery)}
	if bracketed {
		line = PasteStart + line + PasteEnd
	}
	if s.Canonical {
		// The program sees nothing before the Return, so there is nothing to wait for.
		d.Submitted, d.Released, d.Done = true, true, true
		line += "\r"
	}
	return d, line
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

// Step takes a sight after any output and at the Deadline, and returns what to type now.
func (d *Delivery) Step(now time.Time, s Sight) string {
	d.Deadline = now.Add(lookEvery)
	if d.Submitted {
		return d.followUp(now, s)
	}
	if !s.Unread {
		pause := blindPause
		if d.shown(s) {
			pause = shownPause
		}
		if at := now.Add(pause); d.returnAt.IsZero() || at.Before(d.returnAt) {
			d.returnAt = at
		}
	}
	if !d.returnAt.IsZero() {
		d.Deadline = d.returnAt
	}
	if d.returnAt.IsZero() && now.Sub(d.since) < unreadPatience || now.Before(d.returnAt) {
		return ""
	}
	d.Submitted, d.was, d.since = true, s, now
	d.Deadline, d.giveUpAt = now.Add(lookEvery), now.Add(standingPatience)
	return "\r"
}

func (d *Delivery) followUp(now time.Time, s Sight) string {
	left := ink(s.Left)
	standing := s.Left == d.was.Left && left != "" && d.tail != "" &&
		(strings.HasSuffix(left, d.tail) || strings.HasSuffix(d.inked, left))
	drew := !s.Unread && s.Screen != d.was.Screen
	d.Released = d.Released || now.Sub(d.since) >= afterReturn || drew && !standing
	d.Done = d.Released && (!standing || !now.Before(d.giveUpAt))
	switch {
	case !d.Released || d.Done:
	case !drew:
		d.Deadline = d.giveUpAt
	case now.Sub(d.since) < againAfter:
		d.Deadline = d.since.Add(againAfter)
	default:
		d.was, d.since = s, now
		return "\r"
	}
	return ""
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
