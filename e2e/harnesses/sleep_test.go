package harnesses

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit/mockmodel"
	"github.com/st2/st2/messages/bus"
)

func TestSleep(t *testing.T) {
	realPath(t)
	for _, h := range harnesses {
		t.Run(string(h.driver), func(t *testing.T) {
			t.Run("conversation", func(t *testing.T) { sleepsAndWakesWithItsConversation(start(t, h.before(addMCPServer))) })
			t.Run("background", func(t *testing.T) { staysAwakeOverABackgroundCommand(start(t, h)) })
		})
	}
	t.Run("claude/subagent", func(t *testing.T) { staysAwakeOverABackgroundSubagent(start(t, claudeThatAsks)) })
}

// mcpServer offers nothing, and lasts as long as its input.
const mcpServer = `require("fs").writeFileSync(__filename + ".ran", "")
require("readline").createInterface({input: process.stdin}).on("line", line => {
  const {id, method, params} = JSON.parse(line)
  const hello = {protocolVersion: params?.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: "idle", version: "1"}}
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, result: method === "initialize" ? hello : {tools: []}}))
})
`

// addMCPServer gives a harness a helper, which must not keep it awake. pi has
// no such servers, and OMP starts them just as it does the model's kernels and debuggers.
func addMCPServer(r *rig) {
	script := filepath.Join(r.Dir, "mcp.js")
	switch r.driver {
	case spec.Claude:
		r.Run("env", "claude", "mcp", "add", "--scope", "user", "idle", "--", "node", script)
	case spec.Codex:
		r.Run("env", "codex", "mcp", "add", "idle", "--", "node", script)
	case spec.OpenCode:
		r.Write("work/opencode.json", fmt.Sprintf(`{"mcp": {"idle": {"type": "local", "command": ["node", %q]}}}`, script))
	default:
		return
	}
	r.Write("mcp.js", mcpServer)
	r.t.Cleanup(func() {
		if _, err := os.Stat(script + ".ran"); err != nil {
			r.t.Error("the MCP server never ran")
		}
	})
}

// allowSleep changes the declaration, which restarts nothing.
func (r *rig) allowSleep() {
	r.Run("sed", "-i", `s/^  id "worker"/&; sleep-after "2s"/`, "cat/worker/agent.kdl")
}

func (r *rig) awaitWhy(text string) {
	r.t.Helper()
	var last string
	defer func() {
		if r.t.Failed() {
			r.t.Log(last, r.Run("ps", "--forest", "-o", "pid,ppid,pgid,sid,args", "-p", strings.Trim(fmt.Sprint(r.Processes()), "[]")))
		}
	}()
	r.await("st2 why says "+text, func() bool {
		last = r.Run("st2", "why", agentID)
		return strings.Contains(last, text)
	})
}

func (r *rig) awaitSleep() {
	r.t.Helper()
	r.awaitWhy("worker is asleep")
}

func sleepsAndWakesWithItsConversation(r *rig) {
	earlier := r.send()
	r.arrivesOnce(earlier)
	r.allowSleep()
	r.awaitSleep()
	before := len(r.model.Requests())

	// As for a person who only looks: it comes up, takes no turn, and sleeps again.
	last, _ := r.box.Observed()
	r.check(r.box.UnmarkSleep())
	r.Run("sh", "-c", "echo >> cat/worker/agent.kdl")
	r.await("a new launch reports", func() bool {
		observed, _ := r.box.Observed()
		return observed.Incarnation != last.Incarnation
	})
	r.awaitSleep()
	if n := len(r.model.Requests()) - before; n != 0 {
		r.t.Fatalf("a wake without mail made %d requests", n)
	}

	m := r.send()
	r.awaitRequest(m.notice())
	r.awaitSleep()
	for i, q := range r.model.Requests()[before:] {
		if strings.Count(q.Text, m.notice()) != 1 || strings.Count(q.Text, earlier.notice()) != 1 || strings.Contains(q.Text, "You were restarted") {
			r.t.Fatalf("request %d after the wake does not hold the old mail and the new, once each, and nothing else", i)
		}
	}
	if faults := r.leadMail(); len(faults) > 0 {
		r.t.Fatal(faults)
	}
}

// backgroundCalls are the ways in which a model leaves a command running.
func (r *rig) backgroundCalls(command string) []mockmodel.Reply {
	if r.driver == spec.Claude {
		command = "printenv HOME; " + command // Its rule has a person asked, and not the provider.
	}
	calls := []mockmodel.Reply{{Shell: command + " >/dev/null 2>&1 &"}}
	switch r.driver {
	case spec.Claude:
		calls = append(calls, mockmodel.Reply{Shell: command, Input: map[string]any{"run_in_background": true}})
	case spec.Codex: // Its sandbox ends what a finished command leaves.
		calls = []mockmodel.Reply{{Shell: command, Input: map[string]any{"yield_time_ms": 500}}}
	case spec.OMP: // It ends a pipeline that a finished command leaves.
		if r.ompIsOldest() { // A later one has no such argument.
			calls = append(calls, mockmodel.Reply{Shell: command, Input: map[string]any{"async": true}})
		}
	}
	return calls
}

func staysAwakeOverABackgroundCommand(r *rig) {
	running, done := filepath.Join(r.workspace, "running"), filepath.Join(r.workspace, "done")
	r.check(syscall.Mkfifo(done, 0o600))
	r.Write("work/job.sh", "echo > running; read line < done\n")
	r.allowSleep()
	for i, call := range r.backgroundCalls("sh job.sh") {
		if r.turn(call) {
			r.awaitScreen(r.dialog.shows)
			r.approve()
			r.awaitScript()
		}
		r.await("command "+strconv.Itoa(i)+" runs", func() bool { return os.Remove(running) == nil })
		// Over an async job OMP does not end its turn, and a later one runs the script with no process.
		if r.driver != spec.OMP || r.ompIsOldest() && call.Input["async"] == nil {
			r.awaitWhy("It stays awake, because it has started")
		}
		if r.driver == spec.OMP { // The holder does not know its prompt again after the dialog.
			r.Run("pty", "draft", "--clear", agentID)
		}
		r.outlastSleepAfter()
		// Without a reader, the open fails.
		fifo, err := os.OpenFile(done, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		r.check(err)
		r.check(fifo.Close())
		r.awaitSleep()
	}
}

// A subagent is no process, and its harness is in no turn meanwhile.
func staysAwakeOverABackgroundSubagent(r *rig) {
	task, until := r.marker(), make(chan struct{})
	r.send(mockmodel.Reply{Tool: "Agent", Input: map[string]any{"description": "Think", "prompt": task, "run_in_background": true}}, mockmodel.Reply{Text: "Begun."})
	r.model.On(task, mockmodel.Reply{Until: until})
	r.awaitScript()
	r.awaitState(bus.HarnessIdle)
	r.allowSleep()
	r.outlastSleepAfter()
	r.awaitWhy("It stays awake")
	close(until)
	r.awaitSleep()
}

// outlastSleepAfter waits until an agent that is idle for longer than the worker may be has fallen asleep.
func (r *rig) outlastSleepAfter() {
	name := r.marker()
	r.Write("cat/"+name+"/agent.kdl", `agent "`+name+`" { supervisor "lead"; sleep-after "4s"; argv "cat"; }`)
	r.await("an idle agent falls asleep", func() bool {
		_, found, _ := bus.Real().Agent(filepath.Join(r.Catalog, name)).Sleep()
		return found
	})
}
