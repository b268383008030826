package ptyd

import (
	"runtime/debug"
	"time"
)

// A holder starts with the collector off: its first run costs more memory than
// a quiet holder ever frees, and once it has run it wakes every two minutes.
// It is on only during real work, and a pause ends with a last collection.
const (
	// Work is a rough count of bytes allocated.
	frameWork   = 4 << 10
	pictureWork = 16 << 10
	busyWork    = 128 << 10

	// busyGCPercent lets the heap reach 1 MiB, or a quarter more than is live.
	busyGCPercent = 25
	quietAfter    = 500 * time.Millisecond
)

type memory struct {
	done int
	// due is when the holder counts as quiet again, or zero while it is.
	due time.Time
}

func (m *memory) work(now time.Time, amount int) {
	if m.due.IsZero() {
		if m.done += amount; m.done < busyWork {
			return
		}
		debug.SetGCPercent(busyGCPercent)
	}
	m.due = now.Add(quietAfter)
}

func (m *memory) tend(now time.Time) {
	if !m.due.IsZero() && !now.Before(m.due) {
		*m = memory{}
		debug.SetGCPercent(-1)
		debug.FreeOSMemory()
	}
}
