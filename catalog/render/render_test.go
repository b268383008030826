package render_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/render"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// site is a catalog whose agents a, b and so on share the workspace ws.
type site struct {
	testing.TB
	dir     string
	fleet   *spec.Fleet
	context spec.Context
}

func newSite(t testing.TB, setUp string, plans ...string) site {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	s := site{TB: t}
	s.dir, _ = filepath.EvalSymlinks(t.TempDir())
	s.sh("mkdir -p cat ws; cd ws; " + setUp)
	for i, plan := range plans {
		dir := fmt.Sprintf("%s/cat/agents/h/%c", s.dir, 'a'+i)
		_ = os.MkdirAll(dir, 0o755)
		text := fmt.Sprintf("agent \"%c\" {\nhost \"h\"\nworkspace %q\ncommand \"true\"\nrender {\n%s\n}\n}\n", 'a'+i, s.dir+"/ws", plan)
		_ = os.WriteFile(dir+"/agent.kdl", []byte(text), 0o644)
	}
	snapshot, err := catalog.Load(fsys.OS{}, s.dir+"/cat", "h")
	if err != nil || snapshot.Fleet.Len() != len(plans) {
		t.Fatal(err, snapshot.Issues())
	}
	s.fleet, s.context = snapshot.Fleet, spec.Context{Catalog: s.dir + "/cat", HookSet: "/hook-set"}
	return s
}

func (s site) sh(script string) string {
	out, err := exec.Command("sh", "-ec", `cd "$0"; `+script, s.dir).CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// first renders only the agent a. A nil git panics if it is asked.
func (s site) first(git render.Git) render.Result {
	r := render.Renderer{FS: fsys.OS{}, Git: git, Host: "h", VerifyHooks: func() error { return errors.New("unverified") }}
	return r.Render(s.fleet, s.fleet.Agents()[:1], s.context)[0]
}

func TestOperationsApplyInOrderAndRepeatWithoutGit(t *testing.T) {
	s := newSite(t, `git init -q; printf '$X' >../cat/src; printf 'a\r\nb' >lines; echo '{"l":[1],"n":1.50}' >j; chmod 600 j`, `
		copy "src" "d/copy" executable=#true
		file "f" "$ST_AGENT"
		ensure-line "f" "$$ST_HOOKS"
		ensure-line "lines" "a"
		ensure-line "lines" "c"
		json-upsert "j" #"{"l":[1,2],"h":"<"}"# arrays="union"
		git-exclude "f" "d/"`)
	got := s.first(render.GitCommand{})
	if fmt.Sprint(got.Changes, got.Warnings, got.Err) != "[copied d/copy wrote f ensured f ensured lines upserted j excluded f excluded d/] [] <nil>" {
		t.Errorf("got %+v", got)
	}
	want := "$Xh.a\n$ST_HOOKS\na\r\nb\r\nc\r\n{\n  \"h\": \"<\",\n  \"l\": [\n    1,\n    2\n  ],\n  \"n\": 1.50\n}\nf\n-rw-------\n"
	if files := s.sh("cd ws; test -x d/copy; cat d/copy f lines j; git check-ignore f; ls -l j | cut -c-10"); files != want {
		t.Errorf("got %q", files)
	}
	if again := s.first(nil); again.Changes != nil || again.Err != nil {
		t.Errorf("got %+v", again)
	}
}

func TestRefusedPlanWritesNothing(t *testing.T) {
	for _, c := range []struct{ setUp, plan, other, want string }{
		{"git init -q; echo x >t; git add t", `file "t" "y"`, "", "Git-tracked t"},
		{"git init -q; echo x >t; git add t; ln -s t link", `file "link" "y"`, "", "Git-tracked t"},
		{"mkdir .git", "", "", "cannot ask Git"},
		{":", `file "../out" "y"`, "", "without '..'"},
		{"ln -s .. up", `file "up/out" "y"`, "", "leaves the workspace"},
		{"ln -s ../out link", `file "link" "y"`, "", "leaves the workspace"},
		{":", `copy "missing" "y"`, "", "does not exist"},
		{":", `file "new/below" "y"`, "", "inside the other"},
		{"echo { >j", `json-upsert "j" "{}"`, "", "not valid JSON"},
		{":", `file "h" "$ST_HOOKS/x"`, "", "unverified"},
		{":", "", `file "./new" "other"`, "/ws/new: agents h.a, h.b"},
	} {
		s := newSite(t, c.setUp, `file "new" "x"`+"\n"+c.plan, c.other)
		if err := s.first(render.GitCommand{}).Err; err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
		s.sh("test ! -e ws/new; test ! -e out")
	}
}

func TestEqualOwnersAndIdenticalTrackedBytesPass(t *testing.T) {
	s := newSite(t, `git init -q; printf 'x\ny\n' >t; chmod 664 t; git add t; printf x >../cat/src`,
		`file "t" "x"; ensure-line "t" "y"`, `copy "src" "t"; ensure-line "t" "y"`)
	if got := s.first(nil); got.Err != nil || got.Changes != nil {
		t.Errorf("got %+v", got)
	}
}

func TestExcludeOutsideGitOnlyWarns(t *testing.T) {
	if got := newSite(t, "mkdir .git", `git-exclude "x"`).first(render.GitCommand{}); got.Err != nil || len(got.Warnings) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestCheck(t *testing.T) {
	s := newSite(t, `mkdir -p .claude/rules; printf '@r.md\r\n@gone.md\r\n' >.claude/rules/r.md`,
		`file "f" "1"; copy "$ST_HOOKS/x" "x"`, `file "f" "2"`, `copy "missing" "y"; file "/abs" ""`)
	count := map[render.Code]int{}
	for _, finding := range render.Check(fsys.OS{}, s.fleet, "h", s.context) {
		count[finding.Code]++
	}
	if fmt.Sprint(count) != "map[dangling-import:3 render-error:2 render-owner-conflict:1]" {
		t.Error(count)
	}
}
