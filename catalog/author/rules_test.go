package author

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/archive"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

func TestDigestsFollowTheirFormat(t *testing.T) {
	w := newWorld(t, nil)
	if got := w.prepare(texts{"_templates/a": "x\n"}, false).Input; got != "59043c914a4f5b8d02532afeac35fe89458c7a10084947cb2d2b20d4364e004f" {
		t.Errorf("the declaration root is %s", got)
	}
	sized := func(text string) string { return "\x00\x00\x00\x00\x00\x00\x00" + string(rune(len(text))) + text }
	sum := func(text string) Digest { return Digest(fmt.Sprintf("%x", sha256.Sum256([]byte(text)))) }
	lead := declare("lead", `workspace ".workspace"`)
	w.write("/home/bundle", texts{"agent.kdl": lead, "a-b": "1", "a/x*": "2"})
	source, err := ReadBundle(w.Process("test"), "/home/bundle")
	if must(t, err); source.Digest != sum("st2.agent-publish-bundle.v1\x00d"+sized("a")+"\x00"+sized("")+
		"f"+sized("a/x")+"\x01"+sized("2")+"f"+sized("a-b")+"\x00"+sized("1")+"f"+sized("agent.kdl")+"\x00"+sized(lead)) {
		t.Error("a bundle is hashed depth first")
	}
	files := texts{at("lead"): lead, "_templates/a-b": "1", "_templates/a/x*": "2"}
	records := "\x01" + sized("_templates/a-b") + "\x00" + sized("1") + "\x01" + sized("_templates/a/x") + "\x01" + sized("2") +
		"\x01" + sized(at("lead")) + "\x00" + sized(lead)
	w.write(root, files)
	req := w.prepare(files, true)
	if req.Input != sum("st2.catalog-declaration-root.v1\x00"+records+"\x02"+sized("agents/h/lead/.workspace")) ||
		req.Expect != sum("st2.catalog-raw-preimage-root.v1\x00"+records) {
		t.Error("a root is hashed by whole path, with workspaces last")
	}
}

func TestPreparedFoldersHoldOnlyTheProjection(t *testing.T) {
	many := texts{}
	for i := range maxTemplates + 1 {
		many[fmt.Sprint("_templates/", i)] = ""
	}
	for _, c := range []struct {
		more   texts
		phrase string
	}{
		{texts{"README": ""}, "README: a prepared folder holds only"},
		{texts{"agents/h/a/status": ""}, "status: a prepared folder holds only"},
		{texts{"agents/h/a/empty/": ""}, "empty: a prepared folder holds only"},
		{texts{"agents/h/b/notes": ""}, "agents/h/b: a prepared folder holds only"},
		{texts{"agents/h/a/.workspace/": ""}, ".workspace: a prepared folder holds only"},
		{texts{at("a"): worker("a", `workspace ".workspace"`), "agents/h/a/.workspace/x": ""}, "x: a prepared folder holds only"},
		{texts{"agents/h/a/sub/.git/x": ""}, "reserved"},
		{texts{"_templates/inbox": ""}, "reserved"},
		{texts{"_templates/1/2/3/4/5/6/7/8/9": ""}, "8 levels"},
		{texts{"_templates/big": strings.Repeat("x", maxTemplateBytes+1)}, "larger than 1 MiB"},
		{many, "more than 256 files"},
		{texts{at("a"): worker("b")}, "exactly one agent"},
		{texts{at("a"): `agent "a" { command "true"; }`}, "spell out the host"},
		{texts{at("a"): worker("a", `workspace "$CATALOG/work"`)}, "only workspace inside the catalog"},
		{texts{at("a"): worker("a", `render { copy "agents/h/lead/agent.kdl" "x"; }`)}, "own bundle or in _templates"},
		{texts{configFile: `profile "p" { wasm "mod/p.wasm"; }`}, "names this profile module"},
		{texts{configFile: `profile "p" { wasm "mod/p.wasm"; }`, "mod/p.wasm": "", "mod/x": ""}, "mod/x: a prepared folder holds only"},
	} {
		w := newWorld(t, nil)
		w.write("/home/next", fleet.with(c.more))
		wantError(t, errorOf(w.catalog().DigestPrepared("/home/next")), c.phrase)
	}
}

func TestLinksAreNeverFollowed(t *testing.T) {
	for _, link := range []string{"agents/h/a/link", "agents/h/link", "agents/link", "_templates"} {
		w := newWorld(t, fleet)
		must(t, w.Process("test").Symlink("/home", root+"/"+link))
		wantError(t, errorOf(w.catalog().Snapshot(noWait, "/home/out", false)), link+": it is")
	}
	w := newWorld(t, fleet)
	must(t, w.Process("test").Link(root+"/"+at("a"), "/home/twin"))
	wantError(t, errorOf(w.catalog().Snapshot(noWait, "/home/out", true)), "hard link")
	must(t, w.Process("test").Symlink("/home", root+"/agents/far"))
	wantError(t, errorOf(w.catalog().Publish(noWait, w.publication(`agent "r" { host "far"; command "true"; }`, ""))), "not a real folder")
}

func TestApplyTouchesOnlyTheProjection(t *testing.T) {
	outside := state.with(texts{"legacy/x/agent.kdl": worker("x"), "README": "mine", "agents/h/a/.workspace/work": "hours"})
	module := texts{configFile: fleet[configFile] + `; profile "p" { wasm "mod/p.wasm"; }`, "mod/p.wasm": "code"}
	w := newWorld(t, fleet.with(outside).with(module).with(texts{"agents/h/a/.agent.kdl.publish-1": "", "agents/h/a/notes/": ""}))
	next := reshaped.without("agents/h/a/notes/now").with(texts{"agents/h/a/notes": "", at("b"): worker("b", `workspace ".workspace"`)})
	parallel := w.catalog()
	parallel.Workers = 4
	must(t, errorOf(parallel.Apply(noWait, w.prepare(next, false))))
	if diff := cmp.Diff(next.with(outside), w.content()); diff != "" {
		t.Fatal(diff)
	}
	must(t, errorOf(w.Process("test").Stat(root+"/agents/h/b/.workspace")))
}

func TestApplyRefusesBeforeItFences(t *testing.T) {
	for _, c := range []struct {
		live, next texts
		phrase     string
	}{
		{nil, texts{at("a"): declare("a")}, "catalog fails full validation"},
		{nil, texts{configFile: ""}, "requires an explicit external pty-root"},
		{nil, texts{configFile: `catalog { pty-root "$CATALOG/t"; }`}, "requires pty-root outside the catalog"},
		{nil, texts{configFile: `catalog { pty-root "/other"; }`}, "refuses an effective pty-root change"},
		{texts{"agents/h/b/notes": "mine"}, texts{at("b"): worker("b")}, "notes is in the way"},
		{texts{"agents/h/b": "a file"}, texts{at("b"): worker("b")}, "must be a real folder"},
		{texts{"h/b/agent.kdl": worker("b")}, texts{at("b"): worker("b")}, "[dup-id]"},
		{archived("b", worker("b", retiredLine)), texts{at("b"): worker("b")}, "[dup-id]"},
		{texts{"_templates/t": ""}, texts{at("a"): worker("a", `workspace "/home"`, `render { copy "_templates/t" "t"; }`)}, "[render-error]"},
	} {
		w := newWorld(t, fleet.with(c.live))
		wantError(t, errorOf(w.catalog().Apply(noWait, w.prepare(fleet.with(c.next), false))), c.phrase)
		if diff := cmp.Diff(fleet.with(c.live), w.content()); diff != "" || w.fenced() {
			t.Fatalf("a refusal changed the catalog: %s", diff)
		}
	}
}

func TestResumeTrustsOnlyAClosedMarkerAndItsStage(t *testing.T) {
	base := newWorld(t, fleet.with(state))
	req := base.prepare(fleet.with(texts{"_templates/t": "x"}), false)
	stage := controlDir + "/" + stageName + string(req.Input)
	base.write(root+"/"+stage, base.read(req.Prepared))
	marker := func(paths ...string) string {
		return string(jsonLine(applyRecord{applyMarkerSchema, stageName + string(req.Input), req.Expect, req.Input, nil, paths}))
	}
	for _, files := range []texts{
		{applyMarker: "junk"},
		{applyMarker: strings.Replace(marker(configFile), "{", `{"more":1,`, 1)},
		{applyMarker: marker("_templates/../../x")},
		{applyMarker: marker("agents/h/a/status")},
		{applyMarker: marker("README")},
		{applyMarker: marker(configFile), stage + "/_templates/t": "changed"},
		{applyMarker: marker(configFile), stage + "/" + packName: "cut short"},
	} {
		w := base.clone()
		w.write(root, files)
		wantError(t, errorOf(w.catalog().ResumeApply(noWait)), "cannot resume")
		if !w.fenced() || !cmp.Equal(w.content(), base.content()) {
			t.Fatalf("%v did not keep fencing", files)
		}
	}
	base.write(root, texts{applyMarker: marker(configFile)})
	if r, err := base.catalog().ResumeApply(noWait); err != nil || !r.Recovered || base.content()["_templates/t"] != "x" {
		t.Fatal(r, err)
	}
}

func TestDiffNamesFieldsByMeaning(t *testing.T) {
	upsert := func(value string) string { return `render { json-upsert "s" #"` + value + `"#; }` }
	w := newWorld(t, fleet.with(texts{at("a"): worker("a", `workspace "/home"`, upsert(`{"a":1,"b":2}`), `role "x"`)}))
	req := w.prepare(fleet.with(texts{
		at("lead"): declare("lead", "// a comment", "keep #false", `restart { attempts 3; }`),
		at("a"):    worker("a", `workspace "/home"`, upsert(`{ "b":2, "a":1 }`), `role "y"`, `resource "a/b~" uri="x:y"`, `restart { mode "fail"; }`),
	}), false)
	d, err := w.catalog().Diff(noWait, req.Prepared, req.Expect)
	must(t, err)
	side := func(state catalog.FieldState) catalog.FieldSide {
		return catalog.FieldSide{State: state, Type: "string"}
	}
	want := []AgentChange{{"h", "a", Modified, []FieldChange{
		{"/agents/h/a/resources/a~1b~0/uri", side(catalog.Absent), side(catalog.Present)},
		{"/agents/h/a/restart/mode", side(catalog.Default), side(catalog.Present)},
		{"/agents/h/a/role", side(catalog.Present), side(catalog.Present)},
	}}}
	if diff := cmp.Diff(want, d.Agents); diff != "" || len(d.Paths) != 2 {
		t.Fatal(diff, d.Paths)
	}
	if len(w.read(root+"/"+controlDir)) > 0 {
		t.Fatal("a diff wrote to the catalog")
	}
}

func TestMigrationSettlesACollision(t *testing.T) {
	w := newWorld(t, fleet.with(archived("a", worker("a", retiredLine))).with(archived("gone", declare("gone", `supervisor "h.old"`, retiredLine))))
	r, err := w.catalog().MigrateIDs(noWait, Migrate)
	if must(t, err); len(r.Assigned) != 6 || len(r.Rewrites) != 4 || len(r.Reassigned) != 1 || *r.Generation != 1 {
		t.Fatalf("%+v", r)
	}
	fresh, files := r.Reassigned[0].NewID, w.content()
	if id := uuid.MustParse(string(fresh)); id.Version() != 7 || id.Variant() != uuid.RFC4122 || !time.Unix(id.Time().UnixTime()).Equal(w.now) {
		t.Errorf("%s is no UUIDv7 of now", id)
	}
	if files[at("a")] != declare("a", `supervisor "h.lead"`, `id "h.a"`) || !strings.Contains(files[".st2/archive/h/a/agent.kdl"], string(fresh)) ||
		archive.Read(w.Process("test"), root).Entries[0].AgentID() != fresh {
		t.Errorf("%v", files)
	}
	record, err := archive.ReadMigration(w.Process("test"), root)
	must(t, err)
	for owner, want := range map[spec.AgentID]spec.AgentID{"h.a": "h.a", fresh: fresh, "h.lead": ""} {
		if got, routed := record.Attribute("h.a", record.MigratedAt-1, owner); got != want || routed != (want != "") {
			t.Errorf("in the folder of %s, h.a is %q", owner, got)
		}
	}
	if r, err = w.catalog().MigrateIDs(noWait, Migrate); err != nil || r.Status != Unchanged || w.generation() != 1 {
		t.Fatal(r, err)
	}
}

func TestMigrationRefusesBeforeWriting(t *testing.T) {
	for phrase, more := range map[string]texts{
		"[legacy-supervisor-unresolved] the supervisor \"nobody\"": {at("a"): declare("a", `supervisor "nobody"`)},
		"[legacy-supervisor-unresolved] the supervisor \"old\"":    archived("old", worker("old", retiredLine)),
		"[unsupported-declaration-format]":                         {"agents/h/t/agent.toml": "command = 'true'\nsupervisor = 'lead'"},
		"[dup-id]":                                                 {at("b"): worker("b", `id "h.a"`)},
		"[archive-unexplained]":                                    {archive.Dir + "/stray": ""},
		"[root-count]":                                             {at("b"): declare("b")},
	} {
		w := newWorld(t, fleet.with(more))
		wantError(t, errorOf(w.catalog().MigrateIDs(noWait, Migrate)), phrase)
		if !cmp.Equal(w.content(), fleet.with(more)) || w.generation() != 0 {
			t.Errorf("%s: the catalog changed", phrase)
		}
	}
}

func TestArchiveAfter(t *testing.T) {
	files := fleet.with(texts{configFile: `catalog { archive-after "1h"; }`})
	for i := range maxBatch {
		files[at(fmt.Sprint("w", i))] = declare(fmt.Sprint("w", i), `supervisor "old"`, retiredLine)
	}
	w := newWorld(t, files)
	audit := func(after time.Duration, hasRecord HasRecord, want int) {
		t.Helper()
		w.now = w.now.Add(after)
		gone, err := w.catalog().ArchiveExpired(w.snapshot(), hasRecord)
		if must(t, err); len(gone) != want {
			t.Fatalf("archived %d agents, want %d", len(gone), want)
		}
	}
	audit(time.Hour, noRecords, 0)
	audit(59*time.Minute, noRecords, 0)
	for _, want := range []spec.Desired{{State: spec.Running}, {State: spec.Retired, Reason: "Again"}} {
		must(t, errorOf(w.catalog().SetDesiredState(noWait, Target{Ref: "old"}, want, nil)))
	}
	audit(time.Minute, func(*spec.Agent) (bool, error) { return false, fmt.Errorf("unknown") }, 0)
	unlock, err := catalog.Lock(noWait, w.Process("reader"), root, fsys.Shared)
	must(t, err)
	audit(0, noRecords, 0)
	unlock()
	audit(0, noRecords, maxBatch)
	audit(0, noRecords, 1)
	audit(59*time.Minute, noRecords, 0)
	audit(time.Minute, noRecords, 1)

	w = newWorld(t, fleet)
	audit(0, noRecords, 0)
	audit(1000*time.Hour, noRecords, 0)
}
