package screen

import (
	"fmt"
	"iter"
	"maps"
	"slices"
)

// Clear prepares a terminal in its default modes for a Snapshot.
const Clear = "\x1b[0m\x1b[H\x1b[2J"

// Reset undoes every mode that a program or a Snapshot may have left on in a
// viewer's terminal. It keeps the primary screen and the cursor's place on it.
const Reset = "\x18\x1b[?2026l" + // End an open string and a synchronised update.
	"\x1b[<99u" + // Each screen has its own stack of keyboard flags.
	"\x1b7\x1b[?1049l" + // Leaving restores a cursor even if nothing was entered, so save one.
	"\x1b[<99u\x1b[>4m" +
	"\x1b7\x1b[r\x1b8\x1b[!p" + // Margins and origin, without homing the cursor.
	"\x1b[?9l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1005l\x1b[?1006l\x1b[?1007l\x1b[?1015l\x1b[?1016l" +
	"\x1b[?2004l\x1b[?2027l\x1b[?2031l\x1b[?2048l" +
	"\x1b[?1l\x1b>\x1b[?5l\x1b[?7h\x1b[?12l\x1b[?25h\x1b[4l\x1b[20l" +
	"\x1b(B\x1b)B\x0f\x1b[0 q\x1b]8;;\x1b\\\x1b[0m"

// Snapshot returns the output that brings a cleared terminal of the same size
// to this screen's state.
func (s *Screen) Snapshot(scrollback bool) []byte {
	p := painter{cols: s.cols, links: &s.links}
	if scrollback && len(s.history.blocks) > 0 {
		// The margin makes the screen's first row end up on top in a taller terminal too.
		p.printf("\x1b[1;%dr", s.rows)
		p.lines(s.withHistory(ScrollbackLines, s.primary.lines))
		p.write("\x1b[r")
	} else {
		p.lines(s.withHistory(0, drawnRows(s.primary.lines)))
	}
	p.tabs(s.tabs)
	p.page(&s.primary, s.onAlternate())
	if s.onAlternate() {
		// Some terminals clear the new screen with the current background.
		p.write("\x1b[?1049h")
		p.state(cursor{})
		p.write("\x1b[H\x1b[2J")
		p.lines(s.withHistory(0, drawnRows(s.alternate.lines)))
		p.page(&s.alternate, false)
	}
	if s.top != 0 || s.bottom != s.rows-1 {
		p.printf("\x1b[%d;%dr", s.top+1, s.bottom+1)
	}
	p.cursor(s)
	p.modes(s.modes)
	if s.title != "" {
		p.printf("\x1b]2;%s\a", s.title)
	}
	for _, name := range slices.Sorted(maps.Keys(s.settings)) {
		p.printf("\x1b]%s;%s\x1b\\", name, s.settings[name])
	}
	p.write(s.in.opener())
	return p.out
}

// drawnRows leaves out the trailing rows that a cleared terminal already has.
func drawnRows(lines []*line) []*line {
	n := len(lines)
	for n > 1 && lines[n-1].inkEnd() == 0 && !lines[n-2].wrapped {
		n--
	}
	return lines[:n]
}

// painter writes a snapshot, and tracks the state that this puts a viewer in.
type painter struct {
	out   []byte
	cols  int
	links *links
	now   cursor // Its position is not tracked.
}

func (p *painter) write(text string) { p.out = append(p.out, text...) }

func (p *painter) printf(format string, args ...any) { p.out = fmt.Appendf(p.out, format, args...) }

// lines lets wrapped rows wrap by themselves, so that the viewer's terminal
// can select and reflow them as one.
func (p *painter) lines(lines iter.Seq[*line]) {
	first, runsOn, gap := true, false, 0
	for l := range lines {
		end := l.inkEnd()
		if l.wrapped {
			end = len(l.text)
		}
		switch {
		case first:
		case !runsOn:
			p.write("\r\n")
		case gap != 1 || end == 0 || l.text[0] != wideGlyph:
			// One blank more than the gap forces the wrap.
			p.printf("%*s\r", gap+1, "")
		}
		p.out = l.appendStyled(p.out, end, p.links)
		if runsOn && end < p.cols && !l.wrapped {
			p.write("\x1b[K")
		}
		first, runsOn, gap = false, l.wrapped, p.cols-end
	}
}

func (p *painter) tabs(stops []bool) {
	if stops != nil {
		p.write("\x1b[3g")
	}
	for x, stop := range stops {
		if stop {
			p.printf("\x1b[%dG\x1bH", x+1)
		}
	}
}

// page restores a page's keyboard flags and saved cursor. Switching to the
// alternate screen saves the cursor by itself.
func (p *painter) page(pg *page, switching bool) {
	for _, flags := range pg.kitty {
		p.printf("\x1b[>%du", flags)
	}
	if switching || pg.saved != (cursor{}) {
		p.state(pg.saved)
		p.moveTo(pg.saved.y, pg.saved.x)
		if !switching {
			p.write("\x1b7")
		}
	}
}

func (p *painter) moveTo(row, col int) { p.printf("\x1b[%d;%dH", row+1, col+1) }

// state sets all of a cursor but its position, which a change of origin loses.
func (p *painter) state(c cursor) {
	if c.origin != p.now.origin {
		p.privateMode(6, c.origin)
	}
	for set, graphics := range c.graphics {
		if graphics != p.now.graphics[set] {
			p.printf("\x1b%c%s", "()"[set], choose(graphics, "0", "B"))
		}
	}
	if c.shift != p.now.shift {
		p.write(choose(c.shift == 1, "\x0e", "\x0f"))
	}
	p.out = p.links.appendChange(p.out, p.now.pen, c.pen)
	p.now = c
}

func (p *painter) cursor(s *Screen) {
	row := s.y - s.originRow()
	if s.x < s.cols {
		p.state(s.cursor)
		p.moveTo(row, s.x)
		return
	}
	// Only printing in the last column leaves a wrap pending.
	l, x := s.line(), s.cols-1
	if l.at(x).code == wideTail {
		x--
	}
	p.state(cursor{origin: s.origin, pen: l.at(x).style})
	p.moveTo(row, x)
	if x < len(l.text) {
		p.out = l.appendText(p.out, x, s.cols)
	} else {
		p.write(" ")
	}
	p.state(s.cursor)
}

func (p *painter) modes(m modeState) {
	if m.mouse != 0 {
		p.privateMode(m.mouse, true)
	}
	for _, private := range privateModes {
		if m.has(private.mode &^ sizeReports) {
			p.privateMode(private.number, private.mode&inverted == 0)
		}
	}
	p.write(choose(m.has(keypad), "\x1b=", ""))
	p.write(choose(m.has(insert), "\x1b[4h", ""))
	p.write(choose(m.has(newline), "\x1b[20h", ""))
	if m.otherKeys != 0 {
		p.printf("\x1b[>4;%dm", m.otherKeys)
	}
	if m.cursorShape != 0 {
		p.printf("\x1b[%d q", m.cursorShape)
	}
}

func (p *painter) privateMode(number int, on bool) {
	p.printf("\x1b[?%d%s", number, choose(on, "h", "l"))
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
