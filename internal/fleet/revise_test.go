package fleet

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// twoAgents declares a and b, and returns the box of a.
func twoAgents(t *testing.T) (scope.Scope, bus.Box) {
	root, err := scope.Catalog(t.TempDir())
	must(t, err)
	for _, name := range []string{"a", "b"} {
		dir := filepath.Join(root, "agents", "lab", name)
		must(t, os.MkdirAll(dir, 0o700))
		must(t, os.WriteFile(dir+"/agent.kdl", []byte(`agent { exec "x" { command "true"; }; }`), 0o600))
	}
	return scope.Scope{Catalog: root, Host: "lab", State: t.TempDir()}, bus.Real().Agent(root + "/agents/lab/a")
}

func rowsOf(s *Snapshot) string {
	agents, _ := json.Marshal(s.Agents)
	tasks, _ := json.Marshal(s.Tasks)
	return string(agents) + string(tasks)
}

func TestASignHasOnlyItsAgentReadAgain(t *testing.T) {
	at, box := twoAgents(t)
	q, letter := Query{Mail: true}, bus.Message{Name: bus.Real().NewName(), From: "b", Body: "Hello"}
	changes := Follow(t.Context(), at, q)
	<-changes
	last := <-changes // It looks again once its watches are set.
	other := last.Agents[1].Mail
	for i, change := range []func() error{
		func() error { return box.SetPresence(bus.Busy) },
		func() error { return box.UpdateActivity(func(a *bus.Activity) { a.Step = "Testing" }) },
		func() error {
			return box.SetObserved(bus.Observed{State: bus.HarnessFailed, Usage: bus.Usage{Used: 9}})
		},
		func() error { return box.Deliver(letter) },
		func() error { return box.Archive(letter.Name) },
		box.ClearActivity,
		func() error { return os.Remove(box.ObservedPath()) },
	} {
		held, before := last, rowsOf(last)
		must(t, change())
		for want, deadline := rowsOf(Read(at, q)), time.After(time.Minute); rowsOf(last) != want; {
			select {
			case last = <-changes:
			case <-deadline:
				t.Fatalf("after change %d the follower has\n%s\nand not\n%s", i, rowsOf(last), want)
			}
		}
		if rowsOf(held) != before {
			t.Errorf("change %d has altered a snapshot that a view holds", i)
		}
		if last.Agents[1].Mail != other {
			t.Fatalf("change %d had the other agent read again", i)
		}
	}
}

func TestARevisionLeavesTheRestToAWholeReading(t *testing.T) {
	at, box := twoAgents(t)
	must(t, box.SetPresence(bus.Busy))
	r := newReading(at, Query{})
	r.take()
	if r.revise(map[string]bool{box.Dir(): true}) == nil {
		t.Error("an agent's sign was not enough")
	}
	if r.revise(map[string]bool{at.Catalog: true}) != nil {
		t.Error("a folder that holds no agent was passed over")
	}
	r.bus.Now = func() time.Time { return time.Now().Add(2 * bus.StaleAfter) }
	if r.revise(map[string]bool{}) != nil {
		t.Error("a presence that has gone stale was kept")
	}
}
