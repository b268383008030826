package supervisor

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestAChangedResourceIsAnnouncedAndRestartsNothing(t *testing.T) {
	h := testkit.NewHome(t)
	module := filepath.Join(testkit.Root(t), "examples", "profiles", "note.wasm")
	h.Write("cat/catalog.kdl", fmt.Sprintf(`profile "note" { wasm %q; class "immediate"; }`, module))
	declareWith := func(binding string) {
		h.Write("cat/agents/lab/a/agent.kdl", `agent {
			resource "plan" uri="note:`+binding+`"
			resource "ticket" uri="issue://7"
			exec "x" { command "echo >> $HOME/launches; exec sleep 1000"; }
		}`)
	}
	declareWith("first")
	up(t, h, "--interval", "3600")
	testkit.Eventually(t, "the task runs", func() bool { return running(h) == 1 })
	for _, name := range []string{"first", "second"} {
		declareWith(name)
		// The first look only sets the version, so keep changing the file until one is announced.
		edits := 0
		testkit.Eventually(t, "a notice names "+name, func() bool {
			edits++
			if edits%10 == 1 {
				h.Write("cat/agents/lab/a/resources/notes/"+name+".md", fmt.Sprint(edits))
			}
			return strings.Contains(h.Run("st2", "message", "ls", "lab.a", "--host", "lab", "--json", "--include-body"), name+".md")
		})
	}
	if launches := read(h, "launches"); launches != "\n" {
		t.Errorf("%d launches", len(launches))
	}
}
