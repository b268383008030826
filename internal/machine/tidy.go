package machine

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// worthTidying is far more than a targeted pass allocates.
	worthTidying = 4 << 20
	quietAfter   = 500 * time.Millisecond
)

// tidier gives a large pass's garbage back to the system once the passes have
// paused. An idle Go program would keep it for minutes.
type tidier struct {
	// allocated is the total when the timer was last set.
	allocated uint64
	timer     *time.Timer
}

func (t *tidier) afterPass() {
	total := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(total)
	if total[0].Value.Uint64()-t.allocated < worthTidying {
		return
	}
	if t.timer != nil {
		t.timer.Stop()
	}
	t.allocated, t.timer = total[0].Value.Uint64(), time.AfterFunc(quietAfter, debug.FreeOSMemory)
}
