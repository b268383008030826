package operating

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

func up(t *testing.T, h *testkit.Home, args ...string) {
	t.Helper()
	cmd := h.Command("st2", append([]string{"up", "--host", "lab"}, args...)...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

// awaitRunning returns the host's one task once a generation other than old runs.
func awaitRunning(t *testing.T, h *testkit.Home, old messages.GenerationID) (task fleet.Runtime) {
	t.Helper()
	testkit.Eventually(t, "a new generation runs", func() bool {
		out, _ := h.Command("st2", "tasks", "--json", "--host", "lab").Output()
		var inv fleet.Inventory
		if json.Unmarshal(out, &inv) != nil || len(inv.Tasks) == 0 {
			return false
		}
		task = inv.Tasks[0].Runtime
		return task.State == fleet.Alive && *task.GenerationID != old
	})
	return task
}

// The request goes straight to the supervisor, as if the crash had come just after the command's own look.
func TestAReplaceThatRacesACrashStopsNoOtherGeneration(t *testing.T) {
	const rounds = 10
	h := testkit.NewHome(t)
	h.Write("cat/agents/lab/a/agent.kdl", `agent "a" { exec "x" { command "exec sleep 1000"; }; restart { attempts 1000; }; }`)
	up(t, h)
	root, _ := scope.Catalog(h.Catalog)
	sc := scope.Scope{Catalog: root, Host: "lab", State: filepath.Join(h.Dir, "state", "st2")}
	task := awaitRunning(t, h, "")
	for round := range rounds {
		meant := *task.GenerationID
		if err := syscall.Kill(*task.PID, syscall.SIGKILL); err != nil {
			t.Fatal(err)
		}
		lost := round%2 == 1
		if lost {
			task = awaitRunning(t, h, meant)
		}
		reply, err := control.Ask(sc, control.Request{
			Op: control.Replace, PTYRoot: filepath.Join(root, "pty"), Replace: []messages.Replace{{Task: "lab.a.x", Generation: meant}},
		}, testkit.Patience)
		if err != nil {
			t.Fatal(err)
		}
		after := awaitRunning(t, h, meant)
		if lost && (*after.PID != *task.PID || !strings.Contains(reply.Replaced[0].Refusal, "another generation")) {
			t.Fatalf("round %d: PID %d became %d, with the answer %+v", round, *task.PID, *after.PID, reply.Replaced)
		}
		task = after
		// Whoever won, the crashed generation has exactly one successor.
		if why := h.Run("st2", "why", "lab.a.x", "--host", "lab"); round < 4 && strings.Count(why, "launched as PID") != round+2 {
			t.Fatalf("round %d:\n%s", round, why)
		}
	}
}

func TestAttachJoinsTheTerminalAndLeavesItRunning(t *testing.T) {
	h := testkit.NewHome(t)
	h.Write("cat/agents/lab/a/agent.kdl", `agent "a" { address "web"; command "exec cat >$HOME/typed"; }`)
	h.Run("st2", "up", "--once", "--host", "lab")
	before := awaitRunning(t, h, "")
	cmd := h.Command("st2", "attach", "web", "--host", "lab")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	go func() { _, _ = io.Copy(io.Discard, terminal) }()
	testkit.Eventually(t, "it is attached", func() bool {
		return strings.Contains(strings.ReplaceAll(h.Run("st2", "pty", "stats", "--json", "lab.a"), " ", ""), `"attached":1`)
	})
	_, _ = terminal.WriteString("hello\r")
	testkit.Eventually(t, "the line arrives", func() bool {
		typed, _ := os.ReadFile(filepath.Join(h.Dir, "typed"))
		return string(typed) == "hello\n"
	})
	_, _ = terminal.WriteString("\x1c")
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
	if after := awaitRunning(t, h, ""); *after.PID != *before.PID {
		t.Error("detaching restarted the task")
	}
}
