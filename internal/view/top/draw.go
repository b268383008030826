package top

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// pen is the parameters of an SGR code. The terminal's own sixteen colours suit any theme.
type pen string

const (
	bold    pen = "1"
	faint   pen = "2"
	reverse pen = "7"
	urgent  pen = "1;31"
	warning pen = "33"
	accent  pen = "36"
)

func (p pen) on(words string) string {
	if p == "" || words == "" {
		return words
	}
	return "\x1b[" + string(p) + "m" + words + "\x1b[m"
}

// cell fits text to a width.
func cell(words string, width int) string {
	words = ansi.Truncate(words, width, "…")
	return words + strings.Repeat(" ", max(width-ansi.StringWidth(words), 0))
}

// rule is a line across the screen with a title at its left, and perhaps a note at its right.
func rule(title, note string, width int) string {
	if note != "" {
		note = " " + note + " ─"
	}
	room := width - ansi.StringWidth(note)
	left := faint.on("──") + " " + ansi.Truncate(title, room-5, "…") + " "
	return left + faint.on(strings.Repeat("─", max(room-ansi.StringWidth(left), 0))+note)
}

// fill gives exactly height lines.
func fill(lines []string, height int) []string {
	filled := make([]string, max(height, 0))
	copy(filled, lines)
	return filled
}
