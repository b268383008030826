package history

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/fsnotify/fsnotify"

	"github.com/st2/st2/internal/sys/fsys"
)

// Follow passes on what Read would return, even if that is nothing, and then
// each later entry that q selects, until ctx ends or emit fails. It does not poll.
func (l Log) Follow(ctx context.Context, q Query, emit func([]Entry) error) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("cannot follow the history: %w", err)
	}
	defer watcher.Close()
	watch := func() error {
		if err := fsys.MkdirAll(l.fs, l.dir, 0o700, false); err != nil {
			return err
		}
		return watcher.Add(l.dir)
	}
	if err := watch(); err != nil {
		return fmt.Errorf("cannot follow the history: %w", err)
	}
	t := tail{log: l, filter: newFilter(q)}
	t.file, _ = os.Open(l.Current()) // There may be none yet.
	t.offset = sizeOf(t.file)
	defer func() { _ = t.file.Close() }()
	for err = emit(l.withoutRepeats(l.read(t.filter, t.file, t.offset), q)); err == nil; {
		select {
		case <-ctx.Done():
			return nil
		case <-watcher.Errors: // Events were lost, and the files say which.
		case event := <-watcher.Events:
			if event.Name == l.dir {
				err = watch() // Somebody has deleted the history.
			} else if filepath.Ext(event.Name) != segmentSuffix {
				continue
			}
		}
		if entries := slices.DeleteFunc(t.fresh(), l.endedBefore); len(entries) > 0 && err == nil {
			err = emit(entries)
		}
	}
	return err
}

// tail is a place in the segment that was current when it was last read.
type tail struct {
	log    Log
	filter filter
	file   *os.File
	offset int64
}

func (t *tail) fresh() []Entry {
	// The successor is found first: once it exists, the old segment is complete.
	next, err := os.Open(t.log.Current())
	entries := t.drain()
	if err != nil || sameFile(next, t.file) {
		_ = next.Close()
		return entries
	}
	_ = t.file.Close()
	t.file, t.offset = next, 0
	return append(entries, t.drain()...)
}

func (t *tail) drain() (entries []Entry) {
	if sizeOf(t.file) < t.offset {
		t.offset = 0 // Somebody has truncated it.
	}
	data, _ := io.ReadAll(io.NewSectionReader(t.file, t.offset, math.MaxInt64-t.offset))
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	t.offset += int64(len(data))
	for line := range bytes.Lines(data) {
		if e, ok := t.filter.entry(line); ok {
			entries = append(entries, e)
		}
	}
	return entries
}
