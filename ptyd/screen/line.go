package screen

import (
	"slices"
	"unicode/utf8"
)

// A column's byte is its ASCII character or one of these.
const (
	narrowGlyph = utf8.RuneSelf + iota // See the line's glyphs.
	wideGlyph                          // The same, and it covers the next column.
	wideTail
)

// line is one row. It has a byte for each column and a style for each stretch
// of columns, so that printing ASCII and moving a row into the scrollback are
// little more than copies. Columns past the end of text are blank.
type line struct {
	text    []byte
	spans   []span  // Ascending, and neighbours differ. Before the first, the default style.
	glyphs  []glyph // By column; meaningful only where text says so.
	unicode bool    // False if text is sure to be all ASCII.
	wrapped bool    // The text runs on into the next row.
}

type span struct {
	start int32
	style style
}

// glyph is a character and whatever combines with it.
type glyph struct {
	base  rune
	marks string
}

// char is the content of one column, for the edits that move columns about.
type char struct {
	code  byte
	glyph glyph
	style style
}

func (l *line) clear() {
	l.text, l.spans, l.unicode, l.wrapped = l.text[:0], l.spans[:0], false, false
}

func hasGlyph(code byte) bool { return code == narrowGlyph || code == wideGlyph }

// spanAfter returns the index of the first span that starts right of column x.
func (l *line) spanAfter(x int) int {
	low, high := 0, len(l.spans)
	for low < high {
		if mid := (low + high) / 2; int(l.spans[mid].start) <= x {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low
}

func (l *line) styleBefore(index int) style {
	if index == 0 {
		return style{}
	}
	return l.spans[index-1].style
}

func (l *line) at(x int) char {
	if x >= len(l.text) {
		return char{code: ' '}
	}
	c := char{code: l.text[x], style: l.styleBefore(l.spanAfter(x))}
	if hasGlyph(c.code) {
		c.glyph = l.glyphs[x]
	}
	return c
}

// continueIn sets the style of the columns that are about to be appended.
func (l *line) continueIn(st *style) {
	if n := len(l.spans); n == 0 && *st != (style{}) || n > 0 && *st != l.spans[n-1].style {
		l.spans = append(l.spans, span{int32(len(l.text)), *st})
	}
}

// extend adds n columns of undefined content.
func (l *line) extend(n int, st style) {
	l.continueIn(&st)
	l.text = slices.Grow(l.text, n)[:len(l.text)+n]
}

// claim gives n columns from x on a style and returns them, to be filled.
func (l *line) claim(x, n int, st style) []byte {
	if end := len(l.text); x > end {
		l.extend(x-end, style{})
		fillBlank(l.text[end:])
	}
	if x+n >= len(l.text) {
		l.truncate(x)
		l.extend(n, st)
		return l.text[x:]
	}
	l.splitWide(x)
	l.splitWide(x + n)
	l.restyle(x, x+n, st)
	return l.text[x : x+n]
}

// restyle changes a stretch that ends before the text does.
func (l *line) restyle(from, to int, st style) {
	first, last := l.spanAfter(from-1), l.spanAfter(to)
	replacement := make([]span, 0, 2)
	if l.styleBefore(first) != st {
		replacement = append(replacement, span{int32(from), st})
	}
	if after := l.styleBefore(last); after != st {
		replacement = append(replacement, span{int32(to), after})
	}
	l.spans = slices.Replace(l.spans, first, last, replacement...)
}

// splitWide blanks a wide character that straddles the left edge of column x.
func (l *line) splitWide(x int) {
	if x < len(l.text) && l.text[x] == wideTail {
		l.text[x-1], l.text[x] = ' ', ' '
	}
}

func (l *line) truncate(x int) {
	if x < len(l.text) {
		l.splitWide(x)
		l.text, l.spans = l.text[:x], l.spans[:l.spanAfter(x-1)]
	}
}

func (l *line) erase(from, to int, st style) {
	switch {
	case from >= to:
	case to >= len(l.text) && st == style{}:
		l.truncate(from)
	default:
		fillBlank(l.claim(from, to-from, st))
	}
}

func fillBlank(text []byte) {
	for i := range text {
		text[i] = ' '
	}
}

func (l *line) setGlyph(x int, g glyph) {
	if x >= len(l.glyphs) {
		l.glyphs = slices.Grow(l.glyphs, x+1-len(l.glyphs))
		l.glyphs = l.glyphs[:cap(l.glyphs)]
	}
	l.glyphs[x], l.unicode = g, true
}

// put writes a character; a wide one brings its own tail.
func (l *line) put(x int, c char) {
	switch c.code {
	case wideTail:
		return
	case wideGlyph:
		text := l.claim(x, 2, c.style)
		text[0], text[1] = wideGlyph, wideTail
	default:
		l.claim(x, 1, c.style)[0] = c.code
	}
	if hasGlyph(c.code) {
		l.setGlyph(x, c.glyph)
	}
}

func (c char) width() int {
	if c.code == wideGlyph {
		return 2
	}
	return 1
}

// move shifts the columns from one on so that they start at another. What
// passes the right edge is lost, and the columns vacated are erased.
func (l *line) move(from, to, cols int, erased style) {
	l.splitWide(from)
	moved := make([]char, max(0, len(l.text)-from))
	for i := range moved {
		moved[i] = l.at(from + i)
	}
	l.truncate(min(from, to))
	l.erase(from, to, erased)
	for i, c := range moved {
		if to+i+c.width() <= cols {
			l.put(to+i, c)
		}
	}
	l.erase(cols-(from-to), cols, erased)
}

// textEnd returns the column after the last one that is not a space.
func (l *line) textEnd() int {
	end := len(l.text)
	for end > 0 && l.text[end-1] == ' ' {
		end--
	}
	return end
}

// inkEnd is like textEnd, but counts spaces that have a style.
func (l *line) inkEnd() int {
	n := len(l.spans)
	switch {
	case n == 0:
		return l.textEnd()
	case l.spans[n-1].style != style{}:
		return len(l.text)
	}
	return max(l.textEnd(), int(l.spans[n-1].start))
}

func (l *line) appendText(b []byte, from, to int) []byte {
	if !l.unicode {
		return append(b, l.text[from:to]...)
	}
	for x := from; x < to; x++ {
		if code := l.text[x]; hasGlyph(code) {
			b = append(utf8.AppendRune(b, l.glyphs[x].base), l.glyphs[x].marks...)
		} else if code != wideTail {
			b = append(b, code)
		}
	}
	return b
}

// appendStyled appends the columns before end. It starts and ends with the
// default pen.
func (l *line) appendStyled(b []byte, end int, links *links) []byte {
	x, pen := 0, style{}
	for _, next := range l.spans[:l.spanAfter(end-1)] {
		b = l.appendText(b, x, int(next.start))
		b = links.appendChange(b, pen, next.style)
		x, pen = int(next.start), next.style
	}
	return links.appendChange(l.appendText(b, x, end), pen, style{})
}
