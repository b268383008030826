package screen

import (
	"strings"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
)

const (
	maxMarkBytes = 40 // Room for the longest emoji; further marks are dropped.
	joiner       = "\u200d"
)

// lineDrawing is the DEC special graphics set, from '`' on.
var lineDrawing = [...]rune{
	'◆', '▒', '␉', '␌', '␍', '␊', '°', '±', '␤', '␋', '┘', '┐', '┌', '└', '┼', '⎺',
	'⎻', '─', '⎼', '⎽', '├', '┤', '┴', '┬', '│', '≤', '≥', 'π', '≠', '£', '·',
}

func (s *Screen) printASCII(text []byte) {
	if s.graphics[s.shift] || s.modes.has(insert|noWrap) {
		for _, b := range text {
			s.print(rune(b))
		}
		return
	}
	s.lastRune = rune(text[len(text)-1])
	if l := s.line(); s.x == len(l.text) && s.x+len(text) <= s.cols {
		l.continueIn(&s.pen)
		l.text = append(l.text, text...)
		s.x += len(text)
		return
	}
	for len(text) > 0 {
		if s.x == s.cols {
			s.wrap()
		}
		n := copy(s.line().claim(s.x, min(len(text), s.cols-s.x), s.pen), text)
		s.x += n
		text = text[n:]
	}
}

func (s *Screen) print(r rune) {
	if s.graphics[s.shift] && r >= '`' && r < del {
		r = lineDrawing[r-'`']
	}
	c := char{code: byte(r), style: s.pen}
	if r >= utf8.RuneSelf {
		if r < 0xa0 { // C1 controls.
			return
		}
		width := runeWidth(r)
		if s.combine(r, width) {
			return
		}
		c.code, c.glyph = narrowGlyph, glyph{base: r}
		if width == 2 {
			c.code = wideGlyph
		}
	}
	s.lastRune = r
	s.place(c)
}

func (s *Screen) place(c char) {
	width := c.width()
	switch {
	case s.x+width <= s.cols:
	case width > s.cols:
		return
	case s.modes.has(noWrap):
		s.x = s.cols - width
	default:
		s.line().truncate(s.x)
		s.wrap()
	}
	if s.modes.has(insert) {
		s.line().move(s.x, s.x+width, s.cols, style{})
	}
	s.line().put(s.x, c)
	s.x += width
}

func (s *Screen) wrap() {
	s.line().wrapped = true
	s.x = 0
	s.lineFeed()
}

func runeWidth(r rune) int {
	switch {
	case r < 0x300, r >= 0x2500 && r < 0x25a0: // Latin and boxes need no look-up.
		return 1
	case r >= 0x1f1e6 && r <= 0x1f1ff: // Half a flag.
		return 1
	}
	return displaywidth.Rune(r)
}

// combine reports whether r belongs to the character before the cursor, as a
// mark, a skin tone or the next part of a joined emoji, and adds it there.
func (s *Screen) combine(r rune, width int) bool {
	l, x := s.line(), s.x-1
	if x < 0 {
		return width == 0
	}
	wide := x < len(l.text) && l.text[x] == wideTail
	if wide {
		x--
	}
	if width != 0 && (!wide || !continuesEmoji(l.glyphs[x], r)) {
		return false
	}
	c := l.at(x)
	if !hasGlyph(c.code) {
		c.code, c.glyph = narrowGlyph, glyph{base: rune(c.code)}
	}
	if len(c.glyph.marks) >= maxMarkBytes {
		return width == 0
	}
	c.glyph.marks += string(r)
	l.put(x, c)
	return true
}

func continuesEmoji(g glyph, r rune) bool {
	skinTone := r >= 0x1f3fb && r <= 0x1f3ff
	pictograph := r >= 0x2190 && r < 0x2c00 || r >= 0x1f000 && r < 0x1fb00
	return skinTone || pictograph && strings.HasSuffix(g.marks, joiner)
}
