package profile

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

const example = "../../examples/profiles/note"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

// fixture is a catalog whose profiles all use one module.
type fixture struct {
	testing.TB
	*Resolver
	settings spec.Settings
}

func newFixture(t testing.TB, code []byte) *fixture {
	f := &fixture{t, NewResolver(fsys.OS{}, t.TempDir(), nil), spec.Settings{Profiles: []spec.Profile{
		{Scheme: "note", Wasm: "m.wasm", Class: spec.Coalesced},
		{Scheme: "goal", Wasm: "$CATALOG/m.wasm", Class: spec.Immediate, NotifyChain: true},
		{Scheme: "quiet", Wasm: "m.wasm", Class: spec.Silent},
	}}}
	f.write("m.wasm", code)
	return f
}

func (f *fixture) write(name string, data []byte) {
	path := filepath.Join(f.catalog, name)
	must(f, os.MkdirAll(filepath.Dir(path), 0o700))
	must(f, os.WriteFile(path, data, 0o600))
}

func (f *fixture) agent(name, supervisor string, uris ...string) *spec.Agent {
	dir := filepath.Join(f.catalog, name)
	a := &spec.Agent{
		ID: spec.AgentID("h." + name), Identity: spec.Identity(name), Host: "h", Supervisor: supervisor,
		Desired: spec.Desired{State: spec.Running}, Source: spec.Source{Dir: dir, Path: dir + "/agent.kdl"},
	}
	for i, uri := range uris {
		a.Resources = append(a.Resources, spec.Resource{Name: fmt.Sprint("r", i), URI: uri})
	}
	return a
}

func (f *fixture) resolve(uri string) (string, error) {
	a := f.agent("a", "", uri)
	path, err := f.Resolve(context.Background(), f.settings, a, a.Resources[0])
	return strings.TrimPrefix(path, f.catalog+"/"), err
}

func (f *fixture) resolves(uri, want string) {
	f.Helper()
	if got, err := f.resolve(uri); got != want || err != nil {
		f.Errorf("%s gave %q, %v; want %q", uri, got, err, want)
	}
}

func (f *fixture) refuses(uri, why string) {
	f.Helper()
	if got, err := f.resolve(uri); err == nil || !strings.Contains(err.Error(), why) {
		f.Errorf("%s gave %q, %v; want an error with %q", uri, got, err, why)
	}
}

// wasm assembles a resolver. Its memory starts with data, and its resolve runs
// the instructions in prelude and then answers with that data.
type wasm struct {
	data, prelude, imports, table string
	pages                         uint64
}

func (w wasm) bytes() []byte {
	number := func(n uint64) string { return string(binary.AppendUvarint(nil, n)) }
	sized := func(s string) string { return number(uint64(len(s))) + s }
	// A padded signed LEB128, whose sign bit stays clear.
	length := string([]byte{byte(len(w.data)) | 0x80, byte(len(w.data)>>7) | 0x80, byte(len(w.data) >> 14)})
	code := "\x00asm\x01\x00\x00\x00"
	for id, section := range []string{
		1:  "\x02\x60\x01\x7f\x01\x7f\x60\x04\x7f\x7f\x7f\x7f\x01\x7e",
		2:  w.imports,
		3:  "\x02\x00\x01",
		4:  w.table,
		5:  "\x01\x00" + number(max(w.pages, 2)),
		7:  "\x03\x06memory\x02\x00\x05alloc\x00\x00\x07resolve\x00\x01",
		10: "\x02" + sized("\x00\x41\x80\x80\x06\x0b") + sized("\x00"+w.prelude+"\x42"+length+"\x0b"),
		11: "\x01\x00\x41\x00\x0b" + sized(w.data),
	} {
		if section != "" {
			code += string(byte(id)) + sized(section)
		}
	}
	return []byte(code)
}

func answering(path string) wasm { return wasm{data: fmt.Sprintf(`{"path":%q,"more":1}`, path)} }

func TestExampleResolver(t *testing.T) {
	f := newFixture(t, read(t, example+".wasm"))
	f.resolves("note:plan", "a/resources/notes/plan.md")
	f.resolves("goal:2027/q1", "a/resources/notes/2027/q1.md")
	f.refuses("note:../../../b/plan", "not inside")
	for _, uri := range []string{"https://example.com/x", "Note:plan"} {
		if _, err := f.resolve(uri); !errors.Is(err, ErrOpaque) {
			t.Errorf("%s gave %v", uri, err)
		}
	}
}

func TestExampleModuleMatchesItsSource(t *testing.T) {
	if _, err := exec.LookPath("wat2wasm"); err != nil {
		t.Skip("wat2wasm is not installed")
	}
	built := filepath.Join(t.TempDir(), "note.wasm")
	must(t, exec.Command("wat2wasm", example+".wat", "-o", built).Run())
	if !slices.Equal(read(t, built), read(t, example+".wasm")) {
		t.Error("note.wasm is stale: run wat2wasm note.wat")
	}
}

func TestBadResolversAreRefused(t *testing.T) {
	const trapUnlessGrown = "\x40\x00\x41\x7f\x46\x04\x40\x00\x0b" // memory.grow == -1
	for name, c := range map[string]struct {
		module wasm
		why    string
	}{
		"parent":        {answering("../b/x"), "not inside"},
		"sibling":       {answering("../ab"), "not inside"},
		"absolute":      {answering("/elsewhere"), "not inside"},
		"folder":        {answering("x/.."), "not inside"},
		"line break":    {answering("a\nb"), "control character"},
		"no path":       {wasm{data: `{"error":"no such note"}`}, "no such note"},
		"not JSON":      {wasm{data: "x"}, "must answer JSON"},
		"long answer":   {answering(strings.Repeat("x", maxAnswerBytes)), "longer than"},
		"wild answer":   {wasm{prelude: "\x42\x7f\x0f"}, "outside its memory"},
		"trap":          {wasm{prelude: "\x00"}, "unreachable"},
		"endless loop":  {wasm{prelude: "\x03\x40\x0c\x00\x0b"}, "ran for more than"},
		"recursion":     {wasm{prelude: "\x20\x00\x20\x00\x20\x00\x20\x00\x10\x01\x1a"}, "stack overflow"},
		"big memory":    {wasm{pages: maxMemoryPages + 1}, "over limit"},
		"growing":       {wasm{prelude: "\x41\xff\x07" + trapUnlessGrown}, "unreachable"},
		"big table":     {wasm{table: "\x01\x70\x00\x80\x80\x80\x20"}, "table has more"},
		"growing table": {wasm{table: "\x01\x70\x00\x01", prelude: "\xd0\x70\x41\x01\xfc\x0f\x00\x1a"}, "reference-types"},
		"import":        {wasm{imports: "\x01\x03env\x01g\x03\x7f\x00"}, "no imports"},
	} {
		t.Run(name, func(t *testing.T) { newFixture(t, c.module.bytes()).refuses("note:x", c.why) })
	}
	newFixture(t, []byte("(module)")).refuses("note:x", "cannot load the resolver")
	newFixture(t, []byte("\x00asm\x01\x00\x00\x00")).refuses("note:x", "must export memory")
	newFixture(t, make([]byte, spec.MaxModuleBytes+1)).refuses("note:x", "too large")
}

func TestEachCallGetsAFreshInstance(t *testing.T) {
	counting := answering("0")
	counting.prelude = "\x41\x09\x41\x09\x2d\x00\x00\x41\x01\x6a\x3a\x00\x00" // memory[9]++
	f := newFixture(t, counting.bytes())
	f.resolves("note:x", "a/1")
	f.resolves("note:y", "a/1")
}

func TestAChangedModuleIsLoadedAgain(t *testing.T) {
	f := newFixture(t, answering("one").bytes())
	f.resolves("note:x", "a/one")
	f.write("m.wasm", answering(f.catalog+"/a/two").bytes())
	f.resolves("note:x", "a/two")
	must(t, os.Rename(f.catalog+"/m.wasm", f.catalog+"/real.wasm"))
	f.refuses("note:x", "cannot read the resolver")
	must(t, os.Symlink("real.wasm", f.catalog+"/m.wasm"))
	f.refuses("note:x", "not a link")
}

func TestSymlinksAreRefusedEvenAfterResolving(t *testing.T) {
	f := newFixture(t, read(t, example+".wasm"))
	f.write("a/resources/notes/real/x.md", nil)
	f.resolves("note:link/x", "a/resources/notes/link/x.md")
	must(t, os.Symlink("real", f.catalog+"/a/resources/notes/link"))
	must(t, os.Symlink("nowhere", f.catalog+"/a/resources/notes/last.md"))
	f.refuses("note:link/x", "symlink")
	f.refuses("note:last", "symlink")
	s := Subscription{Owner: f.agent("a", ""), Path: f.catalog + "/a/resources/notes/link/x.md"}
	if _, err := s.Look(fsys.OS{}); err == nil {
		t.Error("Look followed a symlink")
	}
}

func TestSubscriptions(t *testing.T) {
	f := newFixture(t, read(t, example+".wasm"))
	root := f.agent("root", "", "goal:ship", "note:own", "goal:../../../out", "quiet:q", "https://example.com", "goal:old")
	root.Resources[5].InactiveReason = "done"
	lead, worker, idle := f.agent("lead", "root", "goal:part"), f.agent("worker", "lead"), f.agent("idle", "root", "note:x")
	idle.Desired.State = spec.Suspended
	agents := []*spec.Agent{root, lead, worker, idle}
	subscriptions, warnings := f.Subscriptions(context.Background(), f.settings, spec.NewFleet(agents), agents)
	var got []string
	for _, s := range subscriptions {
		got = append(got, fmt.Sprint(s.Agent.Identity, " ", s.Class, " ", strings.TrimPrefix(s.Path, f.catalog)))
	}
	if diff := cmp.Diff([]string{
		"root immediate /root/resources/notes/ship.md",
		"root coalesced /root/resources/notes/own.md",
		"lead immediate /lead/resources/notes/part.md",
		"lead immediate /root/resources/notes/ship.md",
		"worker immediate /lead/resources/notes/part.md",
		"worker immediate /root/resources/notes/ship.md",
	}, got); diff != "" {
		t.Error(diff)
	}
	if len(warnings) != 1 || !strings.HasPrefix(warnings[0].String(), `cannot resolve resource "r2" of h.root: `) {
		t.Errorf("warnings: %v", warnings)
	}
}

func TestNoticesFollowContent(t *testing.T) {
	f := newFixture(t, nil)
	owner := f.agent("lead", "", "goal:ship")
	s := Subscription{Agent: f.agent("worker", "lead"), Owner: owner, Binding: owner.Resources[0], Path: f.catalog + "/lead/goal.md"}
	before := Missing
	expect := func(subject string) {
		t.Helper()
		after, err := s.Look(fsys.OS{})
		must(t, err)
		n, ok := s.Notice(before, after)
		if before = after; n.Subject != subject || ok != (subject != "") || ok != strings.Contains(n.Body, s.Path) {
			t.Errorf("got %+v, want subject %q", n, subject)
		}
	}
	expect("")
	f.write("lead/goal.md", nil)
	expect("Resource r0 of h.lead was created")
	f.write("lead/goal.md", []byte("ship"))
	expect("Resource r0 of h.lead changed")
	f.write("lead/goal.md", []byte("ship"))
	expect("")
	must(t, os.Remove(s.Path))
	s.Agent = owner
	expect("Resource r0 was removed")
}

func BenchmarkSubscriptionsOf10000Agents(b *testing.B) {
	f := newFixture(b, read(b, example+".wasm"))
	agents := []*spec.Agent{f.agent("root", "", "goal:ship")}
	for i := range 9999 {
		agents = append(agents, f.agent(fmt.Sprint("w", i), "root", "note:plan"))
	}
	fleet := spec.NewFleet(agents)
	for _, state := range []string{"cold", "warm"} {
		b.Run(state, func(b *testing.B) {
			for b.Loop() {
				if state == "cold" {
					clear(f.modules)
				}
				f.Subscriptions(context.Background(), f.settings, fleet, agents)
			}
		})
	}
}
