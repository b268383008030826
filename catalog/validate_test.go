package catalog

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/st2/st2/catalog/spec"
)

func (tr *tree) validate(rigour Rigour) string {
	var got []string
	for _, issue := range tr.load().Validate(tr, spec.Context{Catalog: tr.root, PTYRoot: "/p"}, rigour) {
		mark := ":"
		if issue.Severity == Warning {
			mark = "?"
		}
		got = append(got, string(issue.Code)+mark+string(issue.Agent))
	}
	return strings.Join(got, " ")
}

// Each case declares agents a, b, c… on host h, unless it names another. It
// wants "code:agent" for an error and "code?agent" for a warning.
func TestValidationCodes(t *testing.T) {
	const x = `command "x"; `
	writes := func(text string) string { return `workspace "$CATALOG"; render { file "f" "` + text + `" }` }
	remoteRivals := []string{x + `host "g"; identity "a"; ` + writes("1"), x + `host "g"; identity "b"; supervisor "a"; ` + writes("2")}
	for _, c := range []struct {
		agents []string
		rigour Rigour
		want   string
	}{
		{[]string{x, x + `supervisor "b"`, x}, Ordinary, ""},
		{[]string{`ding; retired #true`}, Ordinary, "not-runnable:a"},
		{[]string{`exec { command "x" }`}, Ordinary, "unknown-task-kind:a parse-error:"},
		{[]string{x, x + `identity "a"; host "h"`}, Ordinary, "dup-id:a"},
		{[]string{x + `id "old"`}, Ordinary, "dup-id:a"},
		{[]string{x, x + `address "a"`, x + `address "a"; retired #true`, x + `address "a"; host "g"; identity "d"`}, Ordinary, "dup-address:b"},
		{[]string{x, `exec "e" { id "h.a"; command "x" }`}, Ordinary, "dup-task-id:b"},
		{[]string{x + `workspace "rel"; exec "e" { cwd "$UNSET/x" }`}, Ordinary, "bad-path:a bad-path:a"},
		{[]string{x + `workspace "$CATALOG/none"`, x + `workspace "/no/such"`, x + `workspace ".workspace"`}, Ordinary, "bad-path:a bad-path?b bad-path:c"},
		{[]string{x + `ding; env-file "none.env"`}, Ordinary, "bad-path?a"},
		{[]string{x + `ding; env { ST_AGENT "other" }`}, Ordinary, "render-error:a"},
		{[]string{x + `workspace "$CATALOG"; render { link "a" "b" }`}, Ordinary, "render-error:a"},
		{[]string{x + `workspace "$CATALOG"; render { file "../up" "x" }`, x + `workspace "$CATALOG"; render { copy "none" "d" }`}, Ordinary, "render-error:a render-error:b"},
		{[]string{x + writes("1"), x + writes("1")}, Ordinary, ""},
		{[]string{x + writes("1"), x + writes("2")}, Ordinary, "render-owner-conflict:a"},
		{remoteRivals, Complete, ""},
		{remoteRivals, Admission, "render-owner-conflict:a"},
		{[]string{`pty "t" { command "x"; id "` + strings.Repeat("i", 96) + `" }`}, Ordinary, ""},
		{[]string{`pty "t" { command "x"; id "` + strings.Repeat("i", 97) + `" }`}, Ordinary, "socket-path-too-long:a"},
		{[]string{`pty "t t" { command "x" }`}, Ordinary, "launch-compile-error:a"},
		{[]string{`argv "$PROGRAM"; env { PROGRAM ""; }`}, Ordinary, "launch-compile-error:a"},
		{[]string{`argv "$PROGRAM"; env { PROGRAM "x"; }`}, Ordinary, ""},
		{[]string{`argv "x"; deliver "mcp"`, x + `delivery-readiness "credential"`}, Ordinary, "native-driver-missing:a native-driver-missing:b"},
		{[]string{x + `session-driver "claude"; deliver "mcp"`}, Ordinary, "launch-compile-error:a delivery-readiness-missing:a"},
		{[]string{x + `supervisor "none"`}, Ordinary, "dangling-supervisor?a"},
		{[]string{x + `id "1"`, x + `supervisor "none"`, x + `supervisor "b"`}, Ordinary, "supervisor-missing:b"},
		{[]string{x + `id "1"`, x}, Ordinary, "root-count:"},
		{[]string{x, x}, Complete, "root-count:"},
		{[]string{x, x + `supervisor "c"`, x + `supervisor "b"`, x + `supervisor "c"`}, Complete, "supervisor-cycle:b supervisor-cycle:c"},
		{[]string{x + `retired #true`, x + `supervisor "a"`}, Complete, "root-count: retired-root:b"},
		{[]string{x + `host "g"; identity "a"; workspace "/no/such"`}, Complete, ""},
		{[]string{x + `host "g"; identity "a"; workspace "/no/such"`}, Admission, "bad-path?a"},
	} {
		tr := newTree(t, map[string]string{
			".st2/archive/h/old/agent.kdl":      plainAgent,
			".st2/archive/h/old.tombstone.json": `{"schema":"st2.catalog-archive-tombstone.v1","id":"h.old","host":"h","identity":"old","agentId":"old","archiveRoot":".st2/archive/h/old"}`,
		})
		for i, body := range c.agents {
			tr.write(fmt.Sprintf("h/%c/agent.kdl", 'a'+i), "agent { "+body+" }")
		}
		if got := tr.validate(c.rigour); got != c.want {
			t.Errorf("%q:\n got %s\nwant %s", c.agents, got, c.want)
		}
	}
}

func TestAdmissionRefusesWhatItCannotSee(t *testing.T) {
	tr := newTree(t, map[string]string{"a.kdl": plainAgent, "h/b/notes": ""})
	tr.must(os.Symlink("../../a.kdl", tr.path("h/b/agent.kdl")))
	tr.must(os.Symlink(t.TempDir(), tr.path("outside")))
	tr.must(os.Symlink("h", tr.path("inside")))
	for rigour, want := range map[Rigour]string{Ordinary: "catalog-incomplete?", Admission: "no-host:a catalog-incomplete: catalog-incomplete:"} {
		if got := tr.validate(rigour); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestDanglingImportWarns(t *testing.T) {
	tr := newTree(t, map[string]string{"ws/.claude/rules/r.md": "@here.txt\n@gone.txt\n", "ws/.claude/rules/here.txt": ""})
	tr.write("h/a.kdl", fmt.Sprintf(`agent { command "x"; workspace %q }`, tr.path("ws")))
	if got := tr.validate(Ordinary); got != "dangling-import?a" {
		t.Errorf("got %s", got)
	}
}

func TestProfileModules(t *testing.T) {
	tr := newTree(t, map[string]string{"m.wasm": "", ".st2/m.wasm": ""})
	tr.must(os.Symlink("m.wasm", tr.path("link.wasm")))
	for module, sound := range map[string]bool{"m.wasm": true, "$CATALOG/m.wasm": true, "none": false, "link.wasm": false, ".st2/m.wasm": false, "../m.wasm": false} {
		tr.write(SettingsFile, `profile "p" { wasm "`+module+`" }`)
		if got := tr.validate(Ordinary); sound && got != "" || !sound && got != "profile-module:" {
			t.Errorf("%s: %q", module, got)
		}
	}
}
