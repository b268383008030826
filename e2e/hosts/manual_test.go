package hosts

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestTheManualTakesOneHostToTwo(t *testing.T) {
	t.Parallel()
	lab, desk := newHost(t, "lab"), newHost(t, "desk")
	must(t, os.Remove(desk.Catalog))
	lab.st2("init")
	lab.supervise()
	page, err := os.ReadFile(filepath.Join(testkit.Root(t), "docs", "several-hosts.md"))
	must(t, err)
	steps := regexp.MustCompile(`(?m)^(lab|desk)\$ +(.*)$`).FindAllStringSubmatch(string(page), -1)
	if len(steps) == 0 || len(steps) >= 10 {
		t.Fatalf("the page has %d commands", len(steps))
	}
	var ids string
	for _, step := range steps {
		h := map[string]*host{"lab": lab, "desk": desk}[step[1]]
		if command, background := strings.CutSuffix(step[2], "&"); background {
			h.start("up.log", "sh", "-c", "exec "+command)
		} else if out := h.Run("sh", "-c", ids+step[2]); strings.Contains(command, "sync init") {
			ids += strings.ToUpper(h.name) + "=" + strings.TrimSpace(out) + "@" + h.Address + "; "
		}
	}
	testkit.Eventually(t, "the helper runs on desk and has its mail", func() bool {
		out, _ := desk.Command("sh", "-c", "st2 tasks --host desk; st2 message ls desk.helper").Output()
		return regexp.MustCompile(`(?s)helper +pty +running.*from operator`).Match(out)
	})
	testkit.Eventually(t, "lab sees desk", func() bool { return strings.Count(lab.st2("agents"), "host:seen") == 3 })
	lab.st2("sync", "status")
}
