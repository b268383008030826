package hosts

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

func TestAScheduleFollowsItsAgent(t *testing.T) {
	t.Parallel()
	const (
		folder   = "cat/agents/a/worker"
		schedule = `schedule "tick" { every "1s"; ding "Look."; };`
	)
	a, b := newHost(t, "a"), newHost(t, "b")
	a.Write(folder+"/agent.kdl", reader("worker", "a", schedule))
	join(a, b)
	a.supervise()
	b.supervise()
	// slots lists the handled slots that one host has sent, as b sees them.
	slots := func(host string) (ids []string) {
		header := regexp.MustCompile(`(?s)from: ` + host + `\.worker/tick\n.*event-id: (\S+)`)
		paths, _ := filepath.Glob(filepath.Join(b.Dir, folder, "resources/archive/*.md"))
		for _, path := range paths {
			data, _ := os.ReadFile(path)
			if m := header.FindSubmatch(data); m != nil {
				ids = append(ids, string(m[1]))
			}
		}
		return ids
	}
	testkit.Eventually(t, "a sends slots", func() bool { return len(slots("a")) >= 2 })
	if early := slots("b"); len(early) > 0 {
		t.Fatalf("b sends %v for an agent of a", early)
	}
	a.Write(folder+"/agent.kdl", reader("worker", "b", schedule))
	testkit.Eventually(t, "b sends slots", func() bool { return len(slots("b")) >= 2 })
	if before, after := slots("a"), slots("b"); slices.Max(before) >= slices.Min(after) {
		t.Errorf("a has sent %v, and b %v", before, after)
	}
}
