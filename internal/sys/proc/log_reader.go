package proc

import (
	"bytes"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/internal/sys/fsys"
)

const (
	// anchorBytes of what was read last find the place again after a cut.
	anchorBytes = 4 << 10
	readBytes   = 256 << 10
)

// LogReader reads a task's log as it grows, through relaunches and CapLog.
type LogReader struct {
	path   string
	writer ID
	file   *os.File
	offset int64
	anchor []byte
	buffer []byte
}

// ReadLog returns a reader at the start of a log, which need not exist yet.
// Through writer, if it is known, the log is found after a rename or a deletion.
func ReadLog(path string, writer ID) *LogReader {
	return &LogReader{path: path, writer: writer, buffer: make([]byte, anchorBytes+readBytes)}
}

// Close releases the file.
func (r *LogReader) Close() {
	if r.file != nil {
		_ = r.file.Close()
	}
}

// CopyTo writes all that the log has gained since the last call.
func (r *LogReader) CopyTo(w io.Writer) error {
	for {
		// The successor is found first: once it exists, the old log is complete.
		next, err := r.successor()
		if err == nil && r.file != nil {
			err = r.drain(w)
		}
		if err != nil || next == nil {
			return err
		}
		r.Close()
		r.file = next
		r.rewind()
	}
}

// successor opens the log of the next launch, if there has been one.
func (r *LogReader) successor() (*os.File, error) {
	path := r.path
	if moved, found := FindMovedLog(path, r.writer); found {
		path = moved.Open
	}
	current, err := os.Open(path)
	if err != nil || r.file == nil {
		return current, fsys.IgnoreMissing(err)
	}
	if r.reads(current) {
		return nil, current.Close()
	}
	// After two relaunches, the previous log is one that has not been read either.
	previous, err := os.Open(r.path + ".1")
	if err != nil {
		return current, nil
	}
	if r.reads(previous) {
		return current, previous.Close()
	}
	return previous, current.Close()
}

func (r *LogReader) reads(f *os.File) bool {
	ours, _ := r.file.Stat()
	theirs, _ := f.Stat()
	return os.SameFile(ours, theirs)
}

// rewind goes to the first byte that is not in a hole left by CapLog.
func (r *LogReader) rewind() {
	offset, _ := r.file.Seek(0, unix.SEEK_DATA) // An empty file has none.
	r.offset, r.anchor = max(offset, 0), r.anchor[:0]
}

func (r *LogReader) drain(w io.Writer) error {
	for {
		// One read takes the anchor and what follows, so no cut can come between them.
		n, err := r.file.ReadAt(r.buffer, r.offset-int64(len(r.anchor)))
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		fresh, inPlace := bytes.CutPrefix(r.buffer[:n], r.anchor)
		if !inPlace {
			// A cut moves everything down by a multiple of its unit.
			if r.offset -= cutUnit; r.offset < int64(len(r.anchor)) {
				r.rewind()
			}
			continue
		}
		if len(fresh) == 0 {
			return nil
		}
		if _, err := w.Write(fresh); err != nil {
			return err
		}
		r.offset += int64(len(fresh))
		r.anchor = append(r.anchor[:0], r.buffer[max(n-anchorBytes, 0):n]...)
	}
}
