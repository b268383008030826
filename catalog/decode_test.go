package catalog

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/st2/st2/catalog/spec"
)

func decode(rel, text string) *File { return Decode("/cat", "/cat/"+rel, []byte(text), "here") }

var sameAgent = map[string]string{
	"kdl": `agent "a" {
  id "x1"; address "front"; name "Ada"; description "Builds"; host "h"; role "dev"; type "service"
  workspace "/w"; supervisor "boss"; desired-state "suspended" reason="Paused"; keep #true
  meta { managed-by "nix"; anything 1 }
  restart { attempts 5; interval "2m"; mode "fail" }
  exec "side" { id "own"; argv "tail" "-f"; cwd "/c"; lifecycle "adopt-only"; tags k="v"; env { B "task" }; env-file "t.env" }
  omp { prompt """
    one
    two
    """; model "m"; args "-x" }
  delivery-readiness "anonymous" "z" "m" "z" harness="omp"
  env { B "b" }; env { A_1 8080 }; env-file "a.env"
  resource "work" uri="issue://p/7" _tag="issue" inactive-reason="Done" selector=#"{"k":[1]}"#
  resource "docs" uri="a:b"
  persona "ignored"
}
`,
	"toml": `identity = "a"
id = "x1"
address = "front"
name = "Ada"
description = "Builds"
host = "h"
role = "dev"
type = "service"
workspace = "/w"
supervisor = "boss"
desired_state = "suspended"
desired_state_reason = "Paused"
keep = true
ding = false
meta = { managed-by = "nix" }
restart = { attempts = 5, interval = "2m", mode = "fail" }
delivery_readiness = { kind = "anonymous", harness = "omp", models = ["z", "m"] }
env = { B = "b", A_1 = 8080 }
env_file = "a.env"
persona = ["ignored"]
[exec.side]
id = "own"
argv = ["tail", "-f"]
cwd = "/c"
lifecycle = "adopt-only"
tags.k = "v"
env.B = "task"
env_file = ["t.env"]
[omp]
prompt = """
one
two"""
model = "m"
args = ["-x"]
[resource.work]
uri = "issue://p/7"
_tag = "issue"
inactive_reason = "Done"
selector = { k = [1] }
[resource.docs]
uri = "a:b"
`,
	"json": `{"identity": "a", "id": "x1", "address": "front", "name": "Ada", "description": "Builds", "host": "h", "role": "dev",
"type": "service", "workspace": "/w", "supervisor": "boss", "desired_state": "suspended", "desired_state_reason": "Paused",
"keep": true, "command": null, "meta": {"managed_by": "nix"}, "restart": {"attempts": 5, "interval": "2m", "mode": "fail"},
"exec": {"side": {"id": "own", "argv": ["tail", "-f"], "cwd": "/c", "lifecycle": "adopt-only", "tags": {"k": "v"}, "env": {"B": "task"}, "env_file": "t.env"}},
"omp": {"prompt": "one\ntwo", "model": "m", "args": ["-x"]},
"delivery_readiness": {"kind": "anonymous", "harness": "omp", "models": ["z", "m"]},
"env": {"B": "b", "A_1": "8080"}, "env_file": "a.env", "persona": {"a": [[[[[1]]]]]},
"resource": {"work": {"uri": "issue://p/7", "_tag": "issue", "inactive_reason": "Done", "selector": {"k":[1]}}, "docs": {"uri": "a:b", "reason": null}}}
`,
}

func TestEveryFormatGivesTheSameSpec(t *testing.T) {
	harness := &spec.Harness{Driver: spec.OMP, Prompt: "one\ntwo", Model: "m", Args: []string{"-x"}}
	env := func(b string) spec.Pairs { return spec.Pairs{{Key: "A_1", Value: "8080"}, {Key: "B", Value: b}} }
	want := []*spec.Agent{{
		ID: "x1", ExplicitID: true, Identity: "a", Host: "h", Address: "front", ExplicitAddress: true,
		Name: "Ada", Description: "Builds", Role: "dev", Supervisor: "boss", Workspace: "/w", Keep: true, ManagedBy: []string{"nix"},
		Desired: spec.Desired{State: spec.Suspended, Reason: "Paused"},
		Restart: spec.Restart{Attempts: 5, Interval: 2 * time.Minute, Mode: spec.Fail},
		Driver:  spec.OMP, Harness: harness, Readiness: &spec.Readiness{Kind: spec.Anonymous, Harness: spec.OMP, Models: []string{"m", "z"}},
		Resources: []spec.Resource{
			{Name: "docs", URI: "a:b"},
			{Name: "work", URI: "issue://p/7", Tag: "issue", InactiveReason: "Done", Selector: json.RawMessage(`{"k":[1]}`)},
		},
		Tasks: []spec.Task{
			{Name: "agent", RuntimeID: "x1", Kind: spec.PTY, Harness: harness, Env: env("b"), EnvFiles: []string{"a.env"}, Keep: true, Lifecycle: spec.Service},
			{
				Name: "side", RuntimeID: "own", Kind: spec.Exec, Argv: []string{"tail", "-f"}, Cwd: "/c", Env: env("task"),
				Tags: spec.Pairs{{Key: "k", Value: "v"}}, EnvFiles: []string{"a.env", "t.env"}, Keep: true, Lifecycle: spec.AdoptOnly,
			},
		},
	}}
	for format, text := range sameAgent {
		for saved, text := range map[string]string{"plain": text, "on Windows": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			file := decode("x/agent."+format, text)
			if diff := cmp.Diff(want, file.Agents, cmpopts.IgnoreTypes(spec.Source{})); diff != "" || len(file.Issues) > 0 {
				t.Errorf("%s saved %s: %v\n%s", format, saved, file.Issues, diff)
			}
		}
	}
}

func TestPathDefaults(t *testing.T) {
	for _, c := range []struct{ rel, body, want string }{
		{"agents/h/a/agent.kdl", "agent {", "h.a"},
		{"org/h.x/a.b.kdl", "agent {", "h.x.a.b"},
		{"a/agent.kdl", "agent {", "here.a"},
		{"agents/a.kdl", "agent {", "here.a"},
		{"h/a/agent.kdl", `agent "b" { identity "c";`, "h.c id-path-mismatch"},
		{"h/a/agent.kdl", `agent { host "g";`, "g.a host-path-mismatch"},
		{"h/a/agent.kdl", `agent "b" { host "g";`, "g.b"},
		{"agent.kdl", "agent {", " no-identity"},
		{"catalog.kdl", `agent "b" {`, "here.b"},
	} {
		file, got := decode(c.rel, c.body+` command "x" }`), ""
		for _, a := range file.Agents {
			got += string(a.ID)
		}
		for _, issue := range file.Issues {
			got += " " + string(issue.Code)
		}
		if got != c.want {
			t.Errorf("%s %s: got %q, want %q", c.rel, c.body, got, c.want)
		}
	}
}

func TestOtherFilesAreIgnored(t *testing.T) {
	for rel, text := range map[string]string{
		"package.json": `{"name": 7, "id": "x", "type": "module", "render": 1, "env": [], "command": null}`, "list.json": `[{"command": "x"}]`,
		"Cargo.toml": "[package]\nname = 'x'", "theme.kdl": `colors { command "x" }`, "a.kdl": `agent { id "x"; address "y" }`, "b/agent.kdl": "/-agent",
	} {
		if file := decode(rel, text); len(file.Agents)+len(file.Issues) > 0 {
			t.Errorf("%s: %v %v", rel, file.Agents, file.Issues)
		}
	}
}

func TestAgentFileIsNeverSilentlyEmpty(t *testing.T) {
	for _, text := range []string{"", "\n", `agent { comand "x" }`} {
		expectOneIssue(t, decode("h/a/agent.kdl", text), text, "empty-declaration")
	}
	if len(decode("h/a/agent.KDL", plainAgent).Agents) != 1 {
		t.Error("the case of the extension hid a declaration")
	}
}

// expectOneIssue wants "code: line N" at the start, and a phrase anywhere.
func expectOneIssue(t *testing.T, file *File, text, want string) {
	t.Helper()
	start, phrase, _ := strings.Cut(want, "…")
	if len(file.Issues) != 1 {
		t.Errorf("%s: want one issue, got %v", text, file.Issues)
	} else if got := fmt.Sprintf("%s: %s", file.Issues[0].Code, file.Issues[0].Message); !strings.HasPrefix(got, start) || !strings.Contains(got, phrase) {
		t.Errorf("%s:\n got %s\nwant %s", text, got, want)
	} else if file.Broken() && len(file.Agents) > 0 {
		t.Errorf("%s: a broken file has agents", text)
	}
}

func TestFaultsInKDL(t *testing.T) {
	const at = "parse-error: line 2, …"
	for body, want := range map[string]string{
		`id "a"; id "b"`:      "declaration-shape: line 2, column 9",
		`host "a/b"`:          at + "folder",
		`address "A"`:         at + "lowercase",
		`name "a"; name "a"`:  at + "more than once",
		`type "batch"`:        "unknown-type",
		`pty { command "x" }`: "unknown-task-kind",
		`keep true`:           at + "#true",
		`retired "true"`:      at + "#true",
		`retired #false; desired-state "running"`:        at + "mixed",
		`desired-state "retired"`:                        at + "requires a reason",
		`desired-state "running" reason="x"`:             at + "no reason",
		`desired-state "retired" why="x"`:                at + "unsupported property `why`",
		`restart { interval "1.5s" }`:                    at + "not a duration",
		`restart { attempts -1 }`:                        at + "whole number",
		`restart { mode "never" }`:                       at + "unknown mode",
		`restart attempts=5`:                             at + "block",
		`env { K #true }`:                                at + "string",
		`env { "K=" "v" }`:                               at + "'='",
		`command "a" "b"`:                                at + "exactly one string",
		`command "a\u{0}"`:                               at + "NUL",
		`command "a"; argv "b"`:                          at + "both",
		`argv ""`:                                        at + "program",
		`argv "sleep" 9`:                                 at + "only strings",
		`command "a"; pty "agent"`:                       at + "already has a task",
		`ding; exec "ding"`:                              at + "already has a task",
		`ding; session-driver "pi"`:                      at + "ding cannot",
		`exec "e" { id "../x" }`:                         at + "not a valid task id",
		`exec "a/b"`:                                     at + "not a valid task id",
		`resource "r" uri="a/b"`:                         at + "must be an exact absolute URI",
		`resource "r" uri="a:b" mode="rw"`:               at + "unsupported property `mode`",
		`resource "r" uri="a:b" uri="a:c"`:               at + "duplicate property",
		`resource "r" uri="a:b" _tag=""`:                 at + "non-empty",
		`resource "r" uri="a:b" selector="{"`:            at + "JSON",
		`resource "declaration" uri="a:b"`:               at + "reserved",
		`resource "r" uri="a:b"; resource "r" uri="a:c"`: at + "duplicate resource binding 'r'",
		`codex { model "m" }`:                            at + "requires a prompt",
		`opencode { prompt "p"; effort "e" }`:            at + "no field",
		`pi { prompt "p" }; omp { prompt "p" }`:          at + "one harness",
		`pi { prompt "p" }; command "x"`:                 at + "remove command",
		`pi { prompt "p" }; session-driver "pi"`:         at + "implies",
		`pi { prompt "p" }; deliver "pi-channel"`:        "driver-deliver-conflict",
		`session-driver "pi"; deliver "mcp"`:             "native-driver-mismatch",
		`delivery-readiness "anonymous" harness="omp"`:   at + "1 to 32 models",
		`comand "x"`:                                     `ignored-field: line 2…did you mean "command"`,
		`Desired_State "retired"`:                        `ignored-field: line 2…"desired-state"`,
		`exec "e" { cdw "/" }`:                           `ignored-field: line 2…"cwd"`,
		`exec "e" command="x"`:                           `ignored-field: line 2…command="x" is ignored`,
		`}; team {`:                                      "unexpected-top-level-node",
	} {
		expectOneIssue(t, decode("h/a/agent.kdl", "agent \"a\" {\n"+body+"\n}"), body, want)
	}
}

func TestFaultsInTOMLAndJSON(t *testing.T) {
	const at = "parse-error: line 2, …"
	for body, want := range map[string]string{
		`argv = "sleep 9"`:                   at + "list",
		`command = ["x"]`:                    at + "one string",
		`command = `:                         at,
		`keep = "yes"`:                       at + "true or false",
		"role =\u00a0'x'":                    at + "U+00A0",
		"role = 'x'\rkeep = true":            at + "line endings",
		"```":                                at + "Markdown fence",
		`restart = 3`:                        at + "table",
		`comand = "x"`:                       "ignored-field: line 2",
		`render = {}`:                        "ignored-field: line 2…KDL",
		`identity = "b"`:                     at + "duplicate key",
		`resource.r.uri="x"`:                 at + "must be an exact absolute URI",
		"[resource.r]\nuri='a:b'\nmode='rw'": "parse-error: line 4, …unknown field `mode`",
		"[resource.r]\nuri='a:b'\n[resource.r]\nuri='a:b'": "parse-error: line 4, …duplicate key",
		"x = " + strings.Repeat("[", 1<<20):                at,
	} {
		expectOneIssue(t, decode("h/a/agent.toml", "identity = 'a'\n"+body), body[:min(len(body), 60)], want)
	}
	for body, want := range map[string]string{
		`"command": "x",`:                                        at + "trailing commas",
		`"role": “x”`:                                            at + "straight quotes",
		`"cwd": "C:\work"`:                                       at + `\\ inside`,
		`"env": {"A": "b"`:                                       at + "close every",
		`"desired_state": null`:                                  at + "null",
		`"desired_state_reason": "x"`:                            at + "requires desired_state",
		`"identity": "a"`:                                        "declaration-shape: line 2",
		`"pty": {"t": {"tags": ["a"]}}`:                          at + "pairs",
		`"name": "` + "\xe9\"":                                   at + "UTF-8",
		`"resource": {"r": {"uri": "a:b", "mode": 1}}`:           at + "unknown field `mode`",
		`"resource": {"r": {"uri": "a:b"}, "r": {"uri": "a:c"}}`: at + "duplicate resource binding 'r'",
		`"x": ` + strings.Repeat("[", 1<<20):                     at + "depth",
	} {
		expectOneIssue(t, decode("h/a/agent.json", `{"identity": "a",`+"\n"+body+"}"), body[:min(len(body), 60)], want)
	}
	expectOneIssue(t, decode("h/a/agent.json", "\n"), "no text", "parse-error: line 1, …the file is empty")
}

func TestEveryFaultOfAFileIsReported(t *testing.T) {
	file := decode("h/a.kdl", "agent \"a\" { command \"x\" }\nagent \"b\" {\n host \"h\"; keep 1\n name \"\"\n}")
	if len(file.Issues) != 2 || len(file.Agents) != 0 || len(file.Drafts) != 2 || file.Issues[1].Agent != "b" || file.Drafts[1].Source.Line != 2 {
		t.Errorf("%v", file.Issues)
	}
}

func TestRenderPlan(t *testing.T) {
	a := decode("h/a.kdl", `agent { claude { prompt "p" }; render {
		copy "s" "d" executable=#true; file "f" { content "text" }; json-upsert "j" "{}" arrays="union"
		ensure-line "l" "line"; git-exclude "x" "y"; link "a" "b"; copy "one"; file "f" "t" mode="1" } }`).Agents[0]
	var got []string
	for _, op := range a.Render {
		got = append(got, fmt.Sprint(op.Kind, " ", op.Source, ">", op.Dest, "<", op.Content, " ", op.Executable || op.UnionArrays, op.Invalid != ""))
	}
	want := []string{
		"copy s>d< true false", "file >f<text false false", "json-upsert >j<{} true false", "ensure-line >l<line false false",
		"git-exclude ><x false false", "git-exclude ><y false false", "link >< false true", "copy >< false true", "file >< false true",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSettings(t *testing.T) {
	got, err := settingsOf(decode(SettingsFile, `catalog { pty-root "../p"; archive-after "7d"; on-escalation "page"; max-starting 2 }
		profile "issue" { wasm "r.wasm"; notify-chain #true }`))
	want := spec.Settings{
		PTYRoot: "../p", ArchiveAfter: 168 * time.Hour, EscalateAfter: 10 * time.Minute, StuckAfter: 30 * time.Minute, OnEscalation: "page", MaxStarting: 2,
		Profiles: []spec.Profile{{Scheme: "issue", Wasm: "r.wasm", Class: spec.Coalesced, NotifyChain: true}},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	ambient := spec.Pairs{{Key: "PTY_ROOT", Value: "/ambient"}}.Over(nil)
	if got.CatalogPTYRoot("/a/cat", ambient) != "/a/p" || got.EffectivePTYRoot("/a/cat", ambient) != "/ambient" {
		t.Error("wrong PTY root")
	}
	for text, want := range map[string]string{
		`catalog { pty_root "p" }`: "unknown setting", `catalog; catalog`: "more than once", `catalog {`: "never ends", `other`: "unknown top-level",
		`catalog { stuck-after "0" }`: "longer than zero", `catalog { max-starting 0 }`: "at least 1", `profile "a"`: "requires wasm",
		`profile "a" { wasm "w"; runtime }`: "unsupported", `profile "a" { wasm "w" }; profile "a" { wasm "w" }`: "more than once",
	} {
		file := decode(SettingsFile, text)
		expectOneIssue(t, file, text, "catalog-config: line 1…"+want)
		if _, err := settingsOf(file); err == nil {
			t.Errorf("%s gave settings", text)
		}
	}
}

// FuzzDecode checks that whatever loads has task IDs that are safe as file names.
func FuzzDecode(f *testing.F) {
	for _, text := range sameAgent {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, rel := range []string{SettingsFile, "h/a.toml", "h/a.json"} {
			for _, a := range decode(rel, text).Agents {
				for _, task := range a.Tasks {
					if err := task.RuntimeID.Check(); err != nil {
						t.Fatal(err)
					}
				}
			}
		}
	})
}
