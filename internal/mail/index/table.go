package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"sort"
	"strings"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages/bus"
)

// key is what a message is found by: one of these, its idKey, or the name that it answers.
type key string

const (
	anyMessage key = "*"
	// unread is the parent of a message whose header has not been read, or was not all there.
	unread   key = "?"
	noParent key = ""
)

func idKey(id string) key { return key("#" + id) }

// entry is one message.
type entry struct {
	name   bus.Name
	parent key
}

func (e entry) has(k key) bool {
	return k == anyMessage || k == e.parent || k[0] == '#' && string(k[1:]) == e.name.ID()
}

const (
	nameBytes = len("1790000000000-k3m9xa.md")
	pairBytes = 2 * nameBytes
	rowBytes  = pairBytes + crc32.Size
	// A table up to smallTable is read whole, so that a large fleet's take no descriptors.
	smallTable = 64 << 10
)

// pair is a key, padded with spaces, and a name.
type pair string

func appendPair(data []byte, k key, name bus.Name) []byte {
	data = append(data, k...)
	for range nameBytes - len(k) {
		data = append(data, ' ')
	}
	return append(data, name...)
}

func pairOf(k key, name bus.Name) pair { return pair(appendPair(nil, k, name)) }

func (p pair) split() (key, bus.Name) {
	return key(strings.TrimRight(string(p[:nameBytes]), " ")), bus.Name(p[nameBytes:])
}

// table is the large file of an index: sorted pairs, searched where they lie.
// Each has a checksum that also covers its place and its table's Sum.
type table struct {
	shape
	file io.ReaderAt
}

// shape ties a head to its table.
type shape struct{ Messages, Rows, Sum uint32 }

var errDamaged = errors.New("the index is damaged")

func (s shape) checksum(row int, p []byte) uint32 {
	return crc32.Update(s.Sum+uint32(row), crc32.IEEETable, p)
}

func encodeTable(entries []entry) (shape, []byte) {
	pairs := make([]pair, 0, 3*len(entries))
	for _, e := range entries {
		if pairs = append(pairs, pairOf(anyMessage, e.name), pairOf(idKey(e.name.ID()), e.name)); e.parent != noParent {
			pairs = append(pairs, pairOf(e.parent, e.name))
		}
	}
	slices.Sort(pairs)
	data := make([]byte, len(pairs)*rowBytes)
	for i, p := range pairs {
		copy(data[i*rowBytes:], p)
	}
	s := shape{uint32(len(entries)), uint32(len(pairs)), crc32.ChecksumIEEE(data)}
	for i := range pairs {
		row := data[i*rowBytes:]
		binary.BigEndian.PutUint32(row[pairBytes:], s.checksum(i, row[:pairBytes]))
	}
	return s, data
}

func openTable(path string, s shape) (table, error) {
	size := int64(s.Rows) * int64(rowBytes)
	if size == 0 {
		return table{}, nil
	}
	if info, err := (fsys.OS{}).Stat(path); err != nil || info.Size != size {
		return table{}, errDamaged
	}
	if size <= smallTable {
		data, err := fsys.OS{}.ReadFile(path, smallTable)
		return table{s, bytes.NewReader(data)}, err
	}
	file, err := os.Open(path)
	return table{s, file}, err
}

func (t table) read(from, to int) ([]pair, error) {
	if from >= to {
		return nil, nil
	}
	data := make([]byte, (to-from)*rowBytes)
	if _, err := t.file.ReadAt(data, int64(from)*int64(rowBytes)); err != nil {
		return nil, errDamaged
	}
	pairs, text := make([]pair, to-from), string(data)
	for i := range pairs {
		row := data[i*rowBytes:]
		if binary.BigEndian.Uint32(row[pairBytes:]) != t.checksum(from+i, row[:pairBytes]) {
			return nil, errDamaged
		}
		pairs[i] = pair(text[i*rowBytes:][:pairBytes])
	}
	return pairs, nil
}

// query asks for the oldest names under a key, starting at from. A zero most means all.
type query struct {
	key  key
	from bus.Name
	most int
}

func (t table) find(q query) (names []bus.Name, failure error) {
	place := func(name bus.Name) int {
		wanted := pairOf(q.key, name)
		return sort.Search(int(t.Rows), func(i int) bool {
			row, err := t.read(i, i+1)
			failure = errors.Join(failure, err)
			return err != nil || row[0] >= wanted
		})
	}
	first, end := place(q.from), place("~")
	if q.most > 0 {
		end = min(end, first+q.most)
	}
	pairs, err := t.read(first, end)
	for _, p := range pairs {
		names = append(names, bus.Name(p[nameBytes:]))
	}
	return names, errors.Join(failure, err)
}

func (t table) entries() ([]entry, error) {
	pairs, err := t.read(0, int(t.Rows))
	entries, parents := make([]entry, 0, t.Messages), map[bus.Name]key{}
	for _, p := range pairs {
		if k, name := p.split(); k == anyMessage {
			entries = append(entries, entry{name: name})
		} else if !strings.HasPrefix(string(k), "#") {
			parents[name] = k
		}
	}
	for i := range entries {
		entries[i].parent = parents[entries[i].name]
	}
	return entries, err
}
