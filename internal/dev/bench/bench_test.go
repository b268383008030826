//go:build linux

package bench_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

// newBench returns a home, and the benchmark's program and first arguments.
func newBench(t *testing.T) (*testkit.Home, string, []string) {
	t.Helper()
	program := filepath.Join(testkit.Bin(t), "bench", "bench")
	if out, err := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", program, "./run").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	home := testkit.NewHome(t)
	return home, program, []string{"--bin", testkit.Bin(t), "--dir", home.Dir, "--peers="}
}

func wantNothingLeft(t *testing.T, home *testkit.Home) {
	t.Helper()
	folders, _ := filepath.Glob(filepath.Join(home.Dir, "st2b*"))
	if pids := home.Processes(); len(pids) > 0 || len(folders) > 0 {
		t.Errorf("left the processes %v and the folders %v", pids, folders)
	}
}

func TestAQuickRunGivesFiguresAndLeavesNothing(t *testing.T) {
	home, program, args := newBench(t)
	groups := []string{"fleet", "shapes", "terminals", "delivery", "idle", "sleep", "mail", "catalog", "commands", "scale", "web", "sim"}
	for group, program := range map[string]string{"render": "git", "hosts": "syncthing"} {
		if _, err := exec.LookPath(program); err == nil {
			groups = append(groups, group)
		}
	}
	table := home.Run(program, append(args, "--quick", "--sizes=3", "--peer-sizes=3", "--groups="+strings.Join(groups, ","))...)
	for _, group := range groups {
		if !strings.Contains(table, "\n| "+group+" | ") {
			t.Errorf("no row of %s in\n%s", group, table)
		}
	}
	wantNothingLeft(t, home)
}

func TestCtrlCLeavesNothing(t *testing.T) {
	home, program, args := newBench(t)
	cmd := home.Command(program, append(args, "--groups=fleet", "--sizes=20")...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "the fleet runs", func() bool { return len(home.Processes()) > 20 })
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if cmd.Wait() == nil {
		t.Error("an interrupted run exited with 0")
	}
	wantNothingLeft(t, home)
}
