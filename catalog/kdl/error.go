package kdl

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Position is a place in a file. Line and Column count from 1, Column in
// characters.
type Position struct {
	Line, Column int
	// Text is the whole line, without its ending.
	Text string
}

// Locate finds a byte offset in src. Lines end as editors end them: at LF,
// CRLF or CR.
func Locate(src string, offset int) Position {
	before := src[:min(offset, len(src))]
	start := strings.LastIndexAny(before, "\r\n") + 1
	text := src[start:]
	if end := strings.IndexAny(text, "\r\n"); end >= 0 {
		text = text[:end]
	}
	return Position{
		Line:   1 + CountLines(before),
		Column: 1 + utf8.RuneCountInString(strings.TrimPrefix(before[start:], bom)),
		Text:   strings.TrimPrefix(text, bom),
	}
}

// CountLines counts the line endings in text.
func CountLines(text string) int {
	return strings.Count(text, "\n") + strings.Count(text, "\r") - strings.Count(text, "\r\n")
}

// Excerpt shows the line, indented and safe for a terminal, over a caret.
func (p Position) Excerpt() string {
	const margin = 60
	line := []rune(p.Text)
	column := min(p.Column-1, len(line))
	from := max(column-margin, 0)
	shown := strings.Map(func(r rune) rune {
		switch {
		case r == '\t':
			return ' '
		case !unicode.IsGraphic(r):
			return utf8.RuneError
		}
		return r
	}, string(line[from:min(column+margin, len(line))]))
	return "    " + shown + "\n    " + strings.Repeat(" ", column-from) + "^"
}

// Error is a fault in the syntax of a file.
type Error struct {
	File string
	Position
	Message string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d:%d: %s\n%s", e.File, e.Line, e.Column, e.Message, e.Excerpt())
}
