package author

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/archive"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/sim/disk"
)

const root = "/home/cat"

var noWait = fsys.NoWait()

// texts are files by path. A path ending in * is executable, and one ending in / a folder.
type texts map[string]string

func (files texts) with(more texts) texts {
	all := maps.Clone(files)
	maps.Copy(all, more)
	return all
}

func (files texts) without(paths ...string) texts {
	all := maps.Clone(files)
	maps.DeleteFunc(all, func(path, _ string) bool { return slices.Contains(paths, path) })
	return all
}

// world is a fake disk with a catalog on it.
type world struct {
	*disk.Disk
	t   rapid.TB
	now time.Time
}

func newWorld(t rapid.TB, files texts) *world {
	w := &world{t: t, now: time.UnixMilli(1_800_000_000_000)}
	w.Disk = disk.New(func() time.Time { return w.now })
	must(t, w.Process("setup").Mkdir("/home", 0o755))
	w.write(root, files)
	return w
}

func (w *world) clone() *world { return &world{w.Clone(), w.t, w.now} }

func (w *world) write(dir string, files texts) {
	p := w.Process("setup")
	for _, rel := range slices.Sorted(maps.Keys(files)) {
		name, executable := strings.CutSuffix(rel, "*")
		must(w.t, fsys.MkdirAll(p, path.Dir(dir+"/"+name), 0o755, false))
		if !strings.HasSuffix(name, "/") {
			must(w.t, fsys.Replace(p, dir+"/"+name, []byte(files[rel]), fsys.Write{Perm: file{executable: executable}.perm()}))
		}
	}
	w.Settle()
}

// catalog is what a new process sees.
func (w *world) catalog() Catalog {
	return Catalog{
		FS: w.Process("writer"), Root: root, Host: "h", Launch: spec.Context{Self: "/bin/st2"},
		Now: func() time.Time { return w.now }, Random: rand.NewChaCha8([32]byte{}),
	}
}

func (w *world) read(dir string) texts {
	files, p := texts{}, w.Process("reader")
	entries, _ := p.ReadDir(dir)
	for _, e := range entries {
		if e.Type.IsDir() {
			for rel, text := range w.read(dir + "/" + e.Name) {
				files[e.Name+"/"+rel] = text
			}
			continue
		}
		data, _ := p.ReadFile(dir+"/"+e.Name, maxFileBytes)
		if info, _ := p.Lstat(dir + "/" + e.Name); info.Mode&0o100 != 0 {
			e.Name += "*"
		}
		files[e.Name] = string(data)
	}
	return files
}

// content is every file of the catalog but those that only steer writers.
func (w *world) content() texts {
	files := w.read(root)
	maps.DeleteFunc(files, func(rel, _ string) bool {
		return strings.HasPrefix(rel, controlDir+"/") && !strings.HasPrefix(rel, archive.Dir) && rel != archive.MigrationFile
	})
	return files
}

func (w *world) generation() catalog.Generation {
	generation, err := catalog.ReadGeneration(w.Process("reader"), root)
	must(w.t, err)
	return generation
}

func (w *world) snapshot() *catalog.Snapshot {
	s, err := w.catalog().loadWhole()
	must(w.t, err)
	return s
}

// prepare writes a prepared folder, and asks for it to replace the present catalog.
func (w *world) prepare(files texts, raw bool) Application {
	w.t.Helper()
	req := Application{Prepared: w.Process("setup").TempName("/home/prepared-"), Raw: raw}
	w.write(req.Prepared, files)
	r, err := w.catalog().DigestPrepared(req.Prepared)
	must(w.t, err)
	req.Input = r.Root
	if live, err := w.catalog().captureLive(raw); err == nil {
		req.Expect = live.root()
	}
	return req
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("got %v, want an error with %q", err, phrase)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func noRecords(*spec.Agent) (bool, error) { return false, nil }

func at(identity string) string { return declarationPath("h", spec.Identity(identity)) }

func declare(identity string, children ...string) string {
	return fmt.Sprintf("agent %q {\n  %s\n}\n", identity, strings.Join(append([]string{`host "h"`, `command "true"`}, children...), "\n  "))
}

func worker(identity string, children ...string) string {
	return declare(identity, append([]string{`supervisor "lead"`}, children...)...)
}

const retiredLine = `desired-state "retired" reason="Done"`

// fleet has no explicit IDs yet.
var fleet = texts{
	configFile:  `catalog { pty-root "/pty"; }`,
	at("lead"):  declare("lead"),
	at("a"):     worker("a"),
	at("old"):   worker("old", retiredLine),
	at("older"): declare("older", `supervisor "old"`, "retired #true"),
}

// state is what running agents have written.
var state = texts{
	"agents/h/a/status":                   "busy",
	"agents/h/a/resources/inbox/one.md":   "hello",
	"agents/h/old/resources/inbox/two.md": "goodbye",
}

func archived(identity, declaration string) texts {
	folder := archive.Folder("h", archive.Slot(identity))
	return texts{
		folder + "/agent.kdl": declaration,
		folder + archive.TombstoneSuffix: string(jsonLine(archive.Tombstone{
			Schema: archive.TombstoneSchema, BusIdentity: "h." + identity, Host: "h", Identity: spec.Identity(identity), Folder: folder,
		})),
	}
}

func (w *world) publication(declaration, replaces string) Publication {
	source, err := NewSpec("/home/new.kdl", []byte(declaration))
	must(w.t, err)
	p := Publication{Source: source, Input: source.Digest}
	if replaces != "" {
		p.Expect = digestOf([]byte(replaces))
	}
	return p
}
