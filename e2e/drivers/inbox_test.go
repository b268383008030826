package drivers

import (
	"os"
	"strings"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit"
)

func TestAPromptIsPagedAndEndsWithItsDriver(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.Write("cat/catalog.kdl", `catalog { on-escalation "cat >>pages"; }`)
	r.idleClaude()
	r.submit("work")
	r.request(`, "tool_name": "Bash"`)
	r.awaitItems(1)
	testkit.Eventually(t, "the operator is paged", func() bool {
		pages, _ := os.ReadFile(r.path("cat", "pages"))
		return strings.Contains(string(pages), `"kind":"permission","agent":"worker"`)
	})
	r.crash()
	r.awaitItems(0)
}
