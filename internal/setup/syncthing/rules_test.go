package syncthing

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/sys/fsys"
)

func TestWhatIsPrivateStaysSoWhenItsDeclarationBreaksOrGoes(t *testing.T) {
	const (
		keys, work = `/agents/lab/keys\[1\].env`, "/_templates/work"
		whole      = `agent "a" { command "true"; env-file "../keys[1].env"; workspace "$CATALOG/_templates/work"; }`
		plain      = `agent "a" { command "true"; }`
	)
	root := t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, dir := range []string{"agents/lab/a", "_templates/work", catalog.SyncDir} {
		must(os.MkdirAll(filepath.Join(root, dir), 0o700))
	}
	expect := func(declaration string, want ...string) {
		t.Helper()
		must(os.WriteFile(filepath.Join(root, "agents/lab/a/agent.kdl"), []byte(declaration), 0o600))
		s, err := catalog.Load(fsys.OS{}, root, "lab")
		must(err)
		rules := RulesFor(fsys.OS{}, s, catalog.ProcessContext(root, s.Settings))
		must(rules.Write())
		must(rules.Check())
		text, err := os.ReadFile(rules.path())
		must(err)
		got := slices.DeleteFunc(strings.Split(string(text), "\n"), func(rule string) bool { return rule != keys && rule != work })
		if !slices.Equal(got, want) {
			t.Errorf("with %s the rules hold %q, and not %q", declaration, got, want)
		}
	}
	secret := filepath.Join(root, "agents/lab/keys[1].env")
	must(os.WriteFile(secret, []byte("KEY=made-up\n"), 0o600))
	expect(whole, work, keys)
	expect(whole+"{", work, keys)
	expect(plain, keys)
	must(os.Remove(secret))
	expect(plain)
}
