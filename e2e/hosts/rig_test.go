// Package hosts tests a fleet on several hosts. Its scripts carry files by hand;
// the other tests use real Syncthing instances, and run under `make test-sync`.
package hosts

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/st2/st2/internal/dev/loopback"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/setup/syncthing"
)

// TestMain keeps the homes in memory if it is offered enough, since three
// hosts on one disk spend most of their time waiting for each other's fsyncs.
func TestMain(m *testing.M) {
	var room syscall.Statfs_t
	if dir := os.Getenv("ST2_TEST_SYNC_DIR"); syscall.Statfs(dir, &room) == nil && room.Bavail*uint64(room.Bsize) > 1<<30 {
		_ = os.Setenv("TMPDIR", dir)
		_ = os.Setenv("GOTMPDIR", "/tmp")
	}
	os.Exit(m.Run())
}

func TestScripts(t *testing.T) { testkit.Scripts(t, nil) }

// host is one machine: a home, a Syncthing, and perhaps a supervisor.
type host struct {
	*testkit.Home
	*loopback.Instance
	t          testing.TB
	name       string
	daemon, up *exec.Cmd
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newHost(t testing.TB, name string) *host {
	t.Helper()
	if os.Getenv("ST2_TEST_SYNC") == "" {
		t.Skip("needs Syncthing: run `make test-sync`")
	}
	if _, err := exec.LookPath("syncthing"); err != nil {
		t.Skip("needs Syncthing, which is not on PATH")
	}
	h := &host{Home: testkit.NewHome(t), t: t, name: name}
	h.Instance = loopback.Start(loopback.Host{
		Home: h.Dir, St2: h.st2, TLS: name == "b",
		Start: func(argv ...string) { h.daemon = h.start("syncthing.log", argv[0], argv[1:]...) },
		Await: func(what string, holds func() bool) { testkit.Eventually(t, what, holds) },
		Check: func(err error) { must(t, err) },
	})
	return h
}

// start runs a program until the test ends, and shows its output after a failure.
func (h *host) start(log, program string, args ...string) *exec.Cmd {
	out, err := os.Create(filepath.Join(h.Dir, log))
	must(h.t, err)
	defer out.Close()
	cmd := h.Command(program, args...)
	cmd.Stdout, cmd.Stderr = out, out
	must(h.t, cmd.Start())
	h.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if text := h.read(log); h.t.Failed() {
			h.t.Logf("%s of %s:\n%s", log, h.name, text[max(0, len(text)-3000):])
		}
	})
	return cmd
}

func (h *host) st2(args ...string) string {
	h.t.Helper()
	return strings.TrimSpace(h.Run("st2", append(args, "--host", h.name)...))
}

func (h *host) supervise() { h.up = h.start("up.log", "st2", "up", "--host", h.name) }

func (h *host) read(path string) string {
	data, _ := os.ReadFile(filepath.Join(h.Dir, path))
	return string(data)
}

func (h *host) has(path string) bool {
	_, err := os.Lstat(filepath.Join(h.Dir, path))
	return err == nil
}

func (h *host) await(path string) {
	h.t.Helper()
	testkit.Eventually(h.t, path+" is on "+h.name, func() bool { return h.has(path) })
}

func (h *host) status() (s struct {
	syncthing.Status
	Conflicts []string
}) {
	out, _ := h.Command("st2", "sync", "status", "--json", "--host", h.name).Output()
	must(h.t, json.Unmarshal(out, &s))
	return s
}

// cutOff drops and refuses every connection, until heal.
func (h *host) cutOff() {
	must(h.t, h.API.Call(http.MethodPost, "system/pause", nil, nil))
	h.AwaitPeers(0)
}

func (h *host) heal() { must(h.t, h.API.Call(http.MethodPost, "system/resume", nil, nil)) }

func join(hosts ...*host) {
	var all []*loopback.Instance
	for _, h := range hosts {
		all = append(all, h.Instance)
	}
	loopback.Join(all...)
}
