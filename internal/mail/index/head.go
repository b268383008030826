package index

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"strings"

	"github.com/st2/st2/internal/sys/dirlog"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages/bus"
)

const (
	headMagic     = "st2.mail-index.v1\n"
	mostHeadBytes = 1 << 20
)

// head is the small file of an index, which changes with its folder.
type head struct {
	marks
	folder string
	// recent holds the messages that are not in the table.
	recent []entry
}

// marks say what the index is good for.
type marks struct {
	// Stamp is the folder's, or zero if a file could still arrive without changing it.
	Stamp  fsys.Info
	Cursor dirlog.Cursor
	Table  shape
}

func (h head) encode() []byte {
	data, _ := binary.Append([]byte(headMagic), binary.BigEndian, h.marks) // Its size is fixed.
	data = append(append(data, h.folder...), 0)
	for _, e := range h.recent {
		data = appendPair(data, e.parent, e.name)
	}
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

// readHead returns the zero head for a file that is not whole.
func readHead(path string) (h head, file []byte) {
	file, err := fsys.OS{}.ReadFile(path, mostHeadBytes)
	end := len(file) - crc32.Size
	if err != nil || end < 0 || binary.BigEndian.Uint32(file[end:]) != crc32.ChecksumIEEE(file[:end]) {
		return head{}, nil
	}
	data, known := bytes.CutPrefix(file[:end], []byte(headMagic))
	size, err := binary.Decode(data, binary.BigEndian, &h.marks)
	if !known || err != nil {
		return head{}, nil
	}
	folder, pairs, _ := strings.Cut(string(data[size:]), "\x00")
	for h.folder = folder; len(pairs) >= pairBytes; pairs = pairs[pairBytes:] {
		parent, name := pair(pairs[:pairBytes]).split()
		if !bus.IsName(string(name)) {
			return head{}, nil
		}
		h.recent = append(h.recent, entry{name, parent})
	}
	return h, file
}
