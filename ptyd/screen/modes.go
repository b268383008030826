package screen

import (
	"fmt"
	"slices"
)

const maxStackDepth = 16 // Of keyboard flags and of titles; the oldest entry goes.

// mode is a switch that is off in a fresh terminal.
type mode uint32

const (
	cursorKeys mode = 1 << iota
	reverseVideo
	noWrap
	cursorBlink
	cursorHidden
	keypad
	focusReports
	utf8Mouse
	sgrMouse
	alternateScroll
	urxvtMouse
	pixelMouse
	bracketedPaste
	graphemeClusters
	themeReports
	sizeReports
	insert
	newline

	// inverted modes are turned on by resetting their number.
	inverted = noWrap | cursorHidden
)

// privateModes are the DEC modes that are no more than a switch.
var privateModes = [...]struct {
	number int
	mode   mode
}{
	{1, cursorKeys}, {5, reverseVideo}, {7, noWrap}, {12, cursorBlink}, {25, cursorHidden},
	{1004, focusReports}, {1005, utf8Mouse}, {1015, urxvtMouse}, {1006, sgrMouse}, {1016, pixelMouse},
	{1007, alternateScroll}, {2004, bracketedPaste}, {2027, graphemeClusters}, {2031, themeReports}, {2048, sizeReports},
}

type modeState struct {
	flags       mode
	mouse       int // The number of the tracking mode, or 0.
	otherKeys   int // The level of xterm's modifyOtherKeys.
	cursorShape int
}

func (m *modeState) has(flags mode) bool { return m.flags&flags != 0 }

func (m *modeState) set(flag mode, on bool) {
	if m.flags &^= flag; on {
		m.flags |= flag
	}
}

// name tells one control sequence from another.
type name struct{ prefix, intermediate, final byte }

// sizeReporting performs c if it switches the reports of the size. Each viewer
// would report its own, so they get only the other modes in c.
func (s *Screen) sizeReporting(c *csi) bool {
	const number = 2048
	if c.prefix != '?' || c.intermediate != 0 || c.final != 'h' && c.final != 'l' || !slices.Contains(c.params[:c.count], number) {
		return false
	}
	s.setting(c)
	s.reply(s.SizeReport())
	for _, other := range c.params[:c.count] {
		if other != number {
			s.in.rest = fmt.Appendf(s.in.rest, "\x1b[?%d%c", other, c.final)
		}
	}
	return true
}

// setting performs c if it changes a mode.
func (s *Screen) setting(c *csi) {
	switch (name{c.prefix, c.intermediate, c.final}) {
	case name{0, 0, 'h'}, name{0, 0, 'l'}:
		for _, number := range c.params[:c.count] {
			s.setStandardMode(number, c.final == 'h')
		}
	case name{'?', 0, 'h'}, name{'?', 0, 'l'}:
		for _, number := range c.params[:c.count] {
			s.setPrivateMode(number, c.final == 'h')
		}
	case name{0, 0, 'r'}:
		s.setRegion(c.param(0, 1)-1, c.param(1, s.rows)-1)
	case name{0, 0, 'g'}:
		s.clearTabs(c.params[0])
	case name{0, 0, 't'}:
		s.stackTitle(c.params[0], c.param(1, 0))
	case name{0, ' ', 'q'}:
		s.modes.cursorShape = c.params[0]
	case name{0, '!', 'p'}:
		s.softReset()
	case name{'>', 0, 'm'}:
		if c.params[0] == 4 || c.params[0] == 0 && c.count == 1 {
			s.modes.otherKeys = c.param(1, 0)
		}
	case name{'>', 0, 'n'}:
		if c.params[0] == 4 {
			s.modes.otherKeys = 0
		}
	case name{'>', 0, 'u'}:
		s.page.kitty = pushBounded(s.page.kitty, c.params[0])
	case name{'<', 0, 'u'}:
		s.page.kitty = s.page.kitty[:max(0, len(s.page.kitty)-c.param(0, 1))]
	case name{'=', 0, 'u'}:
		s.page.changeKitty(c.params[0], c.param(1, 1))
	}
}

func pushBounded[T any](stack []T, entry T) []T {
	if len(stack) == maxStackDepth {
		stack = slices.Delete(stack, 0, 1)
	}
	return append(stack, entry)
}

func (p *page) keyboardFlags() int {
	if len(p.kitty) == 0 {
		return 0
	}
	return p.kitty[len(p.kitty)-1]
}

func (p *page) changeKitty(flags, how int) {
	if len(p.kitty) == 0 {
		p.kitty = append(p.kitty, 0)
	}
	switch top := &p.kitty[len(p.kitty)-1]; how {
	case 1:
		*top = flags
	case 2:
		*top |= flags
	case 3:
		*top &^= flags
	}
	if len(p.kitty) == 1 && p.kitty[0] == 0 {
		p.kitty = p.kitty[:0]
	}
}

func (s *Screen) clearTabs(which int) {
	switch which {
	case 0:
		s.setTab(false)
	case 3:
		s.tabs = make([]bool, s.cols)
	}
}

func (s *Screen) setStandardMode(number int, on bool) {
	switch number {
	case 4:
		s.modes.set(insert, on)
	case 20:
		s.modes.set(newline, on)
	}
}

func (s *Screen) setPrivateMode(number int, on bool) {
	switch number {
	case 6:
		s.origin = on
		s.moveTo(0, 0)
	case 9, 1000, 1002, 1003:
		if s.modes.mouse = 0; on {
			s.modes.mouse = number
		}
	case 25:
		if on && s.modes.has(cursorHidden) {
			s.signal(Event{Kind: CursorVisible})
		}
	case 66:
		s.modes.set(keypad, on)
	case 1004:
		if on {
			s.signal(Event{Kind: FocusRequest})
		}
	case 2026:
		s.synchronised = on
	case 47, 1047:
		s.showAlternate(on)
	case 1048, 1049:
		if on {
			s.saveCursor()
		}
		if number == 1049 {
			s.showAlternate(on)
		}
		if !on {
			s.restoreCursor()
		}
	}
	for _, m := range privateModes {
		if m.number == number {
			s.modes.set(m.mode, on != (m.mode&inverted != 0))
		}
	}
}

// showAlternate switches pages. The alternate one exists only while on show.
func (s *Screen) showAlternate(on bool) {
	switch {
	case !on:
		s.page, s.alternate = &s.primary, page{}
	case !s.onAlternate():
		s.page, s.alternate = &s.alternate, page{lines: blankLines(s.rows)}
	}
}
