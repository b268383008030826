package operating

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/fleet"
)

// inState is how to put an agent in a state.
type inState struct {
	state       fleet.State
	declaration string
	// report is its driver's, once it runs.
	report string
	// warns means that a sender is told the state.
	warns bool
}

const lives = `command "exec cat"; `

// Each agent is named a-STATE, and has an ID that no view may show.
var statesOfASupervisedFleet = []inState{
	{fleet.NeedsYou, lives, `"state":"active","ask":"permission"`, true},
	{fleet.Working, `command "while echo; do sleep 0.2; done"; `, `"state":"active"`, false},
	{fleet.Idle, lives, `"state":"idle"`, false},
	{fleet.Running, lives, "", false},
	{fleet.Starting, `claude { prompt "Begin."; }; delivery-readiness "credential"; env { PATH "$CATALOG/../slow:$PATH"; }; `, "", false},
	{fleet.Restarting, `command "exit 1"; restart { delay "1h"; }; `, "", true},
	{fleet.Limited, lives, `"state":"rate-limited"`, true},
	{fleet.Stuck, lives, `"state":"active"`, true},
	{fleet.Failed, `argv "no-such-program"; `, "", true},
	{fleet.Parked, `command "exit 1"; restart { attempts 1; mode "fail"; }; `, "", true},
	{fleet.Finished, `command "true"; keep #true; `, "", true},
	{fleet.Suspended, lives + `desired-state "suspended" reason="Later"; `, "", true},
	{fleet.Retired, lives + `desired-state "retired" reason="Done"; `, "", false},
	{fleet.Unknown, lives, "", false},
}

func idOf(i int) string { return fmt.Sprintf("0199aaaa-0000-7000-8000-%012d", i) }

func TestEveryViewGivesTheSameState(t *testing.T) {
	h := testkit.NewHome(t)
	h.Write("cat/catalog.kdl", `catalog { stuck-after "3s"; }`)
	for i, c := range statesOfASupervisedFleet {
		place := `supervisor "` + idOf(0) + `"; `
		if i == 0 {
			place = ""
		}
		h.Write(fmt.Sprintf("cat/agents/lab/a-%s/agent.kdl", c.state), fmt.Sprintf(`agent "a-%s" { id "%s"; host "lab"; %s%s}`, c.state, idOf(i), place, c.declaration))
	}
	h.Write("slow/claude", "#!/bin/sh\n[ \"$1\" = --version ] && echo 2.1.200 || exec cat\n")
	h.Run("chmod", "+x", "slow/claude")
	h.Run("st2", "hooks", "install")
	supervisor, scrape := superviseWithMetrics(t, h)
	testkit.Eventually(t, "the first pass is over", func() bool { return strings.Contains(scrape(), `st2_agents{state="parked"} 1`) })
	for _, c := range statesOfASupervisedFleet {
		if now := time.Now().UnixMilli(); c.report != "" {
			h.Write(fmt.Sprintf("cat/agents/lab/a-%s/resources/harness-state", c.state),
				fmt.Sprintf(`{"schema":"st2.harness-state.v1",%s,"sinceMs":%d,"writtenAtMs":%[2]d}`, c.report, now))
		}
	}
	frozen := *provenTask(t, h, "a-unknown").Runtime.PID
	_ = syscall.Kill(frozen, syscall.SIGSTOP)
	defer func() { _ = syscall.Kill(frozen, syscall.SIGCONT) }()
	for _, c := range statesOfASupervisedFleet {
		testkit.Eventually(t, "one agent is "+string(c.state), func() bool { return strings.Contains(scrape(), fmt.Sprintf(`st2_agents{state=%q} 1`, c.state)) })
	}
	if target := provenTask(t, h, "a-unknown").Runtime.ResourceTarget; target.Type != "unavailable" {
		t.Errorf("a frozen holder has the resource target %+v", target)
	}
	expect(t, "doctor", said(h, "doctor"), `✗ lab.a-unknown task 'agent' alive — cannot be proved`)
	top := startTop(t, h)
	for _, c := range statesOfASupervisedFleet {
		expectEverywhere(t, h, top, "a-"+string(c.state), c.state, c.warns)
	}

	_ = supervisor.Process.Kill()
	_ = supervisor.Wait()
	expectEverywhere(t, h, top, "a-restarting", fleet.Stopped, true)
	expectEverywhere(t, h, top, "a-idle", fleet.Idle, false)
	for _, args := range [][]string{nil, {"agents"}, {"tasks"}, {"why", "a-restarting"}, {"doctor"}, {"catalog", "graph"}, {"ask", "a-restarting", "Hello"}} {
		expect(t, fmt.Sprint(args), said(h, args...), "run `st2 up`")
	}
	expect(t, "top", top(), "run st2 up")
}

func expectEverywhere(t *testing.T, h *testkit.Home, top func() string, name string, state fleet.State, warns bool) {
	t.Helper()
	for command, pattern := range map[string]string{
		"":                     `^[│├└ ]*NAME +STATE\b`,
		"agents":               `^lab.NAME\t.*\t\[STATE[]:]`,
		"agents --json":        `"address":"NAME","busAddress":[^,]*,"activity":null,"state":"STATE"`,
		"tasks":                `^\S+ +NAME +pty +STATE `,
		"why NAME":             `\Alab.NAME is STATE[.:]`,
		"why NAME --json":      `"state":"STATE"`,
		"doctor":               `^  . lab.NAME STATE( —|$)`,
		"catalog graph":        `^ *lab.NAME +STATE `,
		"catalog graph --json": `"state":"STATE"},"address":"NAME"`,
	} {
		fill := strings.NewReplacer("NAME", name, "STATE", string(state)).Replace
		if state == fleet.Retired { // It has given up its address.
			command = strings.Replace(command, "NAME", "--id "+string(provenTask(t, h, name).Agent), 1)
		}
		text := said(h, strings.Fields(fill(command))...)
		expect(t, "st2 "+command, text, fill(pattern))
		if !strings.Contains(command, "--json") && state != fleet.Retired && strings.Contains(text, idOf(0)[:8]) {
			t.Errorf("st2 %s shows an ID:\n%s", fill(command), text)
		}
	}
	if got := provenTask(t, h, name).AgentState; got != state {
		t.Errorf("tasks --json: %s is %s, want %s", name, got, state)
	}
	if warns {
		expect(t, "send", said(h, "message", "send", name, "--as", "x", "-m", "Hello"), fmt.Sprintf(`^warning: lab.%s is %s\b`, name, state))
	}
	row := regexp.MustCompile(fmt.Sprintf(`(?m)^[│├└ ]*%s +%s `, name, state))
	testkit.Eventually(t, "top shows "+row.String(), func() bool { return row.MatchString(top()) })
}

// said is all that a command prints, whatever its status.
func said(h *testkit.Home, args ...string) string {
	text, _ := h.Command("st2", append(args, "--host", "lab")...).CombinedOutput()
	return string(text)
}

func expect(t *testing.T, view, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
		t.Errorf("%s: no %s in\n%s", view, pattern, text)
	}
}

func provenTask(t *testing.T, h *testkit.Home, name string) fleet.Task {
	t.Helper()
	var inventory fleet.Inventory
	if err := json.Unmarshal([]byte(h.Run("st2", "tasks", "--json", "--host", "lab")), &inventory); err != nil {
		t.Fatal(err)
	}
	for i, c := range statesOfASupervisedFleet {
		for _, task := range inventory.Tasks {
			if "a-"+string(c.state) == name && string(task.Agent) == idOf(i) {
				return task
			}
		}
	}
	t.Fatalf("%s has no task", name)
	return fleet.Task{}
}

// startTop runs top on a terminal of its own, and returns a way to read the screen.
func startTop(t *testing.T, h *testkit.Home) func() string {
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("needs tmux")
	}
	h.Run("tmux", "-S", "sock", "-f", "/dev/null", "new-session", "-d", "-x", "120", "-y", "40", "st2 top --host lab")
	return func() string { return h.Run("tmux", "-S", "sock", "capture-pane", "-p") }
}
