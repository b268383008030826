package collector

import (
	"runtime"
	"runtime/metrics"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func collecting() bool {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64()) >= 0
}

func TestTheCollectorRestsAfterWorkAndComesBackForMore(t *testing.T) {
	RestWhenIdle()
	runtime.GC()
	testkit.Eventually(t, "the collector rests", func() bool { return !collecting() })
	var kept [][]byte
	for range 16 {
		kept = append(kept, make([]byte, headroom))
	}
	testkit.Eventually(t, "the collector works", collecting)
	runtime.KeepAlive(kept)
}
