// Package screen is the terminal emulator inside a holder. It keeps what a
// program has drawn, answers the program's queries, and rebuilds the picture
// for a viewer who arrives later.
//
// A Screen is not safe for concurrent use.
package screen

import "slices"

// Limits on what a program or a viewer can make a Screen hold.
const (
	MaxRows         = 1000 // Larger sizes are clamped.
	MaxCols         = 2000
	ScrollbackLines = 10000 // The oldest lines go first.

	maxEvents = 64 // Per Feed; later ones are dropped.
)

// Screen is an xterm-like terminal without a display.
type Screen struct {
	rows, cols int
	primary    page
	alternate  page
	page       *page // The one on show.
	history    history

	cursor
	top, bottom int    // The scroll region, inclusive.
	tabs        []bool // Nil means a stop every eight columns.
	modes       modeState
	title       string
	titles      []string
	lastRune    rune // What REP repeats.

	synchronised bool // An update is open. No snapshot repeats that, as it would freeze a viewer.
	settings     Settings
	links        links
	viewer       viewer

	in  decoder
	out Output
}

// page is the primary or the alternate screen.
type page struct {
	lines []*line
	saved cursor
	kitty []int // The stack of kitty keyboard flags.
}

// cursor is the state that DECSC saves.
type cursor struct {
	x, y     int // x equals the width while a wrap is pending.
	pen      style
	graphics [2]bool // Whether G0 and G1 hold the line-drawing set.
	shift    int     // Which of the two is in use.
	origin   bool
}

// Output is what one Feed produced. It is valid until the next Feed, and
// Forward may share memory with the input.
type Output struct {
	// Forward is for viewers. It lacks the queries that were answered, and an
	// unfinished sequence or character waits for its end, so a Snapshot and the
	// Forwards that follow it always fit together.
	Forward []byte
	// Replies is for the program's input.
	Replies []byte
	// Ask is for one viewer only: requests for the clipboard, which its owner may refuse.
	Ask    []byte
	Events []Event
}

// EventKind names an event as the event log does.
type EventKind string

// The things that a program can signal to its terminal's owner.
const (
	Bell          EventKind = "bell"
	TitleChange   EventKind = "title_change"
	Notification  EventKind = "notification"
	FocusRequest  EventKind = "focus_request"  // It asked for focus reports.
	CursorVisible EventKind = "cursor_visible" // It showed a hidden cursor.
)

// Event is one such signal. A TitleChange has a Title; a Notification has a
// Source (osc9, osc99 or osc777) and a Title, a Body or both.
type Event struct {
	Kind                EventKind
	Title, Body, Source string
}

// Modes are the settings that matter outside the emulator.
type Modes struct {
	AltScreen      bool
	BracketedPaste bool
	SGRMouse       bool
	CursorHidden   bool
	KittyFlags     []int // The kitty keyboard stack, oldest first.
}

// New returns a blank screen.
func New(rows, cols int) *Screen {
	s := &Screen{}
	s.rows, s.cols = clampSize(rows, cols)
	s.hardReset()
	return s
}

func clampSize(rows, cols int) (int, int) {
	return clamp(rows, 1, MaxRows), clamp(cols, 1, MaxCols)
}

func clamp(n, low, high int) int { return max(low, min(n, high)) }

func blankLines(n int) []*line {
	lines := make([]*line, n)
	for i := range lines {
		lines[i] = &line{}
	}
	return lines
}

// Size returns the height and the width.
func (s *Screen) Size() (rows, cols int) { return s.rows, s.cols }

// Cursor returns the cursor's position, counted from 0.
func (s *Screen) Cursor() (row, col int) { return s.y, s.column() }

// ScrollbackUsed returns the number of lines above the screen. One that wraps counts once.
func (s *Screen) ScrollbackUsed() int { return min(s.history.count, ScrollbackLines) }

// Modes returns the current settings.
func (s *Screen) Modes() Modes {
	return Modes{
		AltScreen:      s.onAlternate(),
		BracketedPaste: s.modes.has(bracketedPaste),
		SGRMouse:       s.modes.has(sgrMouse),
		CursorHidden:   s.modes.has(cursorHidden),
		KittyFlags:     slices.Clone(s.page.kitty),
	}
}

func (s *Screen) onAlternate() bool { return s.page == &s.alternate }

// column is where the cursor shows, whether or not a wrap is pending.
func (s *Screen) column() int { return min(s.x, s.cols-1) }

func (s *Screen) line() *line { return s.page.lines[s.y] }

// signal records an event, unless it only repeats the one before.
func (s *Screen) signal(e Event) {
	n := len(s.out.Events)
	if n < maxEvents && (n == 0 || s.out.Events[n-1] != e) {
		s.out.Events = append(s.out.Events, e)
	}
}

func (s *Screen) hardReset() {
	s.primary, s.alternate = page{lines: blankLines(s.rows)}, page{}
	s.page = &s.primary
	s.cursor, s.modes, s.tabs, s.lastRune = cursor{}, modeState{}, nil, 0
	s.top, s.bottom = 0, s.rows-1
}

func (s *Screen) softReset() {
	s.cursor = cursor{x: s.x, y: s.y}
	s.page.saved = cursor{}
	s.top, s.bottom = 0, s.rows-1
	s.modes.flags &^= cursorHidden | cursorKeys | keypad | insert | noWrap
}
