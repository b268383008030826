package authoring

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/fleet"
)

// up starts a resident supervisor, and returns a test of whether it still runs.
func (h home) up(args ...string) (alive func() bool) {
	log, err := os.Create(filepath.Join(h.Dir, "up.log"))
	cmd := h.Command("st2", append([]string{"up", "--host", "h"}, args...)...)
	if err == nil {
		defer log.Close()
		cmd.Stdout, cmd.Stderr = log, log
		err = cmd.Start()
	}
	if err != nil {
		h.t.Fatal(err)
	}
	done := make(chan bool, 1)
	go func() { done <- cmd.Wait() == nil }()
	h.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-done
		if h.t.Failed() {
			h.t.Log(h.read("up.log"))
		}
	})
	return func() bool { return len(done) == 0 }
}

// waitForTasks returns the PIDs once exactly n tasks run.
func (h home) waitForTasks(n int) map[spec.RuntimeID]int {
	h.t.Helper()
	var pids map[spec.RuntimeID]int
	testkit.Eventually(h.t, fmt.Sprint(n, " tasks run"), func() bool {
		out, _ := h.Command("st2", "tasks", "--json", "--host", "h").Output()
		var taken fleet.Inventory
		if json.Unmarshal(out, &taken) != nil || !taken.Complete {
			return false
		}
		pids = map[spec.RuntimeID]int{}
		for _, task := range taken.Tasks {
			if task.Runtime.State == fleet.Alive {
				pids[task.RuntimeID] = *task.Runtime.PID
			}
		}
		return len(pids) == n
	})
	return pids
}

func (h home) publish(identity, text string, expect ...string) {
	h.t.Helper()
	h.Write(identity+".kdl", text)
	h.st2(append([]string{"agent", "publish", "--spec", identity + ".kdl", "--input-sha256", digest(text)}, expect...)...)
}

func TestALiveFleetKeepsEveryPIDAndInboxThroughMigrationAndEdits(t *testing.T) {
	h := newHome(t)
	agents := []string{"lead", "a", "b"}
	for _, identity := range agents {
		h.declare("cat", identity, idle, `exec "side" { `+idle+` }`)
	}
	h.up()
	before, inboxes := h.waitForTasks(2*len(agents)), map[string]string{}
	inbox := func(identity string) string { return h.st2("message", "ls", "--id", "h."+identity, "--json") }
	for _, identity := range agents {
		h.st2("message", "send", identity, "--as", "lead", "-m", "for "+identity)
		inboxes[identity] = inbox(identity)
	}

	h.st2("catalog", "migrate-ids")
	h.st2("agent", "address", "a", "builder")
	if out, err := h.try("message", "send", "a", "--as", "lead", "-m", "lost"); err == nil || !strings.Contains(out, "no agent 'a' found") {
		t.Errorf("the old address still resolves: %s", out)
	}
	h.st2("rename", "a", "The builder")
	b := h.read("cat/agents/h/b/agent.kdl")
	h.publish("b", strings.Replace(b, `supervisor "h.lead"`, `supervisor "h.a"`, 1), "--expect-sha256", digest(b))
	h.st2("resource", "add", "work", "--uri", "issue:7", "--reason", "Assigned", "--agent", "builder")

	// Once a later agent runs, the supervisor has acted on all of that.
	h.st2("agent", "new", "last", "--host", "h", "--supervisor", "b", "--", "sleep", "600")
	after := h.waitForTasks(len(before) + 1)
	maps.DeleteFunc(after, func(id spec.RuntimeID, _ int) bool { return before[id] == 0 })
	if !maps.Equal(before, after) {
		t.Errorf("the tasks were %v and are %v", before, after)
	}
	for _, identity := range agents {
		if got := inbox(identity); got != inboxes[identity] || !strings.Contains(got, ".md") {
			t.Errorf("the inbox of %s was %s and is %s", identity, inboxes[identity], got)
		}
	}
	h.st2("message", "send", "builder", "--as", "lead", "-m", "found")
	if got := h.st2("message", "ls", "--id", "h.a", "--count"); got != "2" {
		t.Errorf("the new address leads elsewhere: %s messages", got)
	}
}

// A launch is whole within a pass, and an edit waits for the pass. So whatever
// runs when the edit returns is the last generation, and no later one appears.
func TestARetirementRacingARestartNeverEndsInALaunch(t *testing.T) {
	h := newHome(t)
	const flaps = `command "echo $ST_AGENT ran >> $HOME/ran; exit 1"`
	const racers = 6
	h.declare("cat", "lead", idle)
	for i := range racers {
		task := flaps
		if i%2 == 1 {
			task = `exec "x" { ` + flaps + ` }`
		}
		h.declare("cat", fmt.Sprint("w", i), task, `restart { attempts 1000000; }`, `desired-state "suspended" reason="Not yet"`)
	}
	h.up()
	h.waitForTasks(1)
	launches := func(i int) int { return strings.Count(h.read("ran"), fmt.Sprintf("h.w%d ", i)) }
	for i := range racers {
		h.st2("agent", "desired-state", fmt.Sprint("w", i), "running")
		testkit.Eventually(t, "the task restarts over and over", func() bool { return launches(i) >= 3 })
		h.st2("agent", "desired-state", fmt.Sprint("w", i), "retired", "--reason", "Done")
		atCommit := launches(i)
		testkit.Eventually(t, "the task is collected", func() bool {
			_, err := h.try("catalog", "archive", "--identity", fmt.Sprint("w", i), "--host", "h", "--dry-run")
			return err == nil
		})
		defer func() {
			// The last generation may not have written its line when the edit returned.
			if late := launches(i) - atCommit; late > 1 {
				t.Errorf("w%d ran %d times after it was retired", i, late)
			}
		}()
	}
}

// The same race with the order forced: the task dies while a writer holds the
// lock, and that writer retires it.
func TestATaskThatDiesDuringItsRetirementStaysDead(t *testing.T) {
	h := newHome(t)
	const counts = `exec "x" { command "echo >> $HOME/ran; exec sleep 600" }`
	h.declare("cat", "lead", idle)
	h.declare("cat", "w", counts)
	h.up()
	pid := h.waitForTasks(2)["h.w.x"]
	testkit.Eventually(t, "the task has begun", func() bool { return h.read("ran") != "" })
	unlock := h.lock()
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	h.waitForTasks(1)
	h.declare("cat", "w", counts, `desired-state "retired" reason="Done"`)
	unlock()
	testkit.Eventually(t, "the task is collected", func() bool {
		_, err := h.try("catalog", "archive", "--identity", "w", "--host", "h")
		return err == nil
	})
	if got := h.read("ran"); got != "\n" {
		t.Errorf("the task was launched %d times", len(got))
	}
}

func TestAResidentBehindAFenceStaysAliveDoesNothingAndSaysWhy(t *testing.T) {
	for fence, reason := range map[string]string{
		"catalog-apply-incomplete":      "catalog apply is incomplete",
		"catalog-generation-incomplete": "catalog declaration commit is incomplete",
	} {
		t.Run(fence, func(t *testing.T) {
			h := newHome(t)
			const counts = `exec "x" { command "echo >> $HOME/ran; exec sleep 600" }`
			h.declare("cat", "lead", idle)
			h.declare("cat", "dies", counts)
			alive := h.up("--interval", "1")
			before := h.waitForTasks(2)
			testkit.Eventually(t, "the task has begun", func() bool { return h.read("ran") != "" })

			unlock := h.lock()
			h.Write("cat/.st2/"+fence, "pending\n")
			h.declare("cat", "new", counts)
			h.declare("cat", "lead", idle, `desired-state "suspended" reason="Paused"`)
			if err := syscall.Kill(before["h.dies.x"], syscall.SIGKILL); err != nil {
				t.Fatal(err)
			}
			unlock()
			testkit.Eventually(t, "the supervisor says why it waits", func() bool { return strings.Contains(h.read("up.log"), reason) })
			h.st2("message", "send", "lead", "--as", "dies", "-m", "still works")
			h.st2("status", "lead", "--set", "busy")
			if !alive() || h.read("ran") != "\n" || syscall.Kill(before["h.lead"], 0) != nil {
				t.Fatal("the supervisor acted behind the fence, or died")
			}

			if fence == "catalog-generation-incomplete" {
				h.st2("rename", "lead", "--clear") // Any writer recovers, even one that changes nothing.
			} else if err := os.Remove(filepath.Join(h.Catalog, ".st2", fence)); err != nil {
				t.Fatal(err)
			}
			testkit.Eventually(t, "it catches up", func() bool { return h.read("ran") == "\n\n\n" && h.waitForTasks(2)["h.lead"] == 0 })
		})
	}
}

func TestTheResidentArchivesAfterTheDeclaredTime(t *testing.T) {
	h := newHome(t)
	h.Write("cat/catalog.kdl", `catalog { archive-after "1ms"; }`)
	h.declare("cat", "lead", idle)
	h.declare("cat", "w", idle)
	h.up("--interval", "1")
	lead := h.waitForTasks(2)["h.lead"]
	h.st2("agent", "desired-state", "w", "retired", "--reason", "Done")
	testkit.Eventually(t, "the agent is archived", func() bool { return h.exists("cat/.st2/archive/h/w.tombstone.json") })
	if h.waitForTasks(1)["h.lead"] != lead || h.exists("cat/agents/h/w") {
		t.Error("archiving disturbed the rest, or left the folder")
	}
}
