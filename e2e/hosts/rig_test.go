// Package hosts tests a fleet on several hosts. Its scripts carry files by hand;
// the other tests use real Syncthing instances, and run under `make test-sync`.
package hosts

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/st2/st2/internal/syncthing"
	"github.com/st2/st2/internal/testkit"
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

// offlineConfig is in place before Syncthing first starts, so it only ever
// talks to its peers on loopback.
const offlineConfig = `<configuration version="36">
<gui enabled="true" tls="%t"><address>%s</address><apikey>made-up-key</apikey></gui>
<options>
<listenAddress>tcp://%s</listenAddress>
<globalAnnounceEnabled>false</globalAnnounceEnabled>
<localAnnounceEnabled>false</localAnnounceEnabled>
<announceLANAddresses>false</announceLANAddresses>
<relaysEnabled>false</relaysEnabled>
<natEnabled>false</natEnabled>
<stunKeepaliveStartS>0</stunKeepaliveStartS>
<urAccepted>-1</urAccepted>
<crashReportingEnabled>false</crashReportingEnabled>
<autoUpgradeIntervalH>0</autoUpgradeIntervalH>
<startBrowser>false</startBrowser>
<reconnectionIntervalS>5</reconnectionIntervalS>
<setLowPriority>false</setLowPriority>
</options>
</configuration>`

// host is one machine: a home, a Syncthing, and perhaps a supervisor.
type host struct {
	*testkit.Home
	t               testing.TB
	name            string
	address, device string
	api             *syncthing.Client
	daemon, up      *exec.Cmd
}

func freeAddress(t testing.TB) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer l.Close()
	return l.Addr().String()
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
	h := &host{Home: testkit.NewHome(t), t: t, name: name, address: freeAddress(t)}
	const home = ".config/syncthing"
	dir := filepath.Join(h.Dir, home)
	h.Run("syncthing", "generate", "--home", dir, "--no-default-folder", "--skip-port-probing")
	h.Write(home+"/config.xml", fmt.Sprintf(offlineConfig, name == "b", freeAddress(t), h.address))
	h.daemon = h.start("syncthing.log", "env", "STMONITORED=yes", "syncthing", "serve", "--home", dir, "--no-browser", "--no-restart", "--no-upgrade", "--no-default-folder")
	testkit.Eventually(t, "Syncthing answers", func() bool {
		var err error
		if h.api, err = syncthing.Find(dir); err == nil {
			_, err = h.api.Self()
		}
		return err == nil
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

func (h *host) awaitPeers(n int) {
	h.t.Helper()
	testkit.Eventually(h.t, fmt.Sprintf("%s has %d peers", h.name, n), func() bool {
		connected := 0
		for _, p := range h.status().Peers {
			if p.Connected {
				connected++
			}
		}
		return connected == n
	})
}

// cutOff drops and refuses every connection, until heal.
func (h *host) cutOff() {
	must(h.t, h.api.Call(http.MethodPost, "system/pause", nil, nil))
	h.awaitPeers(0)
}

func (h *host) heal() { must(h.t, h.api.Call(http.MethodPost, "system/resume", nil, nil)) }

// join makes every host a peer of every other.
func join(hosts ...*host) {
	for _, h := range hosts {
		h.device = h.st2("sync", "init")
	}
	for _, h := range hosts {
		args := []string{"sync", "init"}
		for _, peer := range hosts {
			if peer != h {
				args = append(args, "--peer", peer.device+"@"+peer.address)
			}
		}
		h.st2(args...)
	}
	for _, h := range hosts {
		h.awaitPeers(len(hosts) - 1)
	}
}
