// Package fanout spreads many small jobs over the cores.
package fanout

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// perWorker is the fewest jobs that pay for a thread.
const perWorker = 16

// Each calls do for 0 to n-1, and returns when all have returned.
func Each(n int, do func(i int)) {
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			do(i)
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), n/perWorker) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
}
