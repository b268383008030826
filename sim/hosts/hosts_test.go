package hosts

import (
	"flag"
	"os"
	"strings"
	"testing"
)

var (
	seeds  = flag.Uint64("seeds", 40, "how many seeds to run")
	replay = flag.Uint64("replay", 0, "a seed to trace")
)

func TestAgentsMoveAndMailArrivesWhateverTheSyncDoes(t *testing.T) {
	if *replay != 0 {
		t.Fatal(Run(*replay, os.Stdout))
	}
	for seed := range *seeds {
		if err := Run(seed+1, nil); err != nil {
			t.Errorf("seed %d: %v", seed+1, err)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	var first, second strings.Builder
	_, _ = Run(7, &first), Run(7, &second)
	if first.String() != second.String() || !strings.Contains(first.String(), "is moved") {
		t.Error("two runs of one seed differ, or move nothing")
	}
}

func TestTheCheckersNoticeASyncThatLosesFiles(t *testing.T) {
	for lost, symptom := range map[string]string{".custody": "runs twice", "/inbox/": "was lost", "/archive/": "does not run"} {
		noticed := false
		for seed := uint64(1); seed <= 40 && !noticed; seed++ {
			w := newWorld(seed, nil)
			w.lossy = func(path string) bool { return strings.Contains(path, lost) }
			err := w.run()
			noticed = err != nil && strings.Contains(err.Error(), symptom)
		}
		if !noticed {
			t.Errorf("losing %s files never ends in %q", lost, symptom)
		}
	}
}
