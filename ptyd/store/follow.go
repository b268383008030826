package store

import (
	"bytes"
	"io"
	"os"
	"slices"
	"time"
)

// Follower reads an event log as it grows, is cut, or begins anew.
type Follower struct {
	path string
	// file stays open so that the last events of a deleted log are still read.
	file     *os.File
	size     int64
	modified time.Time
	// last is the latest line returned, and end the offset after it.
	last []byte
	end  int
}

// Follow starts at the beginning of a session's log, which need not exist yet.
func (r Root) Follow(id ID) *Follower { return &Follower{path: r.EventLog(id)} }

// Next returns the whole lines that are new since the last call.
func (f *Follower) Next() [][]byte {
	lines := f.read()
	if f.file == nil || !leadsTo(f.path, int(f.file.Fd())) {
		f.Close()
		f.file, _ = os.Open(f.path) // Nil until there is a log again.
		f.size = 0
		lines = append(lines, f.read()...)
	}
	return lines
}

func (f *Follower) read() [][]byte {
	info, err := f.file.Stat()
	if err != nil || info.Size() == f.size && info.ModTime().Equal(f.modified) {
		return nil
	}
	f.size, f.modified = info.Size(), info.ModTime()
	data, _ := io.ReadAll(io.NewSectionReader(f.file, 0, f.size))
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	start := f.end
	if start > len(data) || !bytes.HasSuffix(data[:start], f.last) {
		start = 0
		if i := bytes.LastIndex(data, f.last); i >= 0 {
			start = i + len(f.last)
		}
	}
	lines := slices.Collect(bytes.Lines(data[start:]))
	if f.end = len(data); len(lines) > 0 {
		f.last = bytes.Clone(lines[len(lines)-1])
	}
	return lines
}

// Close lets go of the log.
func (f *Follower) Close() { _ = f.file.Close() }
