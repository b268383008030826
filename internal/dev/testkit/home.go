package testkit

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// Patience bounds every wait. It is generous because only a failure spends it.
const Patience = 60 * time.Second

const pollEvery = 10 * time.Millisecond

// Home is a private home, state folder and catalog for one test.
type Home struct {
	t testing.TB
	// Dir is the working directory, and Catalog the value of $CATALOG.
	Dir, Catalog string
	Env          []string
}

// NewHome makes a Home and ends whatever was started in it when t finishes.
func NewHome(t testing.TB) *Home {
	t.Helper()
	// t.TempDir is too long for socket paths.
	dir, err := os.MkdirTemp("", "st2t") //nolint:usetesting // As above.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		sweep(dir)
		_ = os.RemoveAll(dir)
	})
	h := &Home{t: t, Dir: dir, Catalog: filepath.Join(dir, "cat"), Env: environ(Bin(t), dir)}
	if err := os.Mkdir(h.Catalog, 0o755); err != nil {
		t.Fatal(err)
	}
	return h
}

// markName is inherited by everything that a test starts, however detached.
// The LC_ prefix carries it through `pty run --isolate-env`.
const markName = "LC_ST2_TEST"

func environ(bin, dir string) []string {
	return []string{
		"PATH=" + bin + ":" + os.Getenv("PATH"),
		"HOME=" + dir,
		"XDG_STATE_HOME=" + filepath.Join(dir, "state"),
		"CATALOG=" + filepath.Join(dir, "cat"),
		"LANG=C.UTF-8",
		"SHELL=/bin/sh", // Or tmux takes the login shell, which for a service account runs nothing.
		markName + "=" + dir,
	}
}

// Command prepares a program, found among the built binaries first.
func (h *Home) Command(program string, args ...string) *exec.Cmd {
	if program == "st2" || program == "pty" {
		program = filepath.Join(Bin(h.t), program)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = h.Dir, h.Env
	return cmd
}

// Run returns a program's stdout, and fails the test unless it succeeds.
func (h *Home) Run(program string, args ...string) string {
	h.t.Helper()
	cmd := h.Command(program, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		h.t.Fatalf("%s %q: %v\n%s%s", program, args, err, out, &stderr)
	}
	return string(out)
}

// Write creates a file, and its folders, at a path relative to Dir.
func (h *Home) Write(path, content string) {
	h.t.Helper()
	path = filepath.Join(h.Dir, path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		h.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		h.t.Fatal(err)
	}
}

// Processes lists the live processes that were started in this Home.
func (h *Home) Processes() []int { return marked(h.Dir) }

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	Within(t, Patience, what, holds)
}

// Within waits for a condition that may take longer than Patience.
func Within(t testing.TB, patience time.Duration, what string, holds func() bool) {
	t.Helper()
	if !poll(patience, holds) {
		t.Fatalf("gave up waiting until %s", what)
	}
}

func poll(patience time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(pollEvery) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func marked(dir string) []int {
	mark := []byte(markName + "=" + dir + "\x00")
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, e := range entries {
		pid, err := strconv.Atoi(e.Name())
		if err != nil {
			continue
		}
		if env, _ := os.ReadFile("/proc/" + e.Name() + "/environ"); bytes.Contains(env, mark) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// sweep kills what a test started. A process shows no environment during
// exec, so only two empty scans in a row count.
func sweep(dir string) {
	empty := 0
	poll(Patience, func() bool {
		empty++
		for _, pid := range marked(dir) {
			empty = 0
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		return empty == 2
	})
}
