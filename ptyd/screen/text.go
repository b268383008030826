package screen

import (
	"bytes"
	"iter"
	"strings"
)

// TextOptions choose what Text returns.
type TextOptions struct {
	Styled     bool // With SGR codes; each row starts and ends with the default pen.
	Scrollback bool
}

// Text returns the rows on show, without trailing spaces, trailing empty rows
// or a final newline.
func (s *Screen) Text(options TextOptions) string {
	above := 0
	if options.Scrollback {
		above = ScrollbackLines
	}
	return s.text(above, options.Styled)
}

// LastLines returns the last n rows of the plain text, scrollback included.
func (s *Screen) LastLines(n int) []string {
	above := n
	if s.text(0, false) == "" {
		above = ScrollbackLines // Any number of empty rows may have to be passed.
	}
	text := s.text(above, false)
	if text == "" {
		return nil
	}
	lines := strings.Split(text, "\n")
	return lines[clamp(len(lines)-n, 0, len(lines)):]
}

// RowText returns the plain text of a row, counted from 0, without trailing
// spaces. Off the screen it is empty.
func (s *Screen) RowText(row int) string {
	if row < 0 || row >= s.rows {
		return ""
	}
	l := s.page.lines[row]
	return string(l.appendText(nil, 0, l.textEnd()))
}

// CursorSplit cuts the cursor's row at the cursor. The left part keeps its
// spaces, and is the whole row while a wrap is pending.
func (s *Screen) CursorSplit() (left, right string) {
	l := s.line()
	x := min(s.x, len(l.text))
	left = string(l.appendText(nil, 0, x)) + strings.Repeat(" ", s.x-x)
	return left, string(l.appendText(nil, x, max(x, l.textEnd())))
}

func (s *Screen) text(above int, styled bool) string {
	var b []byte
	for l := range s.withHistory(above, s.page.lines) {
		if styled {
			b = l.appendStyled(b, l.inkEnd(), nil)
		} else {
			b = l.appendText(b, 0, l.textEnd())
		}
		b = append(b, '\n')
	}
	return string(bytes.TrimRight(b, "\n"))
}

// withHistory yields the last n lines of the scrollback and then the given ones.
func (s *Screen) withHistory(n int, lines []*line) iter.Seq[*line] {
	return func(yield func(*line) bool) {
		for l := range s.history.last(n, s.cols) {
			if !yield(l) {
				return
			}
		}
		for _, l := range lines {
			if !yield(l) {
				return
			}
		}
	}
}
