package history

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// An index is a cache of where each agent's lines are in an ended segment. It
// has a table of where each bucket starts, and then the buckets. A bucket is
// the segment's size, its places, and a checksum of both.
const (
	buckets    = 64
	word       = 4
	placeBytes = 3 * word
)

// place is a line that mentions an agent.
type place struct{ hash, offset, length uint32 }

var order = binary.LittleEndian

// linesOf yields the lines of an ended segment that may concern an agent, last first.
func (l Log) linesOf(agent spec.AgentID, s segment, file *os.File) iter.Seq[[]byte] {
	hash, size := crc32.ChecksumIEEE(quoted(agent)), uint32(sizeOf(file))
	saved, _ := os.Open(l.path(s, indexSuffix))
	places, ok := lookUp(saved, hash, size)
	_ = saved.Close()
	if !ok {
		data, _ := io.ReadAll(io.NewSectionReader(file, 0, int64(size)))
		index := buildIndex(data)
		_ = fsys.Replace(l.fs, l.path(s, indexSuffix), index, fsys.Write{Perm: 0o600}) // Or the next query builds it again.
		places, _ = lookUp(bytes.NewReader(index), hash, size)
	}
	return func(yield func([]byte) bool) {
		for _, p := range slices.Backward(places) {
			line := make([]byte, p.length)
			if _, err := file.ReadAt(line, int64(p.offset)); err == nil && !yield(line) {
				return
			}
		}
	}
}

func lookUp(index io.ReaderAt, hash, size uint32) (places []place, ok bool) {
	var span [2 * word]byte
	if _, err := index.ReadAt(span[:], int64(hash%buckets*word)); err != nil {
		return nil, false
	}
	start, end := order.Uint32(span[:]), order.Uint32(span[word:])
	if end < start || end-start < 2*word || end-start > size+2*word {
		return nil, false
	}
	bucket := make([]byte, end-start)
	_, err := index.ReadAt(bucket, int64(start))
	body := bucket[:len(bucket)-word]
	if err != nil || order.Uint32(body) != size || order.Uint32(bucket[len(body):]) != checksum(hash%buckets, body) {
		return nil, false
	}
	for p := range slices.Chunk(body[word:], placeBytes) {
		if len(p) == placeBytes && order.Uint32(p) == hash {
			places = append(places, place{hash, order.Uint32(p[word:]), order.Uint32(p[2*word:])})
		}
	}
	return places, true
}

func checksum(bucket uint32, body []byte) uint32 {
	return crc32.Update(bucket+1, crc32.IEEETable, body)
}

func buildIndex(data []byte) []byte {
	var sorted [buckets][]place
	offset := 0
	for line := range bytes.Lines(data) {
		for _, id := range mentioned(line) {
			hash := crc32.ChecksumIEEE(id)
			sorted[hash%buckets] = append(sorted[hash%buckets], place{hash, uint32(offset), uint32(len(line))})
		}
		offset += len(line)
	}
	index := make([]byte, (buckets+1)*word)
	for i, places := range sorted {
		start := len(index)
		order.PutUint32(index[i*word:], uint32(start))
		index = order.AppendUint32(index, uint32(len(data)))
		for _, p := range places {
			index = order.AppendUint32(order.AppendUint32(order.AppendUint32(index, p.hash), p.offset), p.length)
		}
		index = order.AppendUint32(index, checksum(uint32(i), index[start:]))
	}
	order.PutUint32(index[buckets*word:], uint32(len(index)))
	return index
}

// mentioned returns the quoted IDs of a line's agent and sender.
func mentioned(line []byte) (ids [][]byte) {
	for _, key := range []string{`,"agent":"`, `,"from":"`} {
		at := bytes.LastIndex(line, []byte(key))
		if at < 0 {
			continue
		}
		id := line[at+len(key)-1:]
		for i := 1; i < len(id); i++ {
			if id[i] == '\\' {
				i++
			} else if id[i] == '"' {
				ids = append(ids, id[:i+1])
				break
			}
		}
	}
	return slices.CompactFunc(ids, bytes.Equal)
}
