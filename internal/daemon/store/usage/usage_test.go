package usage

import (
	"os"
	"testing"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

type rig struct {
	*testing.T
	Store
	now time.Time
}

func newRig(t *testing.T) *rig {
	r, b := &rig{T: t, now: time.Date(2026, 9, 1, 21, 0, 0, 0, time.UTC)}, bus.Real()
	b.Now = func() time.Time { return r.now }
	r.Store = Open(b, scope.Scope{Catalog: "/cat", Host: "lab", State: t.TempDir()})
	return r
}

// start is a new driver that gives these readings.
func (r *rig) start(agent spec.AgentID, readings ...Reading) {
	r.Helper()
	m, err := r.Meter(agent)
	for _, reading := range readings {
		if err == nil {
			_, err = m.Add(reading)
		}
	}
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) expect(what string, want int64) {
	r.Helper()
	var got int64
	paths, _ := r.Files(time.Time{})
	for _, path := range paths {
		records, _ := r.Read(path)
		for _, record := range records {
			got += record.Total()
		}
	}
	if got != want {
		r.Errorf("%s: %d tokens, want %d", what, got, want)
	}
}

func in(n int64) Tokens { return Tokens{Input: n} }

func TestNothingCountsTwice(t *testing.T) {
	r := newRig(t)
	foreign, first := Reading{Key: "old", At: r.now.Add(-time.Hour), Tokens: in(1000)}, Reading{Key: "a", At: r.now, Tokens: in(10)}
	r.start("dev", foreign, first, first, Reading{Key: "a", At: r.now, Tokens: in(12)})
	r.expect("a reply that grows", 12)
	missed := Reading{Key: "b", At: r.now.Add(time.Second), Tokens: in(5)}
	r.now = r.now.Add(3 * day)
	r.start("dev", foreign, first, missed, Reading{Tokens: in(1)}, Reading{Tokens: in(1)})
	r.expect("a transcript that is read again", 19)

	step := in(7)
	r.start("ops", Reading{Key: "thread", Tokens: in(500), Step: &step}, Reading{Key: "thread", Tokens: in(520), Step: &step})
	r.start("ops", Reading{Key: "thread", Tokens: in(520), Step: &step}, Reading{Key: "thread", Tokens: in(7), Step: &step})
	r.expect("a conversation from before, resumed and begun again", 19+7+20+7)

	r.now = r.now.Add(spec.LongestBudget + 2*day)
	r.start("dev")
	r.expect("after the days have expired", 0)
}

func TestABudgetCoversItsAgentsUntilLocalMidnight(t *testing.T) {
	r := newRig(t)
	if err := r.Publish([]Budget{{Owner: "lead", Covers: []spec.AgentID{"dev", "lead"}, Tokens: 100, Per: day, Zone: 2 * time.Hour}}); err != nil {
		t.Fatal(err)
	}
	tally := r.Tally()
	expect := func(what string, low, spent bool) {
		t.Helper()
		if uses := tally.Over("dev"); len(uses) != 1 || uses[0].Low() != low || uses[0].Spent() != spent {
			t.Errorf("%s: %+v", what, uses)
		}
	}
	r.start("other", Reading{Tokens: in(500)})
	r.start("lead", Reading{Tokens: Tokens{Input: 9, Cached: 60, Output: 10}})
	expect("at 79", false, false)
	r.start("dev", Reading{Tokens: in(1)})
	expect("at 80", true, false)
	r.start("dev", Reading{Tokens: in(20)})
	expect("at 100", true, true)
	r.now = r.now.Add(time.Hour)
	expect("at midnight", false, false)
	if uses := tally.Over("other"); len(uses) != 0 {
		t.Errorf("another agent is under %+v", uses)
	}
	_ = os.WriteFile(r.budgets, []byte("[{"), 0o600)
	expect("unknown", true, true)
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"timeMs":1,"agent":"a","inp{"timeMs":2,"agent":"a","input":3}` + "\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		whole := []byte(`{"timeMs":9,"agent":"whole","input":3}` + "\n")
		if records := parse(append(data, whole...)); len(records) == 0 || records[len(records)-1].Agent != "whole" {
			t.Errorf("the line after it is lost: %+v", records)
		}
	})
}
