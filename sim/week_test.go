package sim

import (
	"flag"
	"runtime/debug"
	"testing"
)

var (
	weekDays = flag.Int("days", 0, "simulate a team for so many days")
	weekSeed = flag.Uint64("seed", 1, "the seed of those days")
)

func TestAWeekOfATeam(t *testing.T) {
	if *weekDays == 0 {
		t.Skip("it takes minutes: add -days 7")
	}
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	result, err := Week{Seed: *weekSeed, Days: *weekDays}.Run()
	t.Logf("%d steps, %d jobs", result.Steps, result.Jobs)
	for _, s := range result.Stores {
		t.Logf("%-24s at most %6d files, %8d bytes", s.Name, s.Files, s.Bytes)
	}
	if err != nil {
		t.Fatal(err)
	}
}
