package top

import (
	"fmt"
	"strings"

	"github.com/st2/st2/internal/view"
	"github.com/st2/st2/messages/bus"
)

// A tile is at least this large, where the terminal allows.
const tileWidth, tileHeight = 58, 7

const gutter = 3

func (m *model) gridShape() (columns, rows int) {
	count := max(len(m.rows), 1)
	columns = max(min(m.width/tileWidth, count), 1)
	// The footer is left out, so that a notice moves no tile to another screenful.
	rows = max(min((m.height-headerHeight-1)/tileHeight, (count+columns-1)/columns), 1)
	return min(columns, (count+rows-1)/rows), rows
}

// tiles lists the screenful of agents that holds the cursor.
func (m *model) tiles() []*agent {
	columns, rows := m.gridShape()
	first := m.cursor - m.cursor%(columns*rows)
	return m.rows[first:min(first+columns*rows, len(m.rows))]
}

func (m *model) grid(height int) (lines []string) {
	columns, rows := m.gridShape()
	tiles, width := m.tiles(), (m.width+gutter)/columns-gutter
	for row := range rows {
		band := make([]string, height*(row+1)/rows-height*row/rows)
		for column := range columns {
			var tile []string
			if i := row*columns + column; i < len(tiles) {
				tile = m.tile(tiles[i], width, len(band))
			}
			for y, line := range fill(tile, len(band)) {
				if column > 0 {
					band[y] += faint.on(" │ ")
				}
				band[y] += cell(line, width)
			}
		}
		lines = append(lines, band...)
	}
	return lines
}

func (m *model) tile(a *agent, width, height int) []string {
	name, place := bold.on(bus.OneLine(a.Label())), ""
	if a == m.selected() {
		name, place = pen("1;7").on(bus.OneLine(a.Label())), fmt.Sprintf("%d of %d", m.cursor+1, len(m.rows))
	}
	title := strings.TrimSpace(name + " " + view.Paint(a.State.Urgency(), string(a.State)) + " " + a.doing())
	return append([]string{rule(title, place, width)}, m.screenOf(a, width, height-1)...)
}
