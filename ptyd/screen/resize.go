package screen

// Resize changes the size. The primary screen and the scrollback are wrapped
// anew; the alternate screen is cropped, since its program will redraw it.
func (s *Screen) Resize(rows, cols int) {
	rows, cols = clampSize(rows, cols)
	if rows == s.rows && cols == s.cols {
		return
	}
	if s.onAlternate() {
		s.reflow(rows, cols, &s.primary.saved)
		s.crop(rows, cols)
	} else {
		s.reflow(rows, cols, &s.cursor)
	}
	for _, saved := range []*cursor{&s.primary.saved, &s.alternate.saved} {
		saved.x, saved.y = min(saved.x, cols-1), min(saved.y, rows-1)
	}
	if cols != s.cols {
		s.tabs = nil
	}
	s.rows, s.cols, s.top, s.bottom = rows, cols, 0, rows-1
}

func (s *Screen) crop(rows, cols int) {
	above := max(0, s.y-(rows-1))
	lines := blankLines(rows)
	copy(lines, s.alternate.lines[above:])
	if cols != s.cols {
		for _, l := range lines {
			l.truncate(cols)
			l.wrapped = false
		}
		s.x = min(s.x, cols-1)
	}
	s.alternate.lines = lines
	s.y -= above
}

// reflow lays the primary screen out again, keeping c on its character.
func (s *Screen) reflow(rows, cols int, c *cursor) {
	old := s.primary.lines
	used := max(inkedRows(old), c.y+1)
	f := flow{rows: rows, cols: cols, row: &line{}, cursorY: -1}
	for l := range s.history.last(ScrollbackLines) {
		f.add(l, -1)
	}
	if used < len(old) {
		f.scroll(len(f.window)) // A screen with room to spare takes nothing back.
	}
	for y, l := range old[:used] {
		if y == used-1 {
			l.wrapped = false
		}
		if y == c.y {
			f.add(l, c.x)
		} else {
			f.add(l, -1)
		}
	}
	s.history = f.history
	s.primary.lines = append(f.window, blankLines(rows-len(f.window))...)
	c.x, c.y = f.cursorX, f.cursorY
}

// inkedRows counts the lines up to the last one that shows anything.
func inkedRows(lines []*line) int {
	n := len(lines)
	for n > 0 && lines[n-1].inkEnd() == 0 {
		n--
	}
	return n
}

// flow pours lines into rows of a new width.
type flow struct {
	rows, cols       int
	row              *line   // The one being filled.
	window           []*line // The finished rows that are on the screen so far.
	history          history
	cursorX, cursorY int // cursorY indexes the window; -1 before the cursor is met.
}

// add pours in a line, in which the cursor has column cursorX unless that is -1.
func (f *flow) add(l *line, cursorX int) {
	end := len(l.text)
	if !l.wrapped {
		end = l.textEnd()
	}
	end = max(end, cursorX)
	for x := range end {
		c := l.at(x)
		if c.code != wideTail && c.width() <= f.cols && len(f.row.text)+c.width() > f.cols {
			f.endRow(true)
		}
		if x == cursorX {
			f.markCursor()
		}
		if c.width() <= f.cols {
			f.row.put(len(f.row.text), c)
		}
	}
	if end == cursorX {
		f.markCursor()
	}
	if l.wrapped {
		return
	}
	// Coloured blanks at the end are padding, not worth a row of their own.
	for x, ink := end, l.inkEnd(); x < ink && len(f.row.text) < f.cols; x++ {
		f.row.put(len(f.row.text), l.at(x))
	}
	f.endRow(false)
}

func (f *flow) markCursor() { f.cursorX, f.cursorY = len(f.row.text), len(f.window) }

func (f *flow) endRow(wrapped bool) {
	f.row.wrapped = wrapped
	switch {
	case len(f.window) < f.rows:
		f.window, f.row = append(f.window, f.row), &line{}
	case f.cursorY == 0: // The cursor stays on the screen, at the cost of rows far below it.
		f.row.clear()
	default:
		free := f.window[0]
		f.scroll(1)
		free.clear()
		f.window, f.row = append(f.window, f.row), free
	}
}

func (f *flow) scroll(n int) {
	for _, l := range f.window[:n] {
		f.history.push(l)
	}
	f.window = f.window[n:]
	f.cursorY = max(-1, f.cursorY-n)
}
