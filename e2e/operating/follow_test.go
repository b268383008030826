package operating

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/scope"
)

func TestAFollowerHearsEachChangeAndNothingElse(t *testing.T) {
	h := testkit.NewHome(t)
	h.Write("cat/agents/lab/a/agent.kdl", `agent "a" { exec "x" { command "exec sleep 1000"; }; restart { delay "1h"; }; }`)
	h.Run("st2", "up", "--once", "--host", "lab")
	at := scope.Scope{Host: "lab"}
	at.Catalog, _ = filepath.EvalSymlinks(h.Catalog)
	for _, entry := range h.Env {
		if dir, ok := strings.CutPrefix(entry, "XDG_STATE_HOME="); ok {
			at.State = filepath.Join(dir, "st2")
		}
	}
	changes := fleet.Follow(t.Context(), at, fleet.Query{Mail: true})
	await := func(what string, holds func(*fleet.Snapshot) bool) *fleet.Snapshot {
		t.Helper()
		for deadline := time.After(testkit.Patience); ; {
			select {
			case s := <-changes:
				if len(s.Agents) > 0 && holds(s) {
					return s
				}
			case <-deadline:
				t.Fatal("never heard that", what)
			}
		}
	}
	becomes := func(state fleet.State) *fleet.Snapshot {
		t.Helper()
		return await("it is "+string(state), func(s *fleet.Snapshot) bool { return s.Agents[0].State == state })
	}
	kill := func(s *fleet.Snapshot) { _ = syscall.Kill(*s.Tasks[0].Runtime.PID, syscall.SIGKILL) }

	kill(becomes(fleet.Running))
	becomes(fleet.Stopped)
	supervisor := h.Command("st2", "up", "--host", "lab", "--interval", "1")
	if err := supervisor.Start(); err != nil {
		t.Fatal(err)
	}
	running := await("the supervisor vouches for it", func(s *fleet.Snapshot) bool { return s.Tasks[0].Standing.Live != nil })
	h.Run("st2", "message", "send", "a", "--as", "x", "-m", "Hello", "--host", "lab")
	await("it has mail", func(s *fleet.Snapshot) bool { return s.Agents[0].Inbox == 1 })
	h.Write("cat/agents/lab/b/agent.kdl", `agent "b" { desired-state "suspended" reason="Later"; command "true"; }`)
	await("there is another", func(s *fleet.Snapshot) bool { return len(s.Agents) == 2 })

	// Longer than two audits, and than the period of a follower that has to poll.
	const quiet = 2500 * time.Millisecond
	testkit.Eventually(t, "an idle fleet wakes nobody", func() bool {
		select {
		case <-changes:
			return false
		case <-time.After(quiet):
			return true
		}
	})
	kill(running)
	becomes(fleet.Restarting)
	_ = supervisor.Process.Kill()
	_ = supervisor.Wait()
	becomes(fleet.Stopped)
}
