package dirlog

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Past either, the Log starts anew.
const mostFolders, mostNames = 256, 4096

// Log watches each folder from the first question about it. It hears only what
// this machine does. The zero value is ready, and safe for concurrent use.
type Log struct {
	mu sync.Mutex
	fd int
	// folders is nil while there is no fd. It goes by watch, so a replaced folder is another.
	folders map[int]*folder
	names   int
}

type folder struct {
	first Cursor
	names []string
}

// Since holds every change that was complete before the call. What came before
// the cursor is then forgotten.
func (l *Log) Since(dir string, from Cursor) Changes {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.folders != nil && (!l.drain() || len(l.folders) > mostFolders) {
		l.reset()
	}
	f := l.watch(dir)
	if f == nil {
		return Changes{}
	}
	c := Changes{Next: Cursor{f.first.Epoch, f.first.Count + uint64(len(f.names))}}
	if c.Whole = from.Epoch == f.first.Epoch && f.first.Count <= from.Count && from.Count <= c.Next.Count; c.Whole {
		seen := int(from.Count - f.first.Count)
		f.first, f.names, l.names = from, slices.Delete(f.names, 0, seen), l.names-seen
		c.Names = slices.Clone(f.names)
	}
	return c
}

func (l *Log) watch(dir string) *folder {
	if l.folders == nil {
		fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
		if err != nil {
			return nil
		}
		l.fd, l.folders = fd, map[int]*folder{}
	}
	watch, err := unix.InotifyAddWatch(l.fd, dir, unix.IN_ONLYDIR|unix.IN_CREATE|unix.IN_DELETE|unix.IN_MOVE)
	if err != nil {
		return nil
	}
	if l.folders[watch] == nil {
		l.folders[watch] = &folder{first: Cursor{Epoch: rand.Uint64() | 1}}
	}
	return l.folders[watch]
}

// drain takes in the kernel's queue, and reports whether all of it could be kept.
func (l *Log) drain() bool {
	for buffer := make([]byte, 4<<10); l.names <= mostNames; {
		n, err := unix.Read(l.fd, buffer)
		if err != nil {
			return errors.Is(err, unix.EAGAIN)
		}
		for rest := buffer[:n]; len(rest) > 0; {
			var e unix.InotifyEvent
			size, err := binary.Decode(rest, binary.NativeEndian, &e)
			if err != nil || e.Mask&unix.IN_Q_OVERFLOW != 0 {
				return false
			}
			name := unix.ByteSliceToString(rest[size:][:e.Len])
			if f := l.folders[int(e.Wd)]; f != nil && name != "" && !strings.HasPrefix(name, ".") {
				f.names, l.names = append(f.names, name), l.names+1
			}
			rest = rest[size+int(e.Len):]
		}
	}
	return false
}

func (l *Log) reset() {
	if l.folders != nil {
		_ = unix.Close(l.fd) // Nothing was written.
	}
	l.folders, l.names = nil, 0
}

// Close frees the watches.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reset()
}
