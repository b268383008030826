//go:build linux

package soak

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

// The test binary plays the soak's parts when it is started as one.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-test.") {
		os.Exit(Main())
	}
	os.Exit(m.Run())
}

func smallSoak(t *testing.T, args ...string) (string, error) {
	t.Helper()
	cmd := exec.Command(os.Args[0], append([]string{"-bin", testkit.Bin(t), "-seed", "1", "-agents", "2", "-tick", "50ms"}, args...)...)
	dir, err := os.MkdirTemp("", "st2t") //nolint:usetesting // t.TempDir is too long for socket paths.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	cmd.Env = append(os.Environ(), "TMPDIR="+dir)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestTheCheckerPassesAnUndisturbedFleet(t *testing.T) {
	t.Parallel()
	if out, err := smallSoak(t, "-duration", "0s", "-patience", "1200"); err != nil || !strings.Contains(out, "PASS") {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestTheCheckerCatchesEachSabotage(t *testing.T) {
	for _, crime := range sabotages {
		t.Run(string(crime), func(t *testing.T) {
			t.Parallel()
			out, err := smallSoak(t, "-duration", "0s", "-patience", "1200", "-sabotage", string(crime))
			if err == nil || !strings.Contains(out, "FAIL: "+string(crime)+":") {
				t.Fatalf("%v\n%s", err, out)
			}
		})
	}
}

func TestGrowthTellsALeakFromABurst(t *testing.T) {
	descriptors := gauge{"supervisor", "descriptors", 2}
	if _, err := (growth{descriptors: {5, 9, 9, 9, 9, 9, 9, 9, 40, 9, 40, 10}}).judge(); err != nil {
		t.Errorf("a burst: %v", err)
	}
	if _, err := (growth{descriptors: {5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}}).judge(); err == nil {
		t.Error("a leak passed")
	}
}
