package directory

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

const (
	devFile  = "agents/box/dev/agent.kdl"
	dev      = `agent { id "dev-id"; command "true"; }`
	mistyped = `agent { id "dev-id"; command "tr`
)

// root is a folder on disk that counts how often it is listed.
type root struct {
	fsys.OS
	t        *testing.T
	dir      string
	listings int
}

func newRoot(t *testing.T, files map[string]string) *root {
	r := &root{t: t, dir: t.TempDir()}
	for rel, text := range files {
		r.write(rel, text)
	}
	return r
}

func (r *root) ReadDir(path string) ([]fsys.Entry, error) {
	r.listings++
	return r.OS.ReadDir(path)
}

func (r *root) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *root) path(rel string) string { return filepath.Join(r.dir, rel) }

func (r *root) write(rel, text string) {
	r.must(os.MkdirAll(filepath.Dir(r.path(rel)), 0o755))
	r.must(os.WriteFile(r.path(rel), []byte(text), 0o644))
}

func (r *root) open() *Directory {
	b := bus.Real()
	b.FS = r
	return &Directory{Scope: scope.Scope{Catalog: r.dir, Host: "box", State: r.t.TempDir()}, Bus: b}
}

func TestOnlyARootThatIsNoCatalogHasFlatBoxes(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		flat  bool
	}{
		"empty":    {nil, true},
		"marked":   {map[string]string{".st2/lock": ""}, false},
		"declared": {map[string]string{devFile: dev}, false},
		"broken":   {map[string]string{devFile: mistyped}, false},
	} {
		m, err := newRoot(t, c.files).open().ByAddress("stranger")
		if c.flat && (err != nil || !m.Box.IsFlat()) || !c.flat && !errors.Is(err, spec.ErrNotFound) {
			t.Errorf("%s: got %q, %v", name, m.Box.Dir(), err)
		}
	}
}

func TestAnAgentFindsItselfWithoutTheFleet(t *testing.T) {
	r := newRoot(t, map[string]string{devFile: dev, "agents/box/ops/agent.kdl": `agent { command "true"; }`})
	d := r.open()
	d.Declaration = r.path(devFile)
	if m, err := d.ByID("dev-id"); err != nil || m.Address != "box.dev" || r.listings > 0 {
		t.Errorf("itself: got %q, %v after %d listings", m.Address, err, r.listings)
	}
	if m, err := d.ByID("box.ops"); err != nil || m.Address != "box.ops" {
		t.Errorf("another: got %q, %v", m.Address, err)
	}
}

func TestABrokenFileMightHideATwin(t *testing.T) {
	d := newRoot(t, map[string]string{devFile: dev, "agents/box/twin/agent.kdl": mistyped}).open()
	if all, err := d.Select(t.Context(), "", ""); err != nil || len(all) != 1 {
		t.Errorf("all: got %d agents, %v", len(all), err)
	}
	if _, err := d.Select(t.Context(), "", "dev-id"); err == nil || !strings.Contains(err.Error(), "agents/box/twin/agent.kdl") {
		t.Errorf("one: got %v", err)
	}
}

func TestFollowerKeepsUpWithEdits(t *testing.T) {
	r := newRoot(t, map[string]string{devFile: dev})
	f := r.open().FollowID("dev-id")
	expect := func(step, rel string) {
		t.Helper()
		if box, err := f.Box(); err != nil || box.Dir() != r.path(rel) {
			t.Fatalf("%s: got %q, %v", step, box.Dir(), err)
		}
	}
	expect("declared", "agents/box/dev")
	r.write(devFile, mistyped)
	expect("half saved", "agents/box/dev")
	r.write(devFile, dev)
	r.must(os.Rename(r.path("agents/box/dev"), r.path("agents/box/lead")))
	expect("moved", "agents/box/lead")
	r.must(os.RemoveAll(r.path("agents")))
	if box, err := f.Box(); !errors.Is(err, spec.ErrNotFound) {
		t.Errorf("removed: got %q, %v", box.Dir(), err)
	}
}
