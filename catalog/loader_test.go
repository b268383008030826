package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

const plainAgent = `agent { command "x" }`

// tree is a catalog on disk that records how it is read.
type tree struct {
	fsys.OS
	t     testing.TB
	root  string
	calls []string
	// unlistable is a folder that cannot be read.
	unlistable string
}

func newTree(t testing.TB, files map[string]string) *tree {
	tr := &tree{t: t, root: t.TempDir()}
	for rel, text := range files {
		tr.write(rel, text)
	}
	return tr
}

func (tr *tree) path(rel string) string { return filepath.Join(tr.root, rel) }

func (tr *tree) must(err error) {
	tr.t.Helper()
	if err != nil {
		tr.t.Fatal(err)
	}
}

func (tr *tree) write(rel, text string) {
	tr.must(os.MkdirAll(filepath.Dir(tr.path(rel)), 0o755))
	tr.must(os.WriteFile(tr.path(rel), []byte(text), 0o644))
}

func (tr *tree) note(op, path string) { tr.calls = append(tr.calls, op+" "+relative(tr.root, path)) }

func (tr *tree) ReadDir(path string) ([]fsys.Entry, error) {
	if tr.note("list", path); relative(tr.root, path) == tr.unlistable {
		return nil, fs.ErrPermission
	}
	return tr.OS.ReadDir(path)
}

func (tr *tree) ReadFile(path string, limit int) ([]byte, error) {
	tr.note("read", path)
	return tr.OS.ReadFile(path, limit)
}

func (tr *tree) Lstat(path string) (fsys.Info, error) {
	tr.note("stat", path)
	return tr.OS.Lstat(path)
}

func (tr *tree) load() *Snapshot {
	s, err := Load(tr, tr.root, "h")
	tr.must(err)
	return s
}

func (tr *tree) refresh(l *Loader, rels ...string) (*Snapshot, Change) {
	var paths []string
	for _, rel := range rels {
		paths = append(paths, tr.path(rel))
	}
	tr.calls = nil
	s, change, err := l.Refresh(paths)
	tr.must(err)
	return s, change
}

func summary(s *Snapshot) string {
	var parts []string
	for _, a := range s.Fleet.Agents() {
		parts = append(parts, s.Rel(a.Source.Path))
	}
	for _, issue := range s.Issues() {
		parts = append(parts, string(issue.Code)+":"+issue.Path)
	}
	return strings.Join(parts, " ")
}

func TestDiscovery(t *testing.T) {
	files := map[string]string{"h/broken/agent.kdl": "agent {", "h/t.toml": `command = "x"`, "h/t-j.json": `{"command": "x"}`}
	for _, rel := range []string{
		".org/pty/a/agent.kdl", "agents/h/a/agent.kdl", "archive/b/agent.kdl", "h/t/agent.kdl",
		"pty/s.kdl", "h/.git/x.kdl", ".st2/archive/h/x/agent.kdl", "_templates/agent.kdl", "agents/h/a/deep/agent.kdl",
		"h/broken/resources/x.kdl", "h/inbox/x.kdl", "h/t/archive/x.kdl", ".stversions/h/t/agent.kdl",
		"h/t/agent.kdl~", "h/t/.#agent.kdl", "h/t/._agent.kdl", "h/t/.agent.kdl.swp", "h/t/.syncthing.agent.kdl.tmp", "h/t/~syncthing~agent.kdl",
		"h/t/agent.sync-conflict-20270102-101010-ABCDEFG.kdl",
	} {
		files[rel] = plainAgent
	}
	tr := newTree(t, files)
	tr.must(os.Symlink("t", tr.path("h/linked")))
	tr.must(os.Symlink("t.toml", tr.path("h/linked.toml")))
	s := tr.load()
	want := ".org/pty/a/agent.kdl agents/h/a/agent.kdl archive/b/agent.kdl h/t/agent.kdl h/t-j.json h/t.toml " +
		"parse-error:h/broken/agent.kdl sync-conflict:h/t/agent.sync-conflict-20270102-101010-ABCDEFG.kdl"
	if got := summary(s); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
	if !s.Broken(tr.path("h/broken/agent.kdl")) || s.Broken(tr.path("h/t/agent.kdl")) {
		t.Error("Broken names the wrong file")
	}
}

func TestWorkspaceIsNeverListed(t *testing.T) {
	for _, declaration := range []string{"agents/g/a/agent.kdl", "h/a/agent.kdl"} {
		tr := newTree(t, map[string]string{
			declaration: `agent { command "x"; workspace "$CATALOG/a-ws" }`, "a-ws/src/tsconfig.json": "{,}", "a-ws/example.kdl": plainAgent,
			SettingsFile: `catalog { pty-root "run" }`, "run/s.json": `{"command": "sh"}`,
		})
		l := NewLoader(tr, tr.root, "h")
		s, _ := tr.refresh(l, ".")
		calls := tr.calls
		tr.write(declaration, "")
		tr.refresh(l, declaration, "a-ws/src/tsconfig.json", "a-ws")
		listed := slices.ContainsFunc(append(calls, tr.calls...), func(call string) bool { return strings.HasPrefix(call, "list a-ws") })
		if summary(s) != declaration || listed || l.Concerns(tr.path("a-ws"), true) || slices.Contains(l.Folders(), tr.path("a-ws")) {
			t.Errorf("found %s after %q", summary(s), calls)
		}
	}
}

func TestRefreshTouchesOnlyWhatItIsTold(t *testing.T) {
	files := map[string]string{}
	for i := range 50 {
		files[fmt.Sprintf("agents/h/a%d/agent.kdl", i)] = plainAgent
	}
	const saved, added, removed = "agents/h/a1/agent.kdl", "agents/h/new/agent.kdl", "agents/h/a2"
	tr := newTree(t, files)
	l := NewLoader(tr, tr.root, "h")
	before, _ := tr.refresh(l, ".")

	tr.write(saved, `agent { command "other" }`)
	if l.Unchanged(tr.path(saved)) || !l.Unchanged(tr.path("agents/h/a0/agent.kdl")) {
		t.Error("Unchanged is wrong")
	}
	after, change := tr.refresh(l, saved)
	if diff := cmp.Diff([]string{"stat " + saved, "stat " + saved, "read " + saved}, tr.calls); diff != "" || !slices.Equal(change.Changed, []spec.AgentID{"h.a1"}) {
		t.Error(change, diff)
	}
	if before.Fleet.WithID("h.a0")[0] != after.Fleet.WithID("h.a0")[0] || before.Fleet.WithID("h.a1")[0].Tasks[0].Command != "x" {
		t.Error("snapshots must share what is unchanged, and never change")
	}

	tr.write(saved, `agent { command "other" } // A comment.`)
	if _, change = tr.refresh(l, saved, "agents/h/a1/status", "logs/x.log"); change.Any() {
		t.Errorf("a comment changed %+v", change)
	}

	tr.write(added, plainAgent)
	tr.must(os.RemoveAll(tr.path(removed)))
	_, change = tr.refresh(l, ".")
	reads := slices.DeleteFunc(tr.calls, func(call string) bool { return !strings.HasPrefix(call, "read ") })
	want := Change{Changed: []spec.AgentID{"h.a2", "h.new"}, Appeared: []spec.AgentID{"h.new"}, Vanished: []spec.AgentID{"h.a2"}}
	if diff := cmp.Diff(want, change); diff != "" || len(reads) != 1 {
		t.Error(reads, diff)
	}
}

func TestRefreshAgreesWithAFreshLoad(t *testing.T) {
	rels := []string{
		"h/a/agent.kdl", "h/a/resources/r.kdl", "h/b.kdl", "h/inbox/i.kdl", "agents/h/c/agent.kdl", "agents/h/c/d/agent.kdl",
		"top.kdl", "archive/e/agent.kdl", "ws/sub/w.kdl", "z/y/x/agent.kdl",
	}
	rapid.Check(t, func(rt *rapid.T) {
		tr := newTree(t, nil)
		l := NewLoader(tr, tr.root, "h")
		for range 12 {
			rel := rapid.SampledFrom(rels).Draw(rt, "file")
			switch action := rapid.IntRange(0, 3).Draw(rt, "action"); {
			case action == 0:
				tr.must(os.RemoveAll(tr.path(rel)))
			case action == 1 && filepath.Dir(rel) != ".":
				tr.must(os.RemoveAll(tr.path(filepath.Dir(rel))))
				rel = filepath.Dir(rel)
			case action == 2 && !strings.HasPrefix(rel, "ws/"):
				tr.write(rel, `agent { command "x"; workspace "$CATALOG/ws" }`)
			default:
				tr.write(rel, plainAgent)
			}
			if rapid.IntRange(0, 4).Draw(rt, "audit") == 0 {
				rel = "."
			}
			if s, _ := tr.refresh(l, rel); summary(s) != summary(tr.load()) {
				rt.Fatalf("after %s:\n got %s\nwant %s", rel, summary(s), summary(tr.load()))
			}
		}
	})
}

func TestUnlistableFolderIsUnknownNotEmpty(t *testing.T) {
	const rel = "agents/h/a/agent.kdl"
	tr := newTree(t, map[string]string{rel: plainAgent})
	l := NewLoader(tr, tr.root, "h")
	tr.refresh(l, ".")
	tr.unlistable = "agents/h"
	s, _ := tr.refresh(l, ".")
	if !s.Broken(tr.path(rel)) || !strings.Contains(fmt.Sprint(s.Admit(tr, spec.Context{}).Err()), "agents/h [catalog-incomplete]") {
		t.Errorf("got %s", summary(s))
	}
	tr.unlistable = ""
	if s, _ = tr.refresh(l, rel); summary(s) != rel {
		t.Errorf("got %s", summary(s))
	}
}

func TestParallelLoadEqualsSequential(t *testing.T) {
	tr := newTree(t, nil)
	for i := range 200 {
		tr.write(fmt.Sprintf("h/a%d/agent.kdl", i), plainAgent[:len(plainAgent)-i%7/6])
	}
	if s, err := Load(fsys.OS{}, tr.root, "h"); err != nil || summary(s) != summary(tr.load()) || s.Fleet.Len() != 172 {
		t.Errorf("%v: %s", err, summary(s))
	}
}

func TestLoadOwn(t *testing.T) {
	tr := newTree(t, map[string]string{"h/a.kdl": plainAgent, "b.kdl": plainAgent})
	for _, c := range []struct {
		rel  string
		id   spec.AgentID
		host spec.Host
	}{{"h/a.kdl", "h.a", "h"}, {"b.kdl", "lab.b", "lab"}, {"h/a.kdl", "h.other", ""}, {"gone.kdl", "h.a", ""}} {
		a, err := LoadOwn(tr, tr.root, tr.path(c.rel), c.id)
		if errors.Is(err, spec.ErrNotFound) != (c.host == "") || err == nil && a.Host != c.host {
			t.Errorf("%+v: %v, %v", c, a, err)
		}
	}
}

func TestLockAndFences(t *testing.T) {
	tr := newTree(t, nil)
	generation, reader, err := LockShared(t.Context(), tr, tr.root)
	if tr.must(err); generation != 0 {
		t.Errorf("generation %d before any commit", generation)
	}
	if _, err := Lock(fsys.NoWait(), tr, tr.root, fsys.Exclusive); !errors.Is(err, fsys.ErrLocked) {
		t.Errorf("a writer passed a reader: %v", err)
	}
	reader()
	for fence, want := range map[string]error{ApplyFence: ErrApplyIncomplete, CommitFence: ErrCommitIncomplete} {
		tr.write(fence, "")
		if _, _, err := LockShared(t.Context(), tr, tr.root); !errors.Is(err, want) {
			t.Errorf("%s: %v", fence, err)
		}
		tr.must(os.Remove(tr.path(fence)))
	}
	writer, err := Lock(fsys.NoWait(), tr, tr.root, fsys.Exclusive)
	tr.must(err)
	defer writer()
	tr.write(GenerationFile, "7\n")
	if generation, err := ReadGeneration(tr, tr.root); generation != 7 {
		t.Errorf("generation %d, %v", generation, err)
	}
}

func BenchmarkSaveOneFile(b *testing.B) {
	for _, size := range []int{100, 10_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			tr := newTree(b, nil)
			for i := range size {
				tr.write(fmt.Sprintf("agents/h/a%d/agent.kdl", i), plainAgent)
			}
			l := NewLoader(tr, tr.root, "h")
			tr.refresh(l, ".")
			for i := 0; b.Loop(); i++ {
				b.StopTimer()
				tr.write("agents/h/a1/agent.kdl", fmt.Sprintf(`agent { command "%d" }`, i))
				b.StartTimer()
				tr.refresh(l, "agents/h/a1/agent.kdl")
			}
		})
	}
}

func TestAnAgentsOwnFilesWakeNothing(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.MkdirAll(dir+"/h/a/src", 0o755), os.WriteFile(dir+"/h/a/agent.kdl", []byte(`agent { command "x" }`), 0o644)); err != nil {
		t.Fatal(err)
	}
	l := NewLoader(fsys.OS{}, dir, "h")
	if _, _, err := l.RefreshAll(); err != nil {
		t.Fatal(err)
	}
	for rel, want := range map[string]bool{"h/a/task.json": false, "h/a/src/Cargo.toml": false, "h/a/agent.toml": true, "h/b.json": true} {
		if got := l.Concerns(dir+"/"+rel, false); got != want {
			t.Errorf("%s concerns the loader: %v", rel, got)
		}
	}
}
