package daemon

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// A collection is worth its time for garbage of an eighth of the heap, and
	// at least leastTidied, which is many times what a targeted pass allocates.
	heapShare   = 8
	leastTidied = 1 << 20
	quietAfter  = 500 * time.Millisecond
)

// tidier gives a large pass's garbage back to the system once the passes have
// paused. An idle Go program would keep it for minutes.
type tidier struct {
	// allocated is the total when the timer was last set.
	allocated uint64
	timer     *time.Timer
}

func (t *tidier) afterPass() {
	heap := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(heap)
	total, live := heap[0].Value.Uint64(), heap[1].Value.Uint64()
	if total-t.allocated < max(leastTidied, live/heapShare) {
		return
	}
	if t.timer != nil {
		t.timer.Stop()
	}
	t.allocated, t.timer = total, time.AfterFunc(quietAfter, debug.FreeOSMemory)
}
