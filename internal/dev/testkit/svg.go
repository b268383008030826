package testkit

import (
	"bytes"
	"fmt"
	"html"
	"image/color"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

// The picture's measures are in pixels.
const (
	cellWidth, cellHeight, margin = 8.4, 17, 16
	background, foreground        = "#1c1f24", "#d7dae0"
)

var palette = [...]string{"#4b5263", "#f07178", "#8bd17c", "#e5c07b", "#61afef", "#c678dd", "#56c2d0", foreground}

// rareSigns gives those that few fonts have a look-alike.
var rareSigns = strings.NewReplacer("⎿", "└", "⏸", "‖")

// ScreenAsSVG draws a terminal's rows, given as text with SGR codes.
func ScreenAsSVG(screen string) []byte {
	lines := uv.NewStyledString(rareSigns.Replace(strings.TrimSuffix(screen, "\n"))).Lines(ansi.GraphemeWidth)
	var body bytes.Buffer
	columns := 0
	for y, line := range lines {
		x := 0
		for len(line) > 0 {
			words, width, pen := "", 0, line[0].Style
			// Viewers fold spaces, and fonts disagree on the width of what is not ASCII, so each word and sign is placed by itself.
			for len(line) > 0 && line[0].Style.Equal(&pen) && (words == "" || joins(words, line[0].Content)) {
				words, width, line = words+line[0].Content, width+line[0].Width, line[1:]
			}
			drawRun(&body, words, pen, x, y, width)
			x += width
		}
		columns = max(columns, x)
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14">
<rect width="100%%" height="100%%" rx="8" fill="%s"/>
%s</svg>
`, float64(columns)*cellWidth+2*margin, len(lines)*cellHeight+2*margin, background, &body)
}

func joins(words, next string) bool {
	return words[0] > ' ' && words[0] < 0x80 && len(next) == 1 && next != " " || next != "" && strings.HasPrefix(words, next)
}

func drawRun(out *bytes.Buffer, words string, pen uv.Style, column, row, width int) {
	ink, paper := hex(pen.Fg, foreground), hex(pen.Bg, background)
	if pen.Attrs&uv.AttrReverse != 0 {
		ink, paper = paper, ink
	}
	x, y, length := margin+float64(column)*cellWidth, margin+row*cellHeight, float64(width)*cellWidth
	if paper != background {
		fmt.Fprintf(out, `<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s" shape-rendering="crispEdges"/>`+"\n", x, y, length, cellHeight, paper)
	}
	if strings.TrimSpace(words) == "" {
		return
	}
	var look string
	if pen.Attrs&uv.AttrBold != 0 {
		look += ` font-weight="bold"`
	}
	if pen.Attrs&uv.AttrFaint != 0 {
		look += ` opacity=".55"`
	}
	if pen.Underline != uv.UnderlineNone {
		look += ` text-decoration="underline"`
	}
	fmt.Fprintf(out, `<text x="%.1f" y="%d" textLength="%.1f" fill="%s"%s>%s</text>`+"\n", x, y+13, length, ink, look, html.EscapeString(words))
}

func hex(c color.Color, unset string) string {
	switch c := c.(type) {
	case nil:
		return unset
	case ansi.BasicColor:
		return palette[int(c)%len(palette)]
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
