package mail

import (
	"bytes"
	"flag"
	"strings"
	"testing"
)

var seeds = flag.Uint64("seeds", 100, "how many seeds to run")

func TestMailSurvivesFaults(t *testing.T) {
	for seed := range *seeds {
		if err := Run(seed, nil); err != nil {
			var trace bytes.Buffer
			_ = Run(seed, &trace)
			lines := strings.Split(trace.String(), "\n")
			t.Fatalf("%v\n%s", err, strings.Join(lines[max(len(lines)-60, 0):], "\n"))
		}
	}
}

func TestSeedReplaysExactly(t *testing.T) {
	var first, second, other bytes.Buffer
	_, _, _ = Run(7, &first), Run(7, &second), Run(8, &other)
	if first.String() != second.String() || first.String() == other.String() {
		t.Fatal("a trace must depend on its seed and on nothing else")
	}
}

func TestCheckersNoticeABrokenSession(t *testing.T) {
	for complaint, sabotage := range map[string]func(*session){
		"arrived twice":  func(s *session) { s.forgetful = true },
		"was lost":       func(s *session) { s.boastful, s.w.rates.droppedNotice = true, 1 },
		"was spent":      func(s *session) { s.spendsMail = true },
		"out of order":   func(s *session) { s.boastful = true },
		"counted before": func(s *session) { s.terminal.hidesFlushes = true },
		"was counted":    func(s *session) { s.terminal.hidesQueue = true },
		"in flight":      func(s *session) { s.terminal.hidesQueue, s.terminal.canonical = true, false },
		"draft touched":  func(s *session) { s.secretive = true },
	} {
		noticed := false
		for seed := uint64(0); seed < 500 && !noticed; seed++ {
			w := newWorld(seed, nil)
			sabotage(w.session)
			err := w.run()
			noticed = err != nil && strings.Contains(err.Error(), complaint)
		}
		if !noticed {
			t.Errorf("no seed ended with %q", complaint)
		}
	}
}
