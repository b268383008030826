// Package spool writes a log without ever waiting for its reader.
package spool

import (
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// queuedWrites and queuedBytes bound what waits. Past either, new writes are dropped and counted.
	queuedWrites = 1024
	queuedBytes  = 1 << 20
	// closeWait is how long a reader gets to take the rest.
	closeWait = 500 * time.Millisecond
)

// Writer passes writes on whole and in order, or drops them. It is safe for concurrent use.
type Writer struct {
	queue           chan []byte
	queued, dropped atomic.Int64
	done            chan struct{}
}

// New starts writing to out, whose errors are ignored: a log that fails has nowhere to say so.
func New(out io.Writer) *Writer {
	w := &Writer{queue: make(chan []byte, queuedWrites), done: make(chan struct{})}
	go func() {
		defer close(w.done)
		for text := <-w.queue; text != nil; text = <-w.queue {
			_, _ = out.Write(text)
			if w.queued.Add(-int64(len(text))) > 0 {
				continue
			}
			if n := w.dropped.Swap(0); n > 0 {
				fmt.Fprintf(out, "st2: %d bytes of this log were dropped while nobody read it\n", n)
			}
		}
	}()
	return w
}

func (w *Writer) Write(text []byte) (int, error) {
	if size := int64(len(text)); size > 0 && !w.offer(text) {
		w.dropped.Add(size)
	}
	return len(text), nil
}

func (w *Writer) offer(text []byte) bool {
	size := int64(len(text))
	if before := w.queued.Add(size) - size; before < queuedBytes {
		select {
		case w.queue <- slices.Clone(text):
			return true
		default:
		}
	}
	w.queued.Add(-size)
	return false
}

// Close waits for what has been written so far. It gives up on a reader that takes nothing.
func (w *Writer) Close() {
	deadline := time.After(closeWait)
	select {
	case w.queue <- nil:
	case <-deadline:
		return
	}
	select {
	case <-w.done:
	case <-deadline:
	}
}

// Standard returns writers for standard output and error, and the function
// that ends them. A regular file has no reader to wait for, and is written directly.
func Standard() (stdout, stderr io.Writer, end func()) {
	var spools []*Writer
	wrap := func(f *os.File) (io.Writer, os.FileInfo) {
		info, err := f.Stat()
		if err != nil || info.Mode().IsRegular() {
			return f, info
		}
		spools = append(spools, New(f))
		return spools[len(spools)-1], info
	}
	stdout, info := wrap(os.Stdout)
	if other, _ := os.Stderr.Stat(); os.SameFile(info, other) { // One queue keeps their order.
		stderr = stdout
	} else {
		stderr, _ = wrap(os.Stderr)
	}
	return stdout, stderr, func() {
		for _, w := range spools {
			w.Close()
		}
	}
}
