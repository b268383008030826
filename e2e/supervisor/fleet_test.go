package supervisor

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/fleet"
)

// declare writes n agents, each with one task that notes its launch: a PTY
// task for the even ones and an exec task for the odd.
func declare(h *testkit.Home, n int) {
	for i := range n {
		task := fmt.Sprintf(`command "echo %d >> $HOME/launches; exec sleep 1000"`, i)
		if i%2 == 1 {
			task = `exec "x" { ` + task + `; }`
		}
		h.Write(fmt.Sprintf("cat/agents/lab/a%d/agent.kdl", i), "agent { "+task+"; }\n")
	}
}

func up(t *testing.T, h *testkit.Home, args ...string) *exec.Cmd {
	t.Helper()
	cmd := h.Command("st2", append([]string{"up", "--host", "lab"}, args...)...)
	log, err := os.OpenFile(filepath.Join(h.Dir, "up.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { kill(cmd) })
	return cmd
}

func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

func read(h *testkit.Home, name string) string {
	data, _ := os.ReadFile(filepath.Join(h.Dir, name))
	return string(data)
}

func running(h *testkit.Home) int {
	out, _ := h.Command("st2", "tasks", "--json", "--host", "lab").Output()
	var inv fleet.Inventory
	if json.Unmarshal(out, &inv) != nil || !inv.Complete {
		return -1
	}
	n := 0
	for _, task := range inv.Tasks {
		if task.Runtime.State == fleet.Alive {
			n++
		}
	}
	return n
}

func TestSupervisorKilledDuringAColdStartLaunchesEachTaskOnce(t *testing.T) {
	const tasks, kills = 200, 50
	h := testkit.NewHome(t)
	declare(h, tasks)
	random := rand.New(rand.NewPCG(1, 2))
	launched := func() int { return strings.Count(read(h, "launches"), "\n") }
	interrupted := 0
	for range kills {
		// Most kills wait for a launch, so that they land among others in flight.
		before, cmd := launched(), up(t, h)
		for deadline := time.Now().Add(testkit.Patience); random.IntN(100) > 0 || before == 0; {
			if launched() > before || before == tasks || time.Now().After(deadline) {
				break
			}
			time.Sleep(200 * time.Microsecond)
		}
		time.Sleep(time.Duration(random.IntN(1000)) * time.Microsecond)
		kill(cmd)
		if launched() < tasks {
			interrupted++
		}
	}
	t.Logf("%d of %d kills came before the last launch", interrupted, kills)
	up(t, h)
	testkit.Eventually(t, "every task runs", func() bool { return launched() >= tasks && running(h) == tasks })
	h.Run("st2", "down", "--host", "lab")
	times := map[string]int{}
	for id := range strings.FieldsSeq(read(h, "launches")) {
		if times[id]++; times[id] > 1 {
			t.Errorf("task %s was launched twice", id)
		}
	}
	if len(times) != tasks || interrupted == 0 {
		t.Errorf("%d tasks were launched, and %d kills interrupted the start", len(times), interrupted)
	}
	testkit.Eventually(t, "nothing is left", func() bool { return len(h.Processes()) == 0 })
}

// wakeUps counts how often any thread of a process has been scheduled.
func wakeUps(t *testing.T, pid int) int {
	t.Helper()
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	if len(threads) == 0 {
		t.Skip("the kernel keeps no scheduler statistics")
	}
	total := 0
	for _, path := range threads {
		var run, wait, slices int
		data, _ := os.ReadFile(path)
		_, _ = fmt.Sscan(string(data), &run, &wait, &slices)
		total += slices
	}
	return total
}

func watches(pid int) int {
	infos, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))
	n := 0
	for _, path := range infos {
		data, _ := os.ReadFile(path)
		n += strings.Count(string(data), "inotify wd:")
	}
	return n
}

func TestAnIdleFleetNeverWakesTheSupervisor(t *testing.T) {
	const agents, folders, files, bystanders = 30, 200, 20_000, 300
	h := testkit.NewHome(t)
	declare(h, agents)
	h.Write("cat/agents/lab/busy/agent.kdl", `agent { workspace "$CATALOG/work"; exec "x" { command "while :; do date; date > d1/x.json; sleep 0.01; done"; } }`)
	for i := range files {
		h.Write(fmt.Sprintf("cat/work/d%d/%d.json", i%folders, i), "")
	}
	pid := up(t, h, "--interval", "3600").Process.Pid
	testkit.Eventually(t, "every task runs", func() bool { return running(h) == agents+1 })
	if n := watches(pid); n == 0 || n > agents+10 {
		t.Errorf("%d watches for %d agents: the workspace must add none", n, agents)
	}
	// Readers, a task's log and a busy workspace go on all the while.
	sleeps := func() bool {
		before, log := wakeUps(t, pid), len(read(h, "cat/logs/lab.busy.x.log"))
		testkit.Eventually(t, "the task writes", func() bool { return len(read(h, "cat/logs/lab.busy.x.log")) > log+1000 })
		running(h)
		return wakeUps(t, pid) == before
	}
	testkit.Eventually(t, "the supervisor sleeps through them", sleeps)
	h.Run("sh", "-c", fmt.Sprintf("for i in $(seq %d); do sleep 1000 >/dev/null 2>&1 & done", bystanders))
	testkit.Eventually(t, "it sleeps on a busier host too", sleeps)
}

func TestACrashingTaskKeepsTwoLogsAndAWarningPrintsOnce(t *testing.T) {
	h := testkit.NewHome(t)
	h.Write("cat/agents/lab/a/agent.kdl", `agent { comand "typo"; restart { attempts 100000; }; exec "x" { command "seq 1000; echo >> $HOME/launches; exit 1"; } }`)
	up(t, h, "--interval", "1")
	testkit.Eventually(t, "it has crashed often", func() bool { return len(read(h, "launches")) > 300 })
	h.Run("st2", "down", "--host", "lab")
	if logs, _ := filepath.Glob(filepath.Join(h.Catalog, "logs", "*")); len(logs) > 2 {
		t.Errorf("logs: %v", logs)
	}
	if n := strings.Count(read(h, "up.log"), "comand"); n != 1 {
		t.Errorf("%d warnings", n)
	}
	if out := h.Run("st2", "faults", "--all", "--json", "--host", "lab"); strings.Count(out, "\n") != 1 {
		t.Errorf("the crashes are not one fault:\n%s", out)
	}
}

func TestTheAuditCapsALongLivedLog(t *testing.T) {
	h := testkit.NewHome(t)
	h.Write("cat/agents/lab/a/agent.kdl", `agent { exec "x" { command "head -c 80000000 /dev/zero | tr '\\0' x; echo the end; touch $HOME/done; exec sleep 1000"; } }`)
	up(t, h, "--interval", "1")
	testkit.Eventually(t, "the log's head is freed", func() bool {
		var st syscall.Stat_t
		_, err := os.Stat(filepath.Join(h.Dir, "done"))
		return err == nil && syscall.Stat(filepath.Join(h.Catalog, "logs", "lab.a.x.log"), &st) == nil && st.Blocks*512 < 40_000_000
	})
	if !strings.HasSuffix(read(h, "cat/logs/lab.a.x.log"), "xxxthe end\n") {
		t.Error("the log has lost its tail")
	}
}

func TestAStormOfFaultsIsAFewMessages(t *testing.T) {
	const tasks = 100
	h := testkit.NewHome(t)
	h.Write("cat/agents/lab/root/agent.kdl", `agent { exec "x" { argv "sleep" "1000"; } }`)
	for i := range tasks {
		h.Write(fmt.Sprintf("cat/agents/lab/a%d/agent.kdl", i), `agent { supervisor "root"; restart { attempts 1; mode "fail"; }; exec "x" { argv "false"; } }`)
	}
	up(t, h)
	testkit.Eventually(t, "every fault is filed", func() bool {
		return strings.Count(h.Run("st2", "faults", "--json", "--host", "lab"), `"filed":true`) == tasks
	})
	if mail, _ := filepath.Glob(filepath.Join(h.Catalog, "agents/lab/root/resources/inbox/*.md")); len(mail) > tasks/10 {
		t.Errorf("%d messages for %d faults", len(mail), tasks)
	}
}
