package spec_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
)

func declare(t *testing.T, text string) []*spec.Agent {
	t.Helper()
	file := catalog.Decode("/cat", "/cat/h/team.kdl", []byte(text), "h")
	if err := file.Issues.Err(); err != nil {
		t.Fatal(err)
	}
	return file.Agents
}

func context() spec.Context {
	return spec.Context{
		Catalog: "/cat", PTYRoot: "/ptys", HooksRoot: "/hooks", HookSet: "/hooks/set", Self: "/bin/st2",
		Ambient: spec.Pairs{{Key: "CATALOG", Value: "/inherited"}, {Key: "HOME", Value: "/home"}, {Key: "ST_SUPERVISOR", Value: "stale"}}.Over(nil),
	}
}

func lower(t *testing.T, body, task string) spec.Launch {
	t.Helper()
	a := declare(t, `agent "a" {`+body+`}`)[0]
	l, err := spec.Lower(a, a.Task(task), context())
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestExpand(t *testing.T) {
	vars := spec.Pairs{{Key: "A", Value: "$B"}, {Key: "B", Value: "b"}, {Key: "E"}}.Over(nil)
	for text, want := range map[string]string{
		"$A/${B}x$E": "$B/bx", "$$B $$$B": "$B $b", "$Bx ${Z} $ $1 ${B ${} é$": "$Bx ${Z} $ $1 ${B ${} é$",
	} {
		if got := spec.Expand(text, vars); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	if got := spec.Unset("$A $$X ${Y} $Z", vars); !slices.Equal(got, []string{"Y", "Z"}) {
		t.Errorf("unset: %q", got)
	}
}

func TestWhatATaskReceives(t *testing.T) {
	got := lower(t, `id "x1"; name "Ada"; workspace "$CATALOG/ws"; argv "run" "$K" "$ST_AGENT" "$ST_SUPERVISOR"
		env { K "$HOME/$J"; J "j"; PTY_ROOT "/no"; ST_SUPERVISOR "no"; ST_AGENT "x1" }; env-file "keys.env"`, "agent")
	want := []string{
		"CATALOG=/cat", "J=j", "K=/home/$J", "PTY_ROOT=/ptys", "ST_AGENT=x1", "ST_DECLARATION=/cat/h/team.kdl",
		"ST_HOOKS=/hooks", "ST_ROOT=/cat", "TERM=xterm-256color",
		"run", "/home/$J", "x1", "$ST_SUPERVISOR", "NO_COLOR", "ST_SUPERVISOR", "/cat/h/keys.env", "/cat/ws", "Ada",
		"agent.actor.address=h.a", "agent.actor.id=x1", "agent.presentation.schema=2", "keep=true", "role=agent",
	}
	if diff := cmp.Diff(want, slices.Concat(got.Env.Strings(), got.Argv, got.Unset, got.EnvFiles,
		[]string{got.Dir, got.DisplayName}, got.SessionTags().Strings())); diff != "" {
		t.Error(diff)
	}
	side := lower(t, `supervisor "boss"; exec "side" { command "echo $HOME" }`, "side")
	if _, term := side.Env.Get("TERM"); term || side.Dir != "/cat/h" || len(side.Unset) > 0 || !slices.Contains(side.Env.Strings(), "ST_SUPERVISOR=boss") {
		t.Errorf("exec task: %+v", side)
	}
}

func TestCommandLines(t *testing.T) {
	driver := func(verb string) string {
		return "/bin/st2 --catalog /cat driver " + verb + " --agent-id h.a --runtime-id h.a --host h "
	}
	const options = ` { model "m"; effort "e"; args "$HOME"; prompt "$HOME $$" }`
	for _, c := range []struct{ body, task, want string }{
		{`command "echo $HOME"`, "agent", "sh -c echo $HOME"},
		{`command "x"; ding`, "ding", "/bin/st2 ding --identity h.a --root /cat"},
		{`command "x"; ding; id "x1"`, "ding", "/bin/st2 ding --agent-id x1 --root /cat"},
		{`command "x"; ding; address "b"`, "ding", "/bin/st2 ding --agent-id h.a --root /cat"},
		{"claude" + options, "agent", driver("claude-session") + "-- claude --model m --effort e /home $HOME $$"},
		{`claude { prompt "p"; dev-channels #true }`, "agent", driver("claude-session") + "-- claude " + spec.DevChannelsFlag + " p"},
		{"codex" + options, "agent", driver("codex") + "-- codex --model m -c model_reasoning_effort=e /home $HOME $$"},
		{"pi" + options, "agent", driver("pi-session") + "-- pi --model m --thinking e /home $HOME $$"},
		{"omp" + options, "agent", driver("omp-session") + "-- omp --model m --thinking e /home $HOME $$"},
		{`opencode { prompt "p" }`, "agent", driver("opencode-session") + "-- opencode --prompt p"},
		{`argv "codex"; session-driver "codex"`, "agent", "codex"},
		{`argv "codex"; session-driver "codex"; deliver "app-server"`, "agent", driver("codex") + "--deliver app-server -- codex"},
	} {
		if got := strings.Join(lower(t, c.body, c.task).Argv, " "); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.body, got, c.want)
		}
	}
}

func TestDriftNamesOnlyWhatTheProcessGets(t *testing.T) {
	const base = `pty "t" { command "x" }; `
	before := lower(t, base, "t").Fingerprint()
	for body, want := range map[string]string{
		base + `name "N"; description "D"; address "b"; keep #true; restart { attempts 9 }; resource "r" uri="a:b"`: "",
		`exec "t" { command "x"; env { TERM "xterm-256color" } }`:                                                   "kind",
		`pty "t" { command "y" }`:                      "command",
		base + `workspace "/w"`:                        "directory",
		base + `env { K "v" }`:                         "environment",
		base + `env-file "f"`:                          "environment",
		`pty "t" { command "y"; tags k="v"; cwd "/" }`: "command directory tags",
	} {
		after := lower(t, body, "t").Fingerprint()
		if got := strings.Join(before.Drift(after), " "); got != want || (after == before) != (want == "") {
			t.Errorf("%s: drift in %q, want %q", body, got, want)
		}
	}
}

func TestUpgradesAndMovesAreNoDrift(t *testing.T) {
	for task, body := range map[string]string{"ding": `command "x"; ding`, "agent": `codex { prompt "p" }`} {
		body += `; workspace "/w"`
		moved := declare(t, `agent "a" { id "h.a"; `+body+`}`)[0]
		moved.Source.Path = "/cat/elsewhere.kdl"
		ctx := context()
		ctx.Self = "/opt/new/st2"
		if after, err := spec.Lower(moved, moved.Task(task), ctx); err != nil || after.Fingerprint() != lower(t, body, task).Fingerprint() {
			t.Errorf("%s drifted: %v", task, err)
		}
	}
}

func TestSelection(t *testing.T) {
	fleet := spec.NewFleet(declare(t, `
		agent "dev" { host "h"; command "x"; exec "log" { id "tail" } }
		agent "dev" { host "far.example"; id "far1"; command "x" }
		agent "dev" { host "g"; id "g1"; address "ops" }
		agent "old" { host "h"; retired #true }
		agent "was" { host "h"; address "ops"; retired #true }
		agent "p" { host "h"; id "twin" }
		agent "q" { host "h"; id "twin"; exec "e" { id "h.dev.log" } }`))
	name := func(a *spec.Agent, err error) string {
		switch {
		case errors.Is(err, spec.ErrNotFound):
			return "none"
		case errors.Is(err, spec.ErrAmbiguous):
			return "several"
		}
		return string(a.ID)
	}
	pick := func(word string, host spec.Host, use spec.Use) string {
		ref, err := fleet.Select(word, host, use)
		return name(ref.Agent, err)
	}
	task := func(selector string) string {
		ref, err := fleet.SelectTask(selector, "h")
		if err != nil {
			return name(nil, err)
		}
		return ref.Task.Name
	}
	for i, c := range [][2]string{
		{pick("dev", "h", spec.ToRoute), "h.dev"},
		{pick("dev", "g", spec.ToRoute), "several"},
		{pick("far.example.dev", "h", spec.ToRoute), "far1"},
		{pick("g.dev", "g", spec.ToRoute), "none"},
		{pick("far1", "h", spec.ToRoute), "none"},
		{pick("ops", "h", spec.ToRoute), "g1"},
		{pick("old", "g", spec.ToRoute), "none"},
		{pick("old", "g", spec.ToActAs), "h.old"},
		{pick("old", "g", spec.ToOperate), "h.old"},
		{pick("dev", "h", spec.ToRender), "h.dev"},
		{name(fleet.ByID("h.was")), "h.was"},
		{name(fleet.ByID("twin")), "several"},
		{name(fleet.ByID("g.dev")), "none"},
		{pick("g.dev", "h", spec.ToEdit), "g1"},
		{pick("dev", "h", spec.ToEdit), "several"},
		{pick("ops", "h", spec.ToEdit), "g1"},
		{task("h.dev"), "agent"},
		{task("h.dev.agent"), "agent"},
		{task("tail"), "log"},
		{task("h.dev.log"), "several"},
		{task("far1"), "none"},
	} {
		if c[0] != c[1] {
			t.Errorf("case %d: got %s, want %s", i, c[0], c[1])
		}
	}
}

func TestChains(t *testing.T) {
	text := `agent "a0"` + "\n"
	for i := range spec.MaxChain {
		text += fmt.Sprintf("agent \"a%d\" { supervisor \"a%d\" }\n", i+1, i)
	}
	agents := declare(t, text+`agent "moved" { host "g"; id "h.a3" }`)
	if c := spec.NewFleet(agents[:64]).Chain(agents[63]); c.Fault != "" || len(c.Ancestors) != 63 || c.Top != agents[0] || c.Ancestors[0] != agents[62] {
		t.Errorf("the longest chain: %d ancestors, fault %q", len(c.Ancestors), c.Fault)
	}
	if c := spec.NewFleet(agents).Chain(agents[64]); c.Fault != spec.SupervisorDepth {
		t.Errorf("one more: fault %q", c.Fault)
	}
	agents = declare(t, `agent "a" { host "g"; id "h.a" }; agent "a" { id "new" }; agent "b" { supervisor "h.a" }`)
	if fleet := spec.NewFleet(agents); fleet.Parent(agents[2]) != agents[0] || len(fleet.Children(agents[0])) != 1 {
		t.Error("a newcomer's name captured an edge to an id")
	}
}

func TestEditedFleetEqualsFreshOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type version struct {
			fleet   *spec.Fleet
			members []*spec.Agent
		}
		versions := []version{{spec.NewFleet(nil), nil}}
		names := []string{"a", "b", "c"}
		for i := range rapid.IntRange(1, 12).Draw(t, "edits") {
			base, draw := rapid.SampledFrom(versions).Draw(t, "base"), rapid.SampledFrom(names)
			a := &spec.Agent{ID: spec.AgentID(draw.Draw(t, "id")), Address: spec.Address(draw.Draw(t, "address")), Identity: "a"}
			a.Source.Path = fmt.Sprintf("/%02d", i)
			cut := rapid.IntRange(0, min(1, len(base.members))).Draw(t, "removed")
			versions = append(versions, version{base.fleet.With(base.members[:cut], []*spec.Agent{a}), append(slices.Clone(base.members[cut:]), a)})
		}
		for _, v := range versions {
			for _, name := range names {
				where := func(match func(*spec.Agent) string) []*spec.Agent {
					return slices.DeleteFunc(slices.Clone(v.members), func(a *spec.Agent) bool { return match(a) != name })
				}
				if !slices.Equal(v.fleet.Agents(), v.members) || v.fleet.Len() != len(v.members) ||
					!slices.Equal(v.fleet.WithID(spec.AgentID(name)), where(func(a *spec.Agent) string { return string(a.ID) })) ||
					!slices.Equal(v.fleet.WithAddress(spec.Address(name)), where(func(a *spec.Agent) string { return string(a.Address) })) {
					t.Fatalf("a version lost track of %q", name)
				}
			}
		}
	})
}

func TestValueGrammars(t *testing.T) {
	for name, c := range map[string]struct {
		check     func(string) error
		good, bad []string
	}{
		"id":      {func(s string) error { return spec.AgentID(s).Check() }, []string{"A_b-1.c", strings.Repeat("a", 255)}, []string{"", ".a", "a.", "a b", "é", "a[", strings.Repeat("a", 256)}},
		"address": {func(s string) error { return spec.Address(s).Check() }, []string{"a-1.b", strings.Repeat("a", 63)}, []string{"", "A", "a..b", "-a", "a-.b", "a_b", strings.Repeat("a", 64)}},
		"task":    {func(s string) error { return spec.RuntimeID(s).Check() }, []string{"h.a.é b"}, []string{"", "..", ".a", "a/b", "a\n"}},
		"name":    {spec.CheckName, []string{strings.Repeat("é", 160)}, []string{"", " a", "a\u2028b", "a\tb", strings.Repeat("a", 161)}},
		"uri": {
			func(s string) error { return spec.Resource{Name: "r", URI: s}.Check() },
			[]string{"a:", "A+b://u:p@h:1/%2f?q=/?#f", "urn:x:y", "http://[::1]:80/", "file:///x"},
			[]string{"", "a/b", "//h", "1a:b", "a:b c", "a:%2", "a:%zz", "a:é", "a:#1#2", "a://h:x/", "a://u@v@h", "a:[x]"},
		},
	} {
		for _, text := range slices.Concat(c.good, c.bad) {
			if err := c.check(text); (err == nil) != slices.Contains(c.good, text) {
				t.Errorf("%s %q: %v", name, text, err)
			}
		}
	}
	for text, want := range map[string]time.Duration{
		"0": 0, "90": 90 * time.Second, "5ms": 5 * time.Millisecond, "2 mins": 2 * time.Minute, "7d": 168 * time.Hour,
		"": -1, "-1s": -1, "1.5s": -1, "1h30m": -1, "s": -1, "999999d": -1,
	} {
		if got, err := spec.ParseDuration(text); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}
