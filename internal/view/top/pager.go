package top

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// paragraph is one line of text, however long.
type paragraph struct {
	// lead stands before its first row, and hang, or else spaces, before the others.
	lead, hang string
	// words holds no control character but tabs.
	words string
	pen   pen
	// exact keeps every space, where prose is broken between words.
	exact bool
}

type text []paragraph

// narrowest is the least room in which text counts as shown.
const narrowest = 8

// rows wraps by the wider of the two measures that terminals use, so that none pushes text over the edge.
func (p paragraph) rows(width int) []string {
	indent := ansi.StringWidth(p.lead)
	words, room := strings.ReplaceAll(p.words, "\t", "    "), max(width-indent, narrowest)
	if !p.exact {
		words = ansi.WrapWc(words, room, "")
	}
	rows := strings.Split(ansi.HardwrapWc(words, room, true), "\n")
	lead := p.lead
	for i, row := range rows {
		rows[i] = lead + p.pen.on(row)
		lead = cmp.Or(p.hang, strings.Repeat(" ", indent))
	}
	return rows
}

// pager scrolls a text, and knows how much of it has been on the screen.
type pager struct {
	text text
	// rows is the text at that width.
	rows          []string
	width, height int
	top           int
	// atEnd keeps the last row in view as the text grows.
	atEnd bool
	// seen counts the rows from the first that have been shown, with none skipped.
	seen int
}

func (p *pager) set(t text) { p.text, p.rows = t, nil }

func (p *pager) fit(width, height int) {
	if p.rows == nil || width != p.width {
		whole := p.whole()
		p.rows, p.width, p.seen = []string{}, width, 0
		for _, paragraph := range p.text {
			p.rows = append(p.rows, paragraph.rows(width)...)
		}
		if whole {
			p.seen = len(p.rows)
		}
	}
	if p.height = height; p.atEnd || p.top > p.lastTop() {
		p.top = p.lastTop()
	}
	if p.top <= p.seen && width >= 3*narrowest {
		p.seen = max(p.seen, min(p.top+height, len(p.rows)))
	}
}

func (p *pager) whole() bool  { return len(p.rows) > 0 && p.seen == len(p.rows) }
func (p *pager) lastTop() int { return max(len(p.rows)-p.height, 0) }

func (p *pager) scroll(by int) {
	if by != 0 {
		p.top = max(min(p.top+by, p.lastTop()), 0)
		p.atEnd = p.top == p.lastTop() && (p.atEnd || p.top > 0)
	}
}

func (p *pager) visible() []string { return p.rows[p.top:min(p.top+p.height, len(p.rows))] }

// place is empty if all of the text is in view.
func (p *pager) place() string {
	if p.lastTop() == 0 {
		return ""
	}
	return fmt.Sprintf("%d-%d of %d", p.top+1, p.top+p.height, len(p.rows))
}
