package ptyd

import (
	"runtime"
	"runtime/debug"
	"time"
)

// A holder starts with the collector off: its first run costs more memory than
// a quiet holder ever frees, and once it has run it wakes every two minutes.
// It is on only during real work, and a pause ends with a last collection.
const (
	// Work is a rough count of bytes allocated. The heap is measured after each lookAfter of it.
	frameWork   = 4 << 10
	pictureWork = 16 << 10
	lookAfter   = 64 << 10
	// worthCollecting is about what the collector's own tables take.
	worthCollecting = 768 << 10
	// lineBytes is a usual line of scrollback, which is growth but not garbage.
	lineBytes = 100

	// busyGCPercent lets the heap reach 1 MiB, or a quarter more than is live.
	busyGCPercent = 25
	quietAfter    = 500 * time.Millisecond
)

type memory struct {
	done int
	// live is the heap's size after the last collection, and liveLines the
	// scrollback's length then. lines is its length now.
	live, liveLines, lines int
	// due is when the holder counts as quiet again, or zero while it is.
	due time.Time
}

func heapSize() int {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func (m *memory) work(now time.Time, amount int) {
	if m.due.IsZero() {
		if m.done += amount; m.done < lookAfter {
			return
		}
		if m.done = 0; heapSize() < m.live+max(m.lines-m.liveLines, 0)*lineBytes+worthCollecting {
			return
		}
		debug.SetGCPercent(busyGCPercent)
	}
	m.due = now.Add(quietAfter)
}

func (m *memory) tend(now time.Time) {
	if m.due.IsZero() || now.Before(m.due) {
		return
	}
	// In this order: a collection that ends with the collector off looks like a
	// huge heap to the runtime, which then gives its tables 2 MiB pages.
	debug.FreeOSMemory()
	debug.SetGCPercent(-1)
	*m = memory{live: heapSize(), liveLines: m.lines, lines: m.lines}
}
