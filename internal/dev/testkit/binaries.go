// Package testkit runs tests against the built binaries, in a private home
// that is emptied of processes afterwards.
package testkit

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/st2/st2/internal/sys/fsys"
)

// Root returns the top of the checkout.
func Root(t testing.TB) string { return filepath.Dir(filepath.Dir(Bin(t))) }

// Bin returns the folder holding st2 and pty, built from this checkout.
func Bin(t testing.TB) string {
	t.Helper()
	dir, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// build writes into the checkout so that test packages share one link step.
var build = sync.OnceValues(func() (string, error) {
	mod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("cannot find the module: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(mod)))
	dir := filepath.Join(root, "bin", "test")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	unlock, err := fsys.OS{}.Lock(context.Background(), filepath.Join(dir, ".lock"), fsys.Exclusive)
	if err != nil {
		return "", err
	}
	defer unlock()
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", dir+"/", "./cmd/...")
	cmd.Dir, cmd.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build the binaries: %w\n%s", err, out)
	}
	return dir, nil
})
