// Package jobs tests the queue on real processes.
package jobs

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/ops"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

var (
	jobCount    = flag.Int("jobs", 40, "how many jobs the crew drains")
	workerCount = flag.Int("workers", 4, "how many processes the crew has")
)

func TestScripts(t *testing.T) { testkit.Scripts(t, nil) }

// worker looks for its job when it starts and at each notice. It logs each word of its that was accepted.
const worker = `echo $$ >"$CATALOG/../pid.$1"
while :; do
	job=$(st2 job ls --mine | awk '$2 == "assigned" { print $1 }')
	[ -z "$job" ] || { st2 job done "$job" -m "$1" && echo "$job" >>"$CATALOG/../accepted"; }
	read -r _ || exit
done
`

type crew struct {
	*testkit.Home
	t          *testing.T
	supervisor *exec.Cmd
}

func (c *crew) restartSupervisor() {
	c.killSupervisor()
	c.supervisor = c.Command("st2", "up", "--host", "lab", "--interval", "2")
	if err := c.supervisor.Start(); err != nil {
		c.t.Fatal(err)
	}
}

func (c *crew) killSupervisor() {
	if c.supervisor != nil {
		_ = c.supervisor.Process.Kill()
		_ = c.supervisor.Wait()
	}
}

// killWorker takes the whole group, and so any `job done` that is half way.
func (c *crew) killWorker(n int) bool {
	text, _ := os.ReadFile(filepath.Join(c.Dir, fmt.Sprint("pid.w", n)))
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return slices.Contains(c.Processes(), pid) && syscall.Kill(-pid, syscall.SIGKILL) == nil
}

func (c *crew) jobs(args ...string) (jobs []ops.Job) {
	if err := json.Unmarshal([]byte(c.Run("st2", append([]string{"job", "ls", "--json", "--host", "lab"}, args...)...)), &jobs); err != nil {
		c.t.Fatal(err)
	}
	return jobs
}

func (c *crew) endings() (subjects []string) {
	mail, _ := bus.Real().Agent(filepath.Join(c.Catalog, "agents/lab/lead")).List(bus.Inbox, bus.HeaderOnly)
	for _, m := range mail {
		if slices.Contains(m.Tags, string(messages.EndedLetter)) {
			subjects = append(subjects, m.Subject)
		}
	}
	return subjects
}

func TestEachJobIsDoneOnceThroughKills(t *testing.T) {
	t.Parallel()
	c, random := &crew{Home: testkit.NewHome(t), t: t}, rand.New(rand.NewPCG(1, 2))
	c.Write("worker.sh", worker)
	c.Write(relative(c, "catalog.kdl"), `catalog { check "quick" "true"; }`)
	c.Write(relative(c, "agents/lab/lead/agent.kdl"), `agent "lead" { host "lab"; command "cat"; }`)
	for n := range *workerCount {
		c.Write(relative(c, fmt.Sprintf("agents/lab/w%d/agent.kdl", n)), fmt.Sprintf(`agent "w%d" {
			host "lab"; role "worker"; supervisor "lab.lead"; argv "sh" %q "w%[1]d"; ding
			restart { attempts 10000; interval "1s"; delay "0s"; mode "delay"; }
		}`, n, filepath.Join(c.Dir, "worker.sh")))
	}
	for n := 1; n <= *jobCount; n++ {
		args := []string{"job", "add", "work", "--role", "worker", "--as", "lead", "--host", "lab"}
		if n%4 == 0 {
			args = append(args, "--after", strconv.Itoa(1+random.IntN(n-1)))
		}
		if n%7 == 0 {
			args = append(args, "--check", "quick")
		}
		c.Run("st2", args...)
	}
	c.restartSupervisor()
	defer c.killSupervisor()
	// Kills follow progress and not the clock, so that a slow machine has as many.
	workers, supervisors, began := 0, 0, time.Now()
	for ended := 0; ended < *jobCount; ended = min(ended+1+random.IntN(6), *jobCount) {
		testkit.Eventually(t, fmt.Sprint(ended, " jobs have ended"), func() bool { return len(c.endings()) >= ended })
		if random.IntN(3) == 0 {
			c.restartSupervisor()
			supervisors++
		} else if c.killWorker(random.IntN(*workerCount)) {
			workers++
		}
	}
	testkit.Eventually(t, "every ending is told", func() bool { return len(c.endings()) >= *jobCount })
	t.Logf("%d jobs in %s, through %d killed workers and %d killed supervisors", *jobCount, time.Since(began), workers, supervisors)
	if workers == 0 || supervisors == 0 {
		t.Errorf("only %d workers and %d supervisors were killed", workers, supervisors)
	}
	c.checkEachDoneOnce()
}

func relative(c *crew, path string) string {
	return filepath.Join(strings.TrimPrefix(c.Catalog, c.Dir+"/"), path)
}

func (c *crew) checkEachDoneOnce() {
	jobs := c.jobs("--all")
	if len(jobs) != *jobCount {
		c.t.Fatalf("%d jobs are left of %d", len(jobs), *jobCount)
	}
	for _, j := range jobs {
		if j.State != messages.JobDone || len(j.Holds) != 1 || *j.Result != *j.HolderAddress {
			c.t.Fatalf("job %s is %s, and has been held by %v", j.ID, j.State, j.Holds)
		}
		for _, id := range j.After {
			if j.Holds[0].From.Before(*jobs[id-1].Ended) {
				c.t.Errorf("job %s began before job %s was done", j.ID, id)
			}
		}
	}
	accepted, _ := os.ReadFile(filepath.Join(c.Dir, "accepted"))
	for what, list := range map[string][]string{"accepted words": strings.Fields(string(accepted)), "endings told": c.endings()} {
		if distinct := slices.Compact(slices.Sorted(slices.Values(list))); len(distinct) != len(list) || len(list) == 0 {
			c.t.Errorf("of %d %s, %d are distinct", len(list), what, len(distinct))
		}
	}
}
