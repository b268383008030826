package screen

import (
	"slices"
)

// control performs a C0 control character.
func (s *Screen) control(b byte) {
	switch b {
	case '\n', '\v', '\f':
		s.lineFeed()
		if s.modes.has(newline) {
			s.x = 0
		}
	case '\r':
		s.x = 0
	case '\b':
		s.x = max(0, s.column()-1)
	case '\t':
		s.tab(1, +1)
	case bel:
		s.signal(Event{Kind: Bell})
	case 0x0e:
		s.shift = 1
	case 0x0f:
		s.shift = 0
	}
}

// escapeSequence performs the bytes after an ESC.
func (s *Screen) escapeSequence(seq []byte) {
	switch string(seq) {
	case "7":
		s.saveCursor()
	case "8":
		s.restoreCursor()
	case "D":
		s.lineFeed()
	case "E":
		s.x = 0
		s.lineFeed()
	case "H":
		s.setTab(true)
	case "M":
		s.reverseLineFeed()
	case "c":
		s.hardReset()
	case "=", ">":
		s.modes.set(keypad, seq[0] == '=')
	case "#8":
		s.alignmentPattern()
	default:
		if seq[0] == '(' || seq[0] == ')' {
			s.graphics[seq[0]-'('] = seq[1] == '0'
		}
	}
}

// controlSequence performs a CSI sequence and reports whether viewers must not get it.
func (s *Screen) controlSequence(c *csi) bool {
	plain := c.prefix == 0 && c.intermediate == 0
	switch {
	case c.isSGR():
		s.pen.apply(c)
	case plain && (s.motion(c) || s.edit(c)):
	case s.answer(c), s.sizeReporting(c):
		return true
	case c.intermediate == 0 && c.prefix == '?' && (c.final == 'J' || c.final == 'K'):
		s.edit(c) // No character is protected, so selective erasing is plain erasing.
	default:
		s.setting(c)
	}
	return false
}

// motion performs c if it moves the cursor.
func (s *Screen) motion(c *csi) bool {
	switch n := c.param(0, 1); c.final {
	case 'A':
		s.moveRows(-n)
	case 'B', 'e':
		s.moveRows(n)
	case 'C', 'a':
		s.x = min(s.x+n, s.cols-1)
	case 'D':
		s.x = max(s.column()-n, 0)
	case 'E':
		s.x = 0
		s.moveRows(n)
	case 'F':
		s.x = 0
		s.moveRows(-n)
	case 'G', '`':
		s.x = min(n, s.cols) - 1
	case 'H', 'f':
		s.moveTo(n-1, c.param(1, 1)-1)
	case 'd':
		s.moveTo(n-1, s.x)
	case 'I':
		s.tab(n, +1)
	case 'Z':
		s.tab(n, -1)
	case 's':
		s.saveCursor()
	case 'u':
		s.restoreCursor()
	default:
		return false
	}
	return true
}

// edit performs c if it changes what the screen shows.
func (s *Screen) edit(c *csi) bool {
	switch n, x := c.param(0, 1), s.column(); c.final {
	case 'J':
		s.eraseDisplay(c.params[0])
	case 'K':
		s.eraseLine(c.params[0])
	case 'X':
		s.line().erase(s.x, min(s.x+n, s.cols), s.pen.erased())
	case '@':
		s.line().move(x, min(x+n, s.cols), s.cols, s.pen.erased())
	case 'P':
		s.line().move(min(x+n, s.cols), x, s.cols, s.pen.erased())
	case 'L', 'M':
		if s.y < s.top || s.y > s.bottom {
			break
		}
		if s.x = 0; c.final == 'L' {
			s.insertLines(s.y, n)
		} else {
			s.deleteLines(s.y, n)
		}
	case 'S':
		s.scrollUp(n)
	case 'T':
		s.insertLines(s.top, n)
	case 'b':
		for i := 0; s.lastRune != 0 && i < min(n, s.cols); i++ {
			s.print(s.lastRune)
		}
	default:
		return false
	}
	return true
}

func (s *Screen) originRow() int {
	if s.origin {
		return s.top
	}
	return 0
}

// moveTo counts rows from the origin.
func (s *Screen) moveTo(row, col int) {
	s.x, s.y = min(col, s.cols-1), min(row, s.rows-1)
	if s.origin {
		s.y = clamp(row+s.top, s.top, s.bottom)
	}
}

// moveRows stops at a margin that lies in the way.
func (s *Screen) moveRows(n int) {
	low, high := 0, s.rows-1
	if s.y >= s.top {
		low = s.top
	}
	if s.y <= s.bottom {
		high = s.bottom
	}
	s.x, s.y = s.column(), clamp(s.y+n, low, high)
}

func (s *Screen) saveCursor() {
	s.page.saved = s.cursor
	s.page.saved.x = s.column()
	s.page.saved.pen.attrs &^= link
}

func (s *Screen) restoreCursor() {
	open := s.pen.attrs & link
	s.cursor = s.page.saved
	s.pen.attrs |= open
	s.moveTo(s.y-s.originRow(), s.x)
}

func (s *Screen) lineFeed() {
	s.x = s.column()
	if s.y == s.bottom {
		s.scrollUp(1)
	} else if s.y < s.rows-1 {
		s.y++
	}
}

func (s *Screen) reverseLineFeed() {
	s.x = s.column()
	if s.y == s.top {
		s.insertLines(s.top, 1)
	} else if s.y > 0 {
		s.y--
	}
}

// scrollUp keeps the lines that leave by the top of the primary screen, even
// from a region: that is how inline programs add to the scrollback.
func (s *Screen) scrollUp(n int) {
	if s.top == 0 && !s.onAlternate() {
		for _, l := range s.page.lines[:min(n, s.bottom+1)] {
			s.history.push(l)
		}
	}
	s.deleteLines(s.top, n)
}

func (s *Screen) deleteLines(y, n int) {
	region := s.page.lines[y : s.bottom+1]
	n = min(n, len(region))
	s.blank(region[:n])
	rotate(region, n)
}

func (s *Screen) insertLines(y, n int) {
	region := s.page.lines[y : s.bottom+1]
	n = min(n, len(region))
	rotate(region, len(region)-n)
	s.blank(region[:n])
}

// rotate moves the first n lines to the end.
func rotate(lines []*line, n int) {
	if n == 1 {
		first := lines[0]
		lines[copy(lines, lines[1:])] = first
		return
	}
	slices.Reverse(lines[:n])
	slices.Reverse(lines[n:])
	slices.Reverse(lines)
}

func (s *Screen) blank(lines []*line) {
	for _, l := range lines {
		l.clear()
		if s.pen.bg != 0 {
			l.erase(0, s.cols, s.pen.erased())
		}
	}
}

func (s *Screen) eraseLine(which int) {
	switch l := s.line(); {
	case which == 0 && s.x < s.cols:
		l.erase(s.x, s.cols, s.pen.erased())
		l.wrapped = false
	case which == 1:
		l.erase(0, s.column()+1, s.pen.erased())
	case which == 2:
		s.blank(s.page.lines[s.y : s.y+1])
	}
}

func (s *Screen) eraseDisplay(which int) {
	switch which {
	case 0:
		s.eraseLine(0)
		s.blank(s.page.lines[s.y+1:])
	case 1:
		s.eraseLine(1)
		s.blank(s.page.lines[:s.y])
	case 2:
		s.blank(s.page.lines)
	case 3:
		s.history = history{}
	}
}

func (s *Screen) alignmentPattern() {
	for _, l := range s.page.lines {
		l.clear()
		for x := range s.cols {
			l.put(x, char{code: 'E'})
		}
	}
	s.setRegion(0, s.rows-1)
}

func (s *Screen) setRegion(top, bottom int) {
	if bottom = min(bottom, s.rows-1); top < bottom {
		s.top, s.bottom = top, bottom
		s.moveTo(0, 0)
	}
}

func (s *Screen) isTab(x int) bool {
	if s.tabs == nil {
		return x%8 == 0
	}
	return s.tabs[x]
}

func (s *Screen) setTab(on bool) {
	if s.tabs == nil {
		s.tabs = make([]bool, s.cols)
		for x := 0; x < s.cols; x += 8 {
			s.tabs[x] = true
		}
	}
	s.tabs[s.column()] = on
}

// tab passes n tab stops in the direction of step.
func (s *Screen) tab(n, step int) {
	for n > 0 && s.x+step >= 0 && s.x+step < s.cols {
		if s.x += step; s.isTab(s.x) {
			n--
		}
	}
}
