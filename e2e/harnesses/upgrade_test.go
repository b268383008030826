package harnesses

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/dev/testkit/mockmodel"
	"github.com/st2/st2/messages/bus"
)

// TestHarnessesOfTheFirstReleaseAreTakenOver replaces the programs under a live
// fleet, so that the old drivers are served by today's hooks and commands.
func TestHarnessesOfTheFirstReleaseAreTakenOver(t *testing.T) {
	path := realPath(t)
	home := testkit.NewHome(t)
	home.Env = append(home.Env, "PATH="+home.Dir+"/bin:"+path, "PTY_ROOT="+filepath.Join(home.Catalog, "pty"))
	home.Run("cp", "-R", testkit.FirstRelease(t), "bin")
	home.Run("bin/st2", "agent", "new", "lead", "--", "sleep", "infinity")
	var fleet []*rig
	for _, h := range harnesses {
		fleet = append(fleet, declareInstalled(t, home, h))
	}
	home.Run("bin/st2", "hooks", "install")
	supervise := func() (wait func() error, pid int) {
		up := home.Command("sh", "-c", "exec st2 up >>up.log 2>&1")
		fleet[0].check(up.Start())
		return up.Wait, up.Process.Pid
	}
	wait, pid := supervise()
	for _, r := range fleet {
		r.awaitRequest(firstPrompt)
		r.awaitScreen(r.ready)
		r.awaitState(bus.HarnessIdle)
	}
	before := fleet[0].installedTasks()

	if out, err := exec.Command("make", "-C", testkit.Root(t), "install", "PREFIX="+home.Dir).CombinedOutput(); err != nil {
		t.Fatalf("cannot install: %v\n%s", err, out)
	}
	fleet[0].check(syscall.Kill(pid, syscall.SIGTERM))
	fleet[0].check(wait())
	wait, _ = supervise()
	var earlier []mail
	for _, r := range fleet {
		m := r.send(mockmodel.Reply{Shell: "st2 message send lead -m 'Greetings from " + r.agent + "'"})
		r.arrivesOnce(m)
		if !strings.Contains(strings.Join(r.leadMail(), ""), "Greetings from "+r.agent) {
			t.Errorf("%s could not write to the lead", r.agent)
		}
		earlier = append(earlier, m)
	}
	after := fleet[0].installedTasks()
	if !slices.Equal(before, after) || len(after) != len(fleet)+1 {
		t.Errorf("the tasks were %+v\nand are %+v", before, after)
	}
	for _, task := range after {
		if task.Runtime.State != "running" || task.Launch.State != "converged" {
			t.Errorf("%+v", task)
		}
	}
	home.Run("bin/st2", "doctor")

	// A launch by today's build goes on with the conversation.
	for i, r := range fleet {
		old, _ := r.box.Observed()
		home.Run("bin/st2", "replace", r.agent)
		r.await("the new launch is idle", func() bool {
			now, _ := r.box.Observed()
			return now.Incarnation != old.Incarnation && now.State == bus.HarnessIdle
		})
		r.staysOnce(earlier[i])
	}
	if mail := fleet[0].leadMail(); len(mail) != len(fleet) {
		t.Errorf("the lead has more than its greetings: %q", mail)
	}
	home.Run("bin/st2", "down")
	fleet[0].check(wait())
	testkit.Eventually(t, "nothing is left", func() bool { return len(home.Processes()) == 0 })
}

// declareInstalled has the installed st2 declare an agent, named after its harness, with a model of its own.
func declareInstalled(t *testing.T, home *testkit.Home, h harness) *rig {
	r := &rig{Home: home, harness: h, t: t, agent: string(h.driver), model: mockmodel.New(t)}
	r.workspace = filepath.Join(r.Dir, "work", r.agent)
	r.check(os.MkdirAll(r.workspace, 0o755))
	h.offline(r)
	args := []string{"agent", "new", r.agent, "--harness", r.agent, "--prompt", firstPrompt, "--workspace", r.workspace}
	if h.allowance != "" {
		args = append(args, "--allow-bus")
	}
	r.Run("bin/st2", args...)
	host := strings.TrimSpace(r.Run("sh", "-c", "echo $CATALOG/agents/*"))
	r.box, r.lead = bus.Real().Agent(filepath.Join(host, r.agent)), bus.Real().Agent(filepath.Join(host, "lead"))
	r.Run("sed", "-i", fmt.Sprintf(`s/^  id .*/  id %q/; s|^    prompt .*|&; %s|`, r.agent, h.block), filepath.Join(r.box.Dir(), "agent.kdl"))
	t.Cleanup(r.finish)
	return r
}

type task struct {
	RuntimeID string
	Runtime   struct {
		State string
		PID   int
	}
	Launch struct{ State string }
}

func (r *rig) installedTasks() []task {
	var inventory struct{ Tasks []task }
	r.check(json.Unmarshal([]byte(r.Run("bin/st2", "tasks", "--json")), &inventory))
	return inventory.Tasks
}
