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
)

// history is the scrollback: encoded lines packed into blocks. The oldest
// block is reused for the newest lines, so a full history allocates nothing.
type history struct {
	blocks  []block
	expired int // Lines at the start of the first block that no longer count.
	count   int
	bytes   int
	spare   []byte
	scratch []byte
}

type block struct {
	data  []byte
	lines int
}

func (h *history) push(l *line) {
	h.scratch = l.encode(h.scratch[:0])
	if n := len(h.blocks); n == 0 || len(h.blocks[n-1].data)+len(h.scratch) > cap(h.blocks[n-1].data) {
		h.addBlock(len(h.scratch))
	}
	last := &h.blocks[len(h.blocks)-1]
	last.data = append(last.data, h.scratch...)
	last.lines++
	h.count++
	for h.count > ScrollbackLines || h.bytes > maxHistoryBytes {
		h.dropOldest()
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

func (h *history) dropOldest() {
	h.count--
	if h.expired++; h.expired == h.blocks[0].lines {
		h.spare, h.expired = h.blocks[0].data[:0], 0
		h.bytes -= cap(h.spare)
		h.blocks = slices.Delete(h.blocks, 0, 1)
	}
}

// last yields the newest n lines, oldest first, each valid until the next.
func (h *history) last(n int) iter.Seq[*line] {
	return func(yield func(*line) bool) {
		var l line
		skip := h.expired + max(0, h.count-n)
		for _, b := range h.blocks {
			if skip >= b.lines {
				skip -= b.lines
				continue
			}
			for data := record(b.data); len(data) > 0; {
				l.decode(&data)
				if skip > 0 {
					skip--
				} else if !yield(&l) {
					return
				}
			}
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
