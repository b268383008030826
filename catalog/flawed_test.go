package catalog

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/st2/st2/catalog/spec"
)

const someFile = "/c/agents/h/a/agent.kdl"

func TestAFileThatStopsParsingKeepsItsAgent(t *testing.T) {
	const whole = "agent \"a\" {\n  id \"u1\"\n  // id \"no\"\n  supervisor \"boss\"\n  command \"echo }\"\n  exec \"side\" { id \"s\"; command \"x\" }\n}\n"
	const all = "u1 boss [u1 s]"
	for _, c := range []struct{ path, src, want string }{
		{someFile, whole + "}", all},
		{someFile, strings.TrimSuffix(whole, "}\n"), all},
		{someFile, strings.Replace(whole, "{\n", "{\n}}\n", 1), all},
		{someFile, strings.Replace(whole, `"echo }"`, `"echo`, 1), all},
		{someFile, "\ufeff<<<<<<< HEAD\r\n" + strings.ReplaceAll(whole, "\n", "\r\n") + "=======\n" + whole + ">>>>>>> b", all},
		{someFile, strings.Replace(whole, "  //", "  name caf\xe9 //", 1), all},
		{someFile, "\xff\xfea\x00", "h.a  []"},
		{"/c/agents/h/a/agent.toml", "id = 'u1'\nsupervisor = \"boss\"\ncommand = \"x\n[exec.e]\nid = 'e'", "u1 boss [u1]"},
		{"/c/h/a.json", `{"id": "u1", "argv": ["x"],}`, "u1  [u1]"},
		{"/c/h/notes.json", `{"id": "u1",}`, ""},
	} {
		var got []string
		for _, f := range emptySnapshot("/c", "h").WithFile(c.path, []byte(c.src)).Flawed() {
			ids := []string{}
			for _, task := range f.Agent.Tasks {
				ids = append(ids, string(task.RuntimeID))
			}
			if got = append(got, fmt.Sprint(f.Agent.ID, " ", f.Agent.Supervisor, " ", ids)); f.Loaded || f.Issue.Code != ParseError {
				t.Errorf("%q gives %+v", c.src, f)
			}
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%q gives %q, want %q", c.src, got, c.want)
		}
	}
}

func TestASlipThatHidesATaskCastsDoubt(t *testing.T) {
	for body, want := range map[string]string{
		`cluade { prompt "p" }`:                    `did you mean "claude"`,
		`klaud { prompt "p" }`:                     `unknown field "klaud"`,
		`command "x"; exce "side" { command "x" }`: `did you mean "exec"`,
		`pty "p" { di "mine"; command "x" }`:       `did you mean "id"`,
		`command "x"; rolle "d"; persona "any"`:    "",
	} {
		s := emptySnapshot("/c", "h").WithFile(someFile, []byte(`agent "a" { `+body+` }`))
		flawed := s.Flawed()
		if want == "" && len(flawed)+len(s.Doubts()) > 0 || want != "" &&
			(len(flawed) != 1 || !flawed[0].Loaded || !strings.Contains(flawed[0].Issue.Message, want) || len(s.Doubts()) != 1) {
			t.Errorf("%s gives %+v, want %q", body, flawed, want)
		}
	}
}

func TestWhatWouldNotTakeEffectIsNamedAtItsLine(t *testing.T) {
	const run = `command "x"; `
	for body, want := range map[string]string{
		"\ncommand “true”":                               "error line 2, column 9: “true” is not in straight",
		"\ncommand 'true'":                               "error line 2",
		"\nargv \"x\" `y`":                               "error line 2",
		run + "env {\nA ‘b’ }":                           "error line 2",
		run + "env {\n«A» \"b\" }":                       "error line 2",
		"exec \"e\" {\ncommand „x“ }":                    "error line 2",
		run + "\nresource \"r\" uri=“a:b”":               "error line 2",
		run + "\ncommand \"y\"":                          "error line 2, column 1: command is declared more than once",
		run + "supervisor \"a\"\nsupervisor \"b\"":       "error line 2",
		"pty \"p\" { cwd \"/\"\ncwd \"/\" }":             "error line 2",
		"restart { delay 1 }\nrestart { delay 2 }":       "error line 2",
		run + "\ncwd \"/\"":                              "warn line 2: cwd is ignored here",
		run + "\ntags a=\"b\"":                           "warn line 2: tags is ignored here",
		run + "\nresume { last #true }":                  "warn line 2: resume is ignored here",
		"pty \"p\" {\nworkspace \"/\" }":                 "warn line 2: workspace is ignored here",
		"pty \"p\" {\ntags agent.actor.id=\"x\" }":       `warn line 2: tag "agent.actor.id" is ignored`,
		"argv \"/bin/codex\"\nsession-driver \"claude\"": "error line 2, column 1: the agent runs codex",
		"claude { prompt \"p\" }\ndelivery-readiness \"anonymous\" \"m\" harness=\"claude\"": "error line 2, column 1: only omp",
		`command "echo “it's”"; name it's; pty "p" { tags role="db" }`:                       "",
	} {
		var got []string
		for _, issue := range Decode("/c", someFile, []byte(`agent "a" { host "h"; `+body+" }"), "h").Issues {
			got = append(got, fmt.Sprint(issue.Severity, " ", issue.Message))
		}
		if text := strings.Join(got, "|"); len(got) > 1 || !strings.HasPrefix(text, want) || want == "" && text != "" {
			t.Errorf("%q gives %q, want %q", body, got, want)
		}
	}
}

func TestARoleTagIsKept(t *testing.T) {
	a := Decode("/c", someFile, []byte(`agent { pty "p" { command "x"; tags role="db" } }`), "h").Agents[0]
	launch, err := spec.Lower(a, &a.Tasks[0], ProcessContext("/c", spec.DefaultSettings()))
	if role, _ := launch.SessionTags().Get("role"); err != nil || role != "db" {
		t.Errorf("the role is %q: %v", role, err)
	}
}

// A row whose show forgets what its read stores fails here, with no list to keep.
func TestEveryFieldThatChangesAnAgentShowsInADiff(t *testing.T) {
	const base = `agent "a" { %s; pty "t" { %s }; restart { %s } }`
	decode := func(src string) map[string]FieldValue {
		if f := Decode("/c", someFile, []byte(src), "h"); !f.Broken() {
			return ValuesOf(f.Agents[0])
		}
		return nil
	}
	check := func(block int, name string, others string) {
		parts := []any{others, "x", "x"}
		before, read := decode(fmt.Sprintf(base, parts...)), false
		for _, value := range []string{
			``, `"v"`, `#true`, `"7"`, `"fail"`, `"adopt-only"`, `"mcp"`, `"pi"`, `"credential"`, `k="v"`, `"retired" reason="r"`, `"r" uri="a:b"`,
			`{ prompt "p" }`, `{ managed-by "m" }`, `{ file "f" "t" }`,
		} {
			if parts[block] = name + " " + value; block == 0 {
				parts[0] = others + "; " + name + " " + value
			}
			after := decode(fmt.Sprintf(base, parts...))
			if read = read || after != nil; after != nil && !maps.Equal(before, after) {
				return
			}
		}
		if read {
			t.Errorf("%s can be written, and no diff shows it", name)
		}
	}
	for _, f := range agentFields {
		switch f.name {
		case "restart": // Its own rows are checked below.
		case "allow-bus":
			check(0, f.name, `pi { prompt "p" }`)
		case "command", "argv", "claude", "codex", "pi", "opencode", "omp":
			check(0, f.name, "x")
		default:
			check(0, f.name, `command "c"`)
		}
	}
	for _, f := range taskFields {
		check(1, f.name, "x")
	}
	for _, f := range restartFields {
		check(2, f.name, "x")
	}
}

func FuzzABrokenFileIsReadWithoutPanic(f *testing.F) {
	f.Add("agent \"a\" { id \"u\"; env { A \"b\" }; restart { delay 1 }; pty \"p\" { tags a=\"b\" }; pi { prompt \"p\" }; render { file \"f\" \"t\" }; resource \"r\" uri=\"a:b\"")
	f.Add("identity = 'a'\npty = 'x'\ndelivery_readiness = 'anonymous'\nrestart = 'x'\n[")
	f.Fuzz(func(t *testing.T, src string) {
		for _, path := range []string{someFile, "/c/h/agent.toml", "/c/h/a.json"} {
			if file := Decode("/c", path, []byte(src), "h"); file.Broken() && len(file.Agents) > 0 {
				t.Errorf("%q is broken, and declares an agent", src)
			}
		}
	})
}
