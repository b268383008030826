package hosts

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/st2/st2/internal/dev/testkit"
)

// reader is an agent that writes down what is typed at it, on the host where it runs.
func reader(id, host, more string) string {
	return fmt.Sprintf(`agent %q { id %[1]q; host %q; command "echo $$ > $HOME/%[1]s.pid; exec cat >> $HOME/%[1]s.heard"; ding; %[3]s }`, id, host, more)
}

func (h *host) runs(id string) bool {
	var inventory struct {
		Tasks []struct {
			RuntimeID string
			Runtime   struct{ State string }
		}
		Undeclared []struct{ RuntimeID string }
	}
	out, _ := h.Command("st2", "tasks", "--json", "--host", h.name).Output()
	must(h.t, json.Unmarshal(out, &inventory))
	for _, t := range inventory.Tasks {
		if t.RuntimeID == id && t.Runtime.State == "running" {
			return true
		}
	}
	return slices.ContainsFunc(inventory.Undeclared, func(t struct{ RuntimeID string }) bool { return t.RuntimeID == id })
}

// awaitCourier waits until mail is announced one by one, rather than as a backlog.
func (h *host) awaitCourier(id string) {
	h.t.Helper()
	testkit.Eventually(h.t, "the courier of "+id+" is ready on "+h.name, func() bool {
		return strings.Contains(h.read("cat/logs/"+id+".ding.log"), "ready") && h.has(id+".heard")
	})
}

var noticeID = regexp.MustCompile(`\[id:(\w{6})\]`)

func (h *host) heard(id string) (ids []string) {
	for _, m := range noticeID.FindAllStringSubmatch(h.read(id+".heard"), -1) {
		ids = append(ids, m[1])
	}
	return ids
}

func (h *host) send(from, to string, n int) (names []string) {
	for i := range n {
		names = append(names, h.st2("message", "send", "--to-id", to, "--as", from, "--subject", fmt.Sprint("note ", i), "-m", "hello"))
	}
	return names
}

func idsOf(names []string) (ids []string) {
	for _, name := range names {
		ids = append(ids, name[14:20])
	}
	return slices.Sorted(slices.Values(ids))
}

func requireOnceEach(t *testing.T, names, heard []string) {
	t.Helper()
	if slices.Sort(heard); !slices.Equal(heard, idsOf(names)) {
		t.Fatalf("%d messages were sent, and %d notices of %d of them were typed", len(names), len(heard), len(slices.Compact(heard)))
	}
}

func TestThreeHostsRunOneFleet(t *testing.T) {
	t.Parallel()
	a, b, c := newHost(t, "a"), newHost(t, "b"), newHost(t, "c")
	a.Write("cat/agents/a/lead/agent.kdl", reader("lead", "a", ""))
	join(a, b, c)
	for _, h := range []*host{a, b, c} {
		h.supervise()
	}
	began := time.Now()
	pace := time.Tick(200 * time.Millisecond) // Most conditions cost a process.
	eventually := func(what string, holds func() bool) {
		t.Helper()
		testkit.Eventually(t, what, func() bool { <-pace; return holds() })
		t.Logf("%5.1fs %s", time.Since(began).Seconds(), what)
	}

	a.Write("cat/agents/b/worker/agent.kdl", reader("worker", "b", `supervisor "lead";`))
	a.awaitCourier("lead")
	b.awaitCourier("worker")
	eventually("a shows the worker, declared there, as available on b", func() bool {
		return regexp.MustCompile(`b.worker\tavailable.*host:seen`).MatchString(a.st2("agents"))
	})
	pids := a.read("lead.pid") + b.read("worker.pid")

	var toWorker, toLead []string
	exchange := func(n int) {
		var both sync.WaitGroup
		both.Go(func() { toWorker = append(toWorker, a.send("lead", "worker", n)...) })
		both.Go(func() { toLead = append(toLead, b.send("worker", "lead", n)...) })
		both.Wait()
	}
	exchange(150)
	b.cutOff()
	exchange(250)
	local := b.send("operator", "worker", 1)
	toWorker = append(toWorker, local...)
	eventually("a host that is cut off delivers its own mail", func() bool { return slices.Contains(b.heard("worker"), idsOf(local)[0]) })
	if n := len(a.heard("lead")); n > 150 {
		t.Fatalf("%d messages crossed, so the partition leaks", n)
	}
	b.heal()
	exchange(100)
	eventually("every message is announced, and its sender can see so", func() bool {
		receipts := func(h *host, dir string) int {
			names, _ := filepath.Glob(filepath.Join(h.Catalog, "agents", dir, "resources/receipts/[0-9]*.json"))
			return len(names)
		}
		return receipts(a, "b/worker") >= len(toWorker) && receipts(b, "a/lead") >= len(toLead) &&
			len(b.heard("worker")) >= len(toWorker) && len(a.heard("lead")) >= len(toLead)
	})
	requireOnceEach(t, toWorker, b.heard("worker"))
	requireOnceEach(t, toLead, a.heard("lead"))
	if now := a.read("lead.pid") + b.read("worker.pid"); now != pids {
		t.Fatalf("the agents were PIDs %q and are now %q", pids, now)
	}

	a.Write("cat/agents/c/frail/agent.kdl", `agent "frail" { id "frail"; supervisor "lead"; command "exit 3"; restart { attempts 1; mode "fail"; }; }`)
	eventually("a fault on c reaches the supervisor on a", func() bool { return strings.Contains(a.read("lead.heard"), "crash-loop: c.frail parked") })

	// The worker moves to c, folder and all, while b is cut off and still gets mail.
	b.Run("sh", "-c", "echo half way | st2 context write worker --host b")
	b.st2("message", "archive", "worker", toWorker[0])
	a.await("cat/agents/b/worker/resources/context/now.md")
	b.cutOff()
	must(t, os.Rename(filepath.Join(a.Catalog, "agents/b/worker"), filepath.Join(a.Catalog, "agents/c/worker")))
	a.Write("cat/agents/c/worker/agent.kdl", reader("worker", "c", `supervisor "lead";`))
	eventually("c holds the worker back", func() bool {
		out, _ := c.Command("st2", "tasks", "--host", "c").Output()
		return strings.Contains(string(out), "waits for host 'b'")
	})
	toWorker = append(toWorker, b.send("operator", "worker", 3)...)
	eventually("the worker goes on working on b", func() bool { return len(b.heard("worker")) == len(toWorker) })
	if c.has("worker.pid") {
		t.Fatal("the worker runs on both hosts")
	}
	b.heal()
	c.await("worker.pid")
	if b.runs("worker") {
		t.Fatal("the worker runs on both hosts")
	}
	c.awaitCourier("worker")
	toWorker = append(toWorker, a.send("lead", "worker", 1)...)
	eventually("the worker gets mail on c", func() bool { return slices.Contains(c.heard("worker"), idsOf(toWorker[len(toWorker)-1:])[0]) })
	eventually("it has its whole inbox", func() bool { return c.st2("message", "ls", "worker", "--count") == fmt.Sprint(len(toWorker)-1) })
	requireOnceEach(t, toWorker, append(b.heard("worker"), c.heard("worker")...))
	if context := c.st2("context", "read", "worker"); context != "half way" {
		t.Errorf("the context is %q", context)
	}

	a.st2("agent", "desired-state", "worker", "retired", "--reason", "done")
	eventually("retired from a, it stops on c and a sees its inbox settled", func() bool {
		return !c.runs("worker") && a.st2("message", "ls", "--id", "worker", "--archive", "--count") == fmt.Sprint(len(toWorker))
	})
	if faults := strings.Count(a.read("lead.heard"), "crash-loop"); faults != 1 {
		t.Errorf("the fault was told %d times", faults)
	}
}
