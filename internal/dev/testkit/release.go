package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// firstRelease is the commit whose running fleets every later build must take over.
const firstRelease = "ff8ab3f"

// FirstRelease returns the folder of that commit's st2 and pty.
func FirstRelease(t testing.TB) string {
	t.Helper()
	root, source := Root(t), t.TempDir()
	if exec.Command("git", "-C", root, "cat-file", "-e", firstRelease+"^{commit}").Run() != nil {
		t.Skip("needs git, and the commit " + firstRelease + " in this checkout's history")
	}
	bin := filepath.Join(Bin(t), firstRelease)
	// The commit's time orders its hooks against today's.
	build := exec.Command("sh", "-c", `git -C "$0" archive "$1" | tar -x && go build -trimpath -buildvcs=false -o "$2/" `+
		`-ldflags="-X $(go list -m)/internal/version.commitUnix=$(git -C "$0" log -1 --format=%ct "$1")" ./cmd/...`, root, firstRelease, bin)
	build.Dir, build.Env = source, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("cannot build %s: %v\n%s", firstRelease, err, out)
	}
	return bin
}
