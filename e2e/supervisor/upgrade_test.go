package supervisor

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
)

type taskRow struct {
	RuntimeID string
	Runtime   struct {
		State string
		PID   int
	}
	Launch struct{ State string }
}

func taskRows(t *testing.T, h *testkit.Home, st2 string) []taskRow {
	t.Helper()
	var inventory struct{ Tasks []taskRow }
	if err := json.Unmarshal([]byte(h.Run(st2, "tasks", "--json", "--host", "lab")), &inventory); err != nil {
		t.Fatal(err)
	}
	return inventory.Tasks
}

func TestAFleetOfTheFirstReleaseIsTakenOver(t *testing.T) {
	t.Parallel()
	release, h := testkit.FirstRelease(t), testkit.NewHome(t)
	h.Write("keys.env", "TOKEN=made-up-value\n")
	h.Write("cat/agents/lab/a/agent.kdl", `agent { workspace "$HOME"; ding; env-file "$HOME/keys.env"
		command "setsid sleep 1000 & exec cat > typed"
		exec "x" { command "timeout 1000 sleep 1000; echo over"; }
		pty "side" { argv "sleep" "1000"; tags team="red"; }
	}`)
	old := *h
	old.Env = append([]string{}, h.Env...)
	old.Env = append(old.Env, "PATH="+release+":"+os.Getenv("PATH"))
	oldSt2 := filepath.Join(release, "st2")
	old.Run(oldSt2, "up", "--once", "--host", "lab")
	before := taskRows(t, &old, oldSt2)

	if out := h.Run("st2", "up", "--once", "--host", "lab"); !strings.Contains(out, "adopted (1)") || strings.Contains(out, "launched") {
		t.Errorf("it is not simply adopted:\n%s", out)
	}
	up := h.Command("st2", "up", "--host", "lab")
	if err := up.Start(); err != nil {
		t.Fatal(err)
	}
	h.Run("st2", "message", "send", "a", "--as", "x", "--subject", "still-there", "-m", "hello", "--host", "lab")
	testkit.Eventually(t, "the agent is told of its mail", func() bool {
		typed, _ := os.ReadFile(filepath.Join(h.Dir, "typed"))
		return strings.Contains(string(typed), "[DING]")
	})
	testkit.Eventually(t, "the supervisor runs", func() bool {
		_, err := os.Stat(filepath.Join(h.Catalog, ".st2.lab.lock"))
		return err == nil
	})
	after := taskRows(t, h, "st2")
	if !reflect.DeepEqual(before, after) || len(after) != 4 {
		t.Errorf("the tasks were %+v\nand are %+v", before, after)
	}
	for _, row := range after {
		if row.Runtime.State != "running" || row.Launch.State != "converged" {
			t.Errorf("%+v", row)
		}
	}

	testkit.Eventually(t, "no temporary file vanishes under cp", func() bool {
		return h.Command("sh", "-c", "rm -rf copy; cp -a cat copy").Run() == nil
	})
	h.Run("st2", "down", "--catalog", "copy", "--host", "lab")
	if out := h.Run("st2", "down", "--host", "lab"); !strings.Contains(out, "torn down (4)") {
		t.Errorf("not all four were stopped here:\n%s", out)
	}
	if err := up.Wait(); err != nil {
		t.Errorf("the supervisor ended with %v", err)
	}
	testkit.Eventually(t, "nothing is left", func() bool { return len(h.Processes()) == 0 })
}
