package sim

import (
	"bytes"
	"runtime"
	"runtime/debug"
	"testing"
)

func TestAThousandSeedsHold(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	const runs = 1000
	steps, failure := Batch{First: 1, Runs: runs}.Run()
	if failure != nil {
		t.Fatalf("%s%v", failure.Before, failure)
	}
	if steps < 500*runs {
		t.Errorf("a seed takes only %d steps", steps/runs)
	}
}

func TestATraceDependsOnItsSeedAlone(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	trace := func(cores int, first, runs uint64) []byte {
		runtime.GOMAXPROCS(cores)
		var out bytes.Buffer
		_, _ = Batch{First: first, Runs: runs, Trace: &out}.Run()
		return out.Bytes()
	}
	const first, runs = 31, 12
	var apart []byte
	for seed := range uint64(runs) {
		apart = append(apart, trace(1, first+seed, 1)...)
	}
	if !bytes.Equal(apart, trace(8, first, runs)) {
		t.Error("seeds run one by one on one core, and together on eight, give different traces")
	}
	if bytes.Equal(trace(1, 1, 1)[len("seed 1"):], trace(1, 2, 1)[len("seed 2"):]) {
		t.Error("two seeds give the same trace")
	}
}
