package prompts

import (
	"strings"
	"testing"
)

func TestEveryWaitIsAnItemAndNoAnswerStrays(t *testing.T) {
	for seed := range uint64(300) {
		var trace strings.Builder
		if err := Run(seed, &trace); err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, &trace)
		}
	}
}

func TestTheChecksNoticeABrokenDriver(t *testing.T) {
	for complaint, sabotage := range map[string]func(*world){
		"reached another request": func(w *world) { w.sameLaunch = true },
		"items for":               func(w *world) { w.deaf = true },
	} {
		noticed := false
		for seed := uint64(0); seed < 500 && !noticed; seed++ {
			w := newWorld(seed, nil)
			sabotage(w)
			err := w.run()
			noticed = err != nil && strings.Contains(err.Error(), complaint)
		}
		if !noticed {
			t.Errorf("no seed ended with %q", complaint)
		}
	}
}
