package screen

import (
	"encoding/binary"
	"iter"
	"slices"
)

const (
	blockBytes = 16 << 10
	// maxHistoryBytes is reached before ScrollbackLines only by very wide rows
	// in which most columns have a colour or combining marks of their own.
	maxHistoryBytes = 32 << 20
	// maxWrappedBytes bounds a history of more rows than ScrollbackLines, which
	// output without line ends would otherwise grow to the limit above.
	maxWrappedBytes = 2 << 20
)

// history is the scrollback: encoded rows packed into blocks. The oldest block
// is reused for the newest rows, so a full history allocates nothing.
//
// It counts lines, not the rows that they wrap into, and wraps them anew only
// when it is read. So a resize costs the same however long it is, and loses nothing.
type history struct {
	blocks  []block
	expired int // Lines at the start of the first block that no longer count.
	count   int // Lines that have ended.
	rows    int // With those of the expired lines.
	bytes   int
	spare   []byte
	scratch []byte
}

type block struct {
	data       []byte
	rows, ends int
	// stale is how many rows at its start were wrapped for another width.
	stale int
}

// push adds a row that has scrolled off, at the cost of the oldest line.
func (h *history) push(l *line) {
	h.add(l)
	if h.count > ScrollbackLines && !l.wrapped {
		h.expireOldest()
	}
	if grew := h.blocks[len(h.blocks)-1].rows == 1; grew && h.bytes > maxWrappedBytes && h.rows-h.blocks[0].rows > ScrollbackLines {
		h.dropBlock()
	}
}

// add takes a row that a resize has moved up, and may soon take back.
func (h *history) add(l *line) {
	h.scratch = l.encode(h.scratch[:0])
	if n := len(h.blocks); n == 0 || len(h.blocks[n-1].data)+len(h.scratch) > cap(h.blocks[n-1].data) {
		h.addBlock(len(h.scratch))
	}
	last := &h.blocks[len(h.blocks)-1]
	last.data = append(last.data, h.scratch...)
	last.rows++
	h.rows++
	if !l.wrapped {
		last.ends++
		h.count++
	}
	if h.count > ScrollbackLines+MaxRows {
		h.expireOldest()
	}
	for h.bytes > maxHistoryBytes {
		h.dropBlock()
	}
}

func (h *history) addBlock(need int) {
	data := h.spare
	if h.spare = nil; cap(data) < need {
		data = make([]byte, 0, max(need, blockBytes))
	}
	h.blocks = append(h.blocks, block{data: data})
	h.bytes += cap(data)
}

func (h *history) expireOldest() {
	h.count--
	for h.expired++; h.expired > h.blocks[0].ends; {
		h.dropBlock()
	}
}

func (h *history) dropBlock() {
	first := h.blocks[0]
	h.count -= max(first.ends-h.expired, 0)
	h.expired = max(h.expired-first.ends, 0)
	h.rows, h.bytes, h.spare = h.rows-first.rows, h.bytes-cap(first.data), first.data[:0]
	h.blocks = slices.Delete(h.blocks, 0, 1)
}

// widthChanged marks every row as wrapped for another width.
func (h *history) widthChanged() {
	for i := range h.blocks {
		h.blocks[i].stale = h.blocks[i].rows
	}
}

// takeBack removes and returns the rows of the newest n lines, and of an
// unfinished one after them. Of a huge line it takes only the end.
func (h *history) takeBack(n, cells int) (rows []*line) {
	defer func() { slices.Reverse(rows) }()
	for len(h.blocks) > 0 {
		b := &h.blocks[len(h.blocks)-1]
		starts := b.starts()
		for _, start := range slices.Backward(starts) {
			if b.data[start]&lineWrapped == 0 {
				if n == 0 || h.count == 0 {
					return rows
				}
				n, b.ends, h.count = n-1, b.ends-1, h.count-1
			}
			l, data := &line{}, record(b.data[start:])
			l.decode(&data)
			rows, b.data, b.rows, h.rows = append(rows, l), b.data[:start], b.rows-1, h.rows-1
			b.stale = min(b.stale, b.rows)
			if cells -= len(l.text); cells < 0 && b.rows > 0 {
				return rows
			}
		}
		h.bytes, h.spare = h.bytes-cap(b.data), b.data
		h.blocks = slices.Delete(h.blocks, len(h.blocks)-1, len(h.blocks))
	}
	return rows
}

// starts lists where each row begins.
func (b *block) starts() []int {
	var l line
	starts := make([]int, 0, b.rows)
	for data := record(b.data); len(data) > 0; l.decode(&data) {
		starts = append(starts, len(b.data)-len(data))
	}
	return starts
}

// last yields the rows of the newest n lines at a width, oldest first, each
// valid until the next. ScrollbackLines stands for all.
func (h *history) last(n, cols int) iter.Seq[*line] {
	return func(yield func(*line) bool) {
		skip, more := h.expired, n > 0
		if n < ScrollbackLines {
			skip += max(0, h.count-n)
		}
		f := flow{cols: cols, row: &line{}, full: func(row *line) *line {
			more = more && yield(row)
			row.clear()
			return row
		}}
		var l line
		for _, b := range h.blocks {
			if skip > b.ends {
				skip -= b.ends
				continue
			}
			for i, data := 0, record(b.data); more && i < b.rows; i++ {
				switch l.decode(&data); {
				case skip > 0 && l.wrapped:
				case skip > 0:
					skip--
				case len(f.row.text) == 0 && (i >= b.stale || !l.wrapped && len(l.text) <= cols):
					more = yield(&l)
				default:
					f.add(&l, -1)
				}
			}
		}
		if len(f.row.text) > 0 {
			f.endRow(true)
		}
	}
}

// The flags of an encoded line.
const (
	lineWrapped = 1 << iota
	lineUnicode
)

// encode appends flags, text, spans and glyphs. A span is its start, a mask of
// the style's fields that are set, and those fields.
func (l *line) encode(b []byte) []byte {
	var flags byte
	if l.wrapped {
		flags |= lineWrapped
	}
	if l.unicode {
		flags |= lineUnicode
	}
	b = appendNumber(append(b, flags), len(l.text))
	b = appendNumber(append(b, l.text...), len(l.spans))
	for i := range l.spans {
		sp := &l.spans[i]
		b = append(appendNumber(b, int(sp.start)), 0)
		if sp.style == (style{}) {
			continue
		}
		mask := len(b) - 1
		field := func(bit byte, value uint32) {
			if value != 0 {
				b[mask] |= 1 << bit
				b = appendNumber(b, int(value))
			}
		}
		field(0, uint32(sp.style.fg))
		field(1, uint32(sp.style.bg))
		field(2, uint32(sp.style.ul))
		field(3, uint32(sp.style.attrs))
	}
	if !l.unicode {
		return b
	}
	for x, code := range l.text {
		if hasGlyph(code) {
			g := l.glyphs[x]
			b = append(appendNumber(appendNumber(b, int(g.base)), len(g.marks)), g.marks...)
		}
	}
	return b
}

func appendNumber(b []byte, n int) []byte { return binary.AppendUvarint(b, uint64(n)) }

func (l *line) decode(r *record) {
	l.clear()
	flags := r.number()
	l.wrapped = flags&lineWrapped != 0
	l.text = append(l.text, r.bytes()...)
	for range r.number() {
		start, mask := r.number(), r.number()
		var fields [4]int
		for bit := range fields {
			if mask&(1<<bit) != 0 {
				fields[bit] = r.number()
			}
		}
		st := style{color(fields[0]), color(fields[1]), color(fields[2]), attrs(fields[3])}
		l.spans = append(l.spans, span{int32(start), st})
	}
	if flags&lineUnicode == 0 {
		return
	}
	for x, code := range l.text {
		if hasGlyph(code) {
			l.setGlyph(x, glyph{rune(r.number()), string(r.bytes())})
		}
	}
}

// record is the unread part of a block.
type record []byte

func (r *record) number() int {
	n, size := binary.Uvarint(*r)
	*r = (*r)[size:]
	return int(n)
}

func (r *record) bytes() []byte {
	n := r.number()
	b := (*r)[:n]
	*r = (*r)[n:]
	return b
}
