package screen

// longLine is how much of one line, beyond a screenful, a resize wraps at once.
const longLine = 16 << 10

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
	w := window{rows: rows, history: &s.history, cursorY: -1}
	f := flow{cols: cols, row: &line{}, full: w.add}
	f.mark = func() { w.cursorX, w.cursorY = len(f.row.text), len(w.lines) }
	wanted := 0 // A screen with room to spare takes nothing back.
	if used == len(old) {
		wanted = rows
		for _, l := range old {
			if !l.wrapped {
				wanted = max(wanted-1, 0)
			}
		}
	}
	taken := s.history.takeBack(wanted, rows*cols+longLine)
	if cols != s.cols {
		s.history.widthChanged()
	}
	for _, l := range taken {
		f.add(l, -1)
	}
	if used < len(old) {
		w.scroll(len(w.lines))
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
	s.primary.lines = append(w.lines, blankLines(rows-len(w.lines))...)
	c.x, c.y = w.cursorX, w.cursorY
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
	cols int
	row  *line // The one being filled.
	// full takes a finished row and returns a blank one.
	full func(*line) *line
	// mark is called where the cursor is.
	mark func()
}

// add uses up a line, in which the cursor has column cursorX unless that is -1.
func (f *flow) add(l *line, cursorX int) {
	if len(f.row.text) == 0 && cursorX < 0 && !l.wrapped && len(l.text) <= f.cols {
		*f.row, *l = *l, *f.row // It fits as it is.
		f.row.truncate(f.row.inkEnd())
		f.endRow(false)
		return
	}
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
			f.mark()
		}
		if c.width() <= f.cols {
			f.row.put(len(f.row.text), c)
		}
	}
	if end == cursorX {
		f.mark()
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

func (f *flow) endRow(wrapped bool) {
	f.row.wrapped = wrapped
	f.row = f.full(f.row)
}

// window gathers the rows of a screen, and scrolls when it is full.
type window struct {
	rows             int
	lines            []*line
	history          *history
	cursorX, cursorY int // cursorY indexes the lines; -1 before the cursor is met.
}

func (w *window) add(row *line) (blank *line) {
	switch {
	case len(w.lines) < w.rows:
		w.lines = append(w.lines, row)
		return &line{}
	case w.cursorY == 0: // The cursor stays on the screen, at the cost of rows far below it.
		blank = row
	default:
		blank = w.lines[0]
		w.scroll(1)
		w.lines = append(w.lines, row)
	}
	blank.clear()
	return blank
}

func (w *window) scroll(n int) {
	for _, l := range w.lines[:n] {
		w.history.add(l)
	}
	w.lines = w.lines[n:]
	w.cursorY = max(-1, w.cursorY-n)
}
