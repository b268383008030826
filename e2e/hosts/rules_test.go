package hosts

import (
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestExactlyTheSharedPathsTravel(t *testing.T) {
	t.Parallel()
	a, b := newHost(t, "a"), newHost(t, "b")
	declarations := map[string]string{
		"catalog.kdl":                 `catalog { pty-root "$CATALOG/agents/terminals"; }`,
		"agents/a/usual/agent.kdl":    `agent "usual" { command "true"; workspace ".workspace"; env-file "resources/keys"; render { copy "notes.md" "NOTES.md"; }; }`,
		"teams/[red] one/a/odd.kdl":   `agent "odd" { command "true"; workspace "$CATALOG/_templates/work"; }`,
		"agents/a/shallow/agent.toml": "command = \"true\"\n",
	}
	shared := []string{
		"_templates/prompt.md", "agents/a/usual/status", "agents/a/usual/notes.md", "agents/a/usual/resources/context/now.md",
		"teams/[red] one/a/status", "teams/[red] one/a/resources/inbox/1790000000000-aaaaaa.md",
	}
	private := []string{
		".st2/generation", ".st2.a.lock", "pty/x.json", "logs/x.log", "agents/terminals/x.events", "secret.txt", "src/status",
		"agents/a/usual/.workspace/status", "agents/a/usual/keys.env", "agents/a/usual/resources/keys", "_templates/work/main.go",
		"agents/a/usual/resources/.state.lock", "agents/a/usual/resources/inbox/.message.tmp-1", "teams/[red] one/a/other.txt",
	}
	for _, path := range append(private, shared...) {
		a.Write("cat/"+path, "{}")
	}
	for path, text := range declarations {
		a.Write("cat/"+path, text)
		shared = append(shared, path)
	}
	join(a, b)
	b.await("cat/_sync/a.paths")
	b.st2("sync", "init") // A supervisor does this by itself.
	for _, path := range shared {
		b.await("cat/" + path)
	}
	for _, path := range private {
		// An index entry is what lets a file travel, whatever the receiver's rules.
		if a.API.Call("GET", "db/file?folder=st2&file="+strings.ReplaceAll(path, " ", "%20"), nil, nil) == nil || b.has("cat/"+path) {
			t.Errorf("%s is on offer to other hosts", path)
		}
	}
	must(t, a.API.Call("GET", "db/file?folder=st2&file=catalog.kdl", nil, nil))

	b.cutOff()
	a.Write("cat/_templates/prompt.md", "from a")
	b.Write("cat/_templates/prompt.md", "from host b")
	b.heal()
	testkit.Eventually(t, "the conflict is reported", func() bool { return len(a.status().Conflicts) == 1 })

	a.st2("sync", "status")
	a.Write("cat/.stignore", "!/logs\n"+a.read("cat/.stignore"))
	if errs := a.status().Errors; len(errs) != 1 || !strings.Contains(errs[0], ".stignore:1") {
		t.Errorf("a rule that shares the logs gives %q", errs)
	}
}
