// Package collector tunes Go's runtime for a process that a host runs once for
// each agent, and that is nearly always idle.
package collector

import (
	"math"
	"runtime"
	"runtime/debug"
	"time"
)

const (
	// busyFor is how long the collector stays on once it has been needed.
	busyFor = 5 * time.Second
	// headroom is how far memory may grow before it is needed again.
	headroom = 3 << 20
)

// RestWhenIdle keeps the collector off between bursts of work. Once it has
// run, it would otherwise run every two minutes for ever.
func RestWhenIdle() { afterNextCollection(work) }

func afterNextCollection(do func()) {
	runtime.AddCleanup(new(*byte), func(do func()) { do() }, do)
}

func work() {
	debug.SetGCPercent(100)
	debug.SetMemoryLimit(math.MaxInt64)
	time.AfterFunc(busyFor, rest)
}

func rest() {
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	afterNextCollection(work)
	debug.SetMemoryLimit(int64(stats.Sys-stats.HeapReleased) + headroom)
	debug.SetGCPercent(-1)
}
