package formats

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/version"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

var record = flag.Bool("record", false, "write this release's fixture")

// leftOut is what holds no data, or names this machine and its inodes.
var leftOut = regexp.MustCompile(`\.lock$|-tmp-|hooks/sets/|^next/|\.gitignore$|/host-name\.|/folders/|/paths\.lab$`)

// TestRecord adds a release's fixture: go test ./e2e/formats -run TestRecord -record
func TestRecord(t *testing.T) {
	if !*record {
		t.Skip("needs -record")
	}
	to := filepath.Join("testdata", version.Release)
	if _, err := os.Stat(to); err == nil {
		t.Fatalf("%s exists, and a released fixture never changes", to)
	}
	f := fixture{testkit.NewHome(t), t}
	f.recordCatalog()
	f.recordFleet()
	f.recordInterruptions()
	f.recordConversations()
	f.st2("message", "send", "--to-operator", "--as", "dev", "-m", "Ready")
	f.st2("job", "add", "First", "--role", "worker")
	f.st2("job", "add", "Second", "--role", "worker", "--after", "1")
	f.st2("job", "cancel", "1")
	f.Run("st2", "hooks", "install")
	f.moveFingerprints()
	must(t, os.Rename(f.scope().SupervisorDir(), filepath.Join(f.Dir, scopeStandIn)))
	must(t, os.Rename(f.scope().HistoryDir(), filepath.Join(f.Dir, historyStandIn)))
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	neutral := strings.NewReplacer(f.Dir, homeStandIn, url.PathEscape(f.Dir), url.PathEscape(homeStandIn), testkit.Bin(t), "/usr/bin",
		string(bytes.TrimSpace(boot)), "00000000-0000-4000-8000-000000000000")
	copyTree(t, f.Dir, to, neutral, leftOut.MatchString)
}

// moveFingerprints gives two records the digests that they would have at the fixture's stand-in path.
func (f fixture) moveFingerprints() {
	s := records.Open(fsys.OS{}, f.scope())
	job, _, _ := s.Exec("lab.flaky.job")
	*job.Launch = f.fingerprint("lab.flaky.job")
	must(f.t, errors.Join(s.RemoveExec("lab.flaky.job"), s.WriteExec("lab.flaky.job", job)))
	note, _, _ := s.Terminal("lab.dev")
	*note.Launch = f.fingerprint("lab.dev")
	must(f.t, errors.Join(s.NoteTerminal("lab.dev", note), s.BindTerminal(f.terminal("lab.dev"))))
}

func (f fixture) declare(catalog, name, body string) {
	f.Write(catalog+"/agents/lab/"+name+"/agent.kdl", `agent "`+name+`" { host "lab"; `+body+"; }\n")
}

// recordCatalog archives an agent whose name is then taken, which a migration has to record.
func (f fixture) recordCatalog() {
	const retired = `supervisor "lead"; command "true"; desired-state "retired" reason="Done"`
	f.Write("cat/catalog.kdl", `catalog { archive-after "1d"; }`+"\n")
	f.declare("cat", "lead", `command "cat"; ding; exec "job" { command "sleep 1000"; }; stream "ci"; schedule "yearly" { cron "@yearly"; ding "Review."; }`)
	f.declare("cat", "dev", retired)
	f.declare("cat", "old", retired)
	f.st2("catalog", "archive", "--identity", "dev")
	f.st2("catalog", "archive", "--identity", "old")
	f.declare("cat", "dev", `supervisor "lead"; keep #true; command "echo last words; exit 7"`)
	f.declare("cat", "leaver", retired)
	f.declare("cat", "flaky", `supervisor "lead"; restart { attempts 1; mode "fail"; }; exec "job" { command "echo no luck; exit 3"; }`)
	f.st2("catalog", "migrate-ids")
}

func (f fixture) recordFleet() {
	up := f.Command("st2", "up", "--host", "lab", "--interval", "1")
	must(f.t, up.Start())
	store := records.Open(fsys.OS{}, f.scope())
	testkit.Eventually(f.t, "the fleet has left its records", func() bool {
		_, parked, _ := store.Park("lab.flaky.job")
		_, err := os.Stat(filepath.Join(f.Catalog, ".st2", "retired-observed.json"))
		return parked && err == nil && strings.Contains(f.st2("faults"), "with lead")
	})
	for _, subject := range []string{"Handled", "Delivered"} {
		name := strings.TrimSpace(f.st2(keyedSend(subject)...))
		testkit.Eventually(f.t, "it is delivered", func() bool {
			return strings.HasPrefix(f.st2("message", "status", name, "--as", "dev"), "delivered")
		})
		if subject == "Handled" {
			f.st2("message", "archive", "lead", name)
		}
	}
	must(f.t, up.Process.Kill())
	_ = up.Wait()
	f.st2("event", "emit", "lead", "--stream", "ci", "--event-id", "1", "-m", "Red")
	f.st2("status", "lead", "--set", "busy")
	f.st2("activity", "lead", "--set", "Reviewing", "--plan", "Release", "--step", "Tests")
	for _, text := range []string{"Earlier state\n", "Present state\n"} {
		write := f.Command("st2", "context", "write", "--as", "lead", "--host", "lab")
		write.Stdin = strings.NewReader(text)
		must(f.t, write.Run())
	}
	f.st2("context", "append", "--as", "lead", "--decision", "Use files", "--why", "They sync")
	f.st2("resource", "add", "https://example.com/7", "--as", "lead", "--title", "The issue")
	must(f.t, f.box("dev").SetHold("draft"))
	must(f.t, f.box("dev").SetObserved(bus.Observed{
		Agent: "lab.dev", Harness: "claude", State: bus.HarnessActive, Ask: bus.AskPermission, Incarnation: "one",
	}))
	job, _, _ := store.Exec("lab.flaky.job")
	must(f.t, store.MarkStop(job.Generation("lab.flaky.job")))
	must(f.t, store.MarkTeardown([]messages.Generation{job.Generation("lab.flaky.job")}))
	must(f.t, store.RequestUnpark("lab.flaky.job"))
	registry := hosts.NewRegistry(fsys.OS{}, f.scope())
	must(f.t, registry.Create())
	must(f.t, registry.Beat("lab", time.Now()))
	must(f.t, registry.Record(messages.Register{"moved": handedOver}))
}

// halting fails each rename once a fence is up, as if its writer had died there.
type halting struct {
	fsys.OS
	fence string
}

func (h halting) Rename(from, to string) error { return h.unlessFenced(h.OS.Rename, from, to) }

func (h halting) Exchange(a, b string) error { return h.unlessFenced(h.OS.Exchange, a, b) }

func (h halting) unlessFenced(move func(from, to string) error, from, to string) error {
	if up, _ := fsys.Exists(h.OS, h.fence); up {
		return syscall.EIO
	}
	return move(from, to)
}

func (f fixture) recordInterruptions() {
	const settings = `catalog { pty-root "/run/pty"; }` + "\n"
	writer := func(name, fence string) author.Catalog {
		f.Write(name+"/catalog.kdl", settings)
		f.declare(name, "lead", `command "cat"`)
		root := filepath.Join(f.Dir, name)
		return author.Catalog{
			FS: halting{fence: filepath.Join(root, fence)}, Root: root, Host: "lab", Now: time.Now, Random: rand.Reader,
			Launch: catalog.ProcessContext(root, spec.DefaultSettings()),
		}
	}
	apply, next := writer("mid-apply", catalog.ApplyFence), filepath.Join(f.Dir, "next")
	before := strings.Fields(f.Run("st2", "--catalog", apply.Root, "catalog", "snapshot", "--output", next))[1]
	f.declare("next", "lead", `command "cat"; name "Applied"`)
	after := strings.TrimSpace(f.Run("st2", "--catalog", apply.Root, "catalog", "digest", "--prepared", next))
	_, applyErr := apply.Apply(context.Background(), author.Application{Prepared: next, Input: author.Digest(after), Expect: author.Digest(before)})
	_, migrateErr := writer("mid-migration", ".st2/migrate-ids-incomplete").MigrateIDs(context.Background(), author.Migrate)
	_, editErr := writer("mid-edit", catalog.CommitFence).SetDesiredState(context.Background(),
		author.Target{ID: "lab.lead"}, spec.Desired{State: spec.Suspended, Reason: "Later"}, nil)
	if applyErr == nil || migrateErr == nil || editErr == nil {
		f.t.Fatalf("a writer was not interrupted: %v; %v; %v", applyErr, migrateErr, editErr)
	}
}

func copyTree(t *testing.T, from, to string, rewrite *strings.Replacer, skip func(rel string) bool) {
	t.Helper()
	must(t, fs.WalkDir(os.DirFS(from), ".", func(rel string, e fs.DirEntry, err error) error {
		if err != nil || !e.Type().IsRegular() || skip(rel) {
			return err
		}
		data, err := os.ReadFile(filepath.Join(from, rel))
		must(t, err)
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(to, rel)), 0o700))
		return os.WriteFile(filepath.Join(to, rel), []byte(rewrite.Replace(string(data))), 0o644)
	}))
}
