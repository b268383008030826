package formats

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/disk"
)

var fuzzScope = scope.Scope{Catalog: "/cat", Host: "lab", State: "/state"}

// seeds returns the content of the fixtures' files that match a pattern.
func seeds(f *testing.F, pattern string) (contents [][]byte) {
	paths, _ := filepath.Glob("testdata/*/" + pattern)
	if len(paths) == 0 {
		f.Fatalf("no fixture matches %s", pattern)
	}
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		contents = append(contents, data)
	}
	return contents
}

// fuzzFile gives check a disk whose only file is at path.
func fuzzFile(f *testing.F, pattern, path string, check func(*testing.T, bus.Bus)) {
	for _, seed := range seeds(f, pattern) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) { check(t, diskWith(t, map[string][]byte{path: data})) })
}

func diskWith(t *testing.T, files map[string][]byte) bus.Bus {
	b := bus.Real()
	b.Now = func() time.Time { return time.UnixMilli(1_800_000_000_000) }
	b.FS = disk.New(b.Now).Process("fuzz")
	for path, data := range files {
		must(t, fsys.MkdirAll(b.FS, filepath.Dir(path), 0o700, false))
		must(t, b.FS.Create(path, data, 0o600))
	}
	return b
}

// A PID of 1 or less would send a signal to init, a whole group or everybody,
// and the kernel would cut one of over 32 bits short.
func FuzzExecRecord(f *testing.F) {
	for i, full := range seeds(f, "state/st2/lab/exec/*.generation.json") {
		f.Add(seeds(f, "state/st2/lab/exec/*.pid")[i], full)
	}
	f.Add([]byte("4242\n"), []byte{})
	f.Add([]byte("4294967297\n"), []byte{})
	f.Fuzz(func(t *testing.T, short, full []byte) {
		b := diskWith(t, map[string][]byte{"/state/lab/exec/x.pid": short, "/state/lab/exec/x.generation.json": full})
		s := records.Open(b.FS, fuzzScope)
		r, found, err := s.Exec("x")
		if found && (err != nil || r.PID <= 1 || r.PID > math.MaxInt32) {
			t.Fatalf("believed %+v, %v", r, err)
		}
		if written := s.WriteExec("x", records.Exec{PID: 99}) == nil; written != (!found && err == nil) {
			t.Fatalf("found %t, %v, but overwritten %t", found, err, written)
		}
	})
}

func FuzzPark(f *testing.F) {
	const id = "lab.flaky.job"
	fuzzFile(f, scopeStandIn+"/parked/*", fuzzScope.SupervisorDir()+"/parked/"+id+".json", func(t *testing.T, b bus.Bus) {
		if p, found, err := records.Open(b.FS, fuzzScope).Park(id); found == (err != nil) || found && p.RuntimeID != id {
			t.Fatalf("%+v, %t, %v", p, found, err)
		}
	})
}

// Whatever a fault's file holds, telling of it writes nowhere but in the inbox.
func FuzzFault(f *testing.F) {
	for _, seed := range seeds(f, scopeStandIn+"/faults/*.json") {
		f.Add(seed)
	}
	f.Add([]byte(`{"schema":"st2.fault.v1","id":"/../../../../../../cat/x","ended":true,"hops":[{"to":"lead","message":"../../../x.md"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		b := diskWith(t, map[string][]byte{"/cat/lead/agent.kdl": nil})
		store := faults.Open(b, fuzzScope)
		var stored messages.Episode
		_ = json.Unmarshal(data, &stored)
		_, _, err := store.Begin(messages.Fault{FaultKey: stored.FaultKey})
		must(t, err)
		entries, _ := b.FS.ReadDir(store.Dir())
		must(t, fsys.Replace(b.FS, filepath.Join(store.Dir(), entries[0].Name), data, fsys.Write{Perm: 0o600}))
		episodes, _ := store.All()
		store.File(&spec.Agent{ID: "lead", Source: spec.Source{Dir: "/cat/lead"}}, episodes, catalog.Names{Fleet: spec.NewFleet(nil)})
		for _, e := range episodes {
			_, _, _ = faults.Describe(e), faults.Standing(e, nil), store.Close(e, messages.Resolved)
		}
		if entries, _ := b.FS.ReadDir("/cat"); len(entries) != 1 {
			t.Fatalf("the catalog now holds %v", entries)
		}
	})
}

func FuzzPresence(f *testing.F) {
	fuzzFile(f, "cat/agents/lab/lead/status", "/a/status", func(t *testing.T, b bus.Bus) {
		box := b.Agent("/a")
		before, _ := box.Presence()
		must(t, box.RefreshPresence())
		after, _ := box.Presence()
		if !strings.Contains(" offline available busy away dnd unknown ", " "+string(before)+" ") || (before == bus.DND) != (after == bus.DND) {
			t.Fatalf("%q, and %q after a refresh", before, after)
		}
	})
}

// No record, however damaged, keeps a driver from writing the next.
func FuzzHarnessState(f *testing.F) {
	fuzzFile(f, "cat/agents/lab/dev/resources/harness-state", "/a/resources/harness-state", func(t *testing.T, b bus.Bus) {
		box := b.Agent("/a")
		must(t, box.SetObserved(bus.Observed{State: bus.HarnessIdle}))
		if seen, found := box.Observed(); !found || seen.State != bus.HarnessIdle {
			t.Fatalf("%+v, %t", seen, found)
		}
	})
}

// Another host's damaged register never keeps this host from reading and writing its own.
func FuzzRegister(f *testing.F) {
	fuzzFile(f, "cat/_sync/*.custody", "/cat/_sync/desk.custody", func(t *testing.T, b bus.Bus) {
		registry := hosts.NewRegistry(b.FS, fuzzScope)
		must(t, registry.Record(messages.Register{"moved": handedOver}))
		if registers, err := registry.Read(); err != nil || registers.Of["lab"]["moved"].Turn != handedOver.Turn {
			t.Fatalf("%+v, %v", registers, err)
		}
	})
}
