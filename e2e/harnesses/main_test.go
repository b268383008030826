// Package harnesses runs the real coding harnesses under st2, against a mock
// model. `make test-harnesses` installs them; without that, its tests skip.
package harnesses

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// cacheVar names the folder that install.sh filled.
const cacheVar = "ST2_TEST_HARNESSES"

func TestMain(m *testing.M) {
	if os.Getenv(cacheVar) != "" {
		if err := isolate(); err != nil {
			fmt.Fprintln(os.Stderr, "cannot make a loopback-only network namespace:", err)
			os.Exit(1)
		}
	}
	os.Exit(m.Run())
}

// realPath is a PATH on which each harness is the pinned one. It refuses to
// give it out where a harness could reach the network.
func realPath(t *testing.T) string {
	t.Helper()
	cache := os.Getenv(cacheVar)
	if cache == "" {
		t.Skip("needs Claude Code, Codex, pi, OpenCode and OMP: run `make test-harnesses`")
	}
	links, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, link := range links {
		if link.Flags&net.FlagUp != 0 && link.Flags&net.FlagLoopback == 0 {
			t.Fatalf("interface %s is up in the test's namespace", link.Name)
		}
	}
	return strings.Join([]string{
		filepath.Join(cache, "node_modules", ".bin"), filepath.Join(cache, "node", "bin"), "/usr/bin", "/bin",
	}, ":")
}
