package harnesses

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/dev/testkit/mockmodel"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/messages"
)

const (
	teamRequest = "Add a dark theme."
	teamAnswer  = "The dark theme is merged."
)

// teamJobs each add a file of their name. The last comes after the others.
var teamJobs = []string{"colours", "icons", "switch"}

// TestATeamInThreeCommands goes from a repository to merged work. Nothing is
// typed in any terminal: what a harness asks is answered from the inbox.
func TestATeamInThreeCommands(t *testing.T) {
	realPath(t)
	asking := claude.writing(".claude/settings.json", `{"permissions": {"ask": ["Bash(git:*)", "Bash(touch:*)"]}}`)
	for _, h := range []harness{asking, codex} {
		t.Run(string(h.driver), func(t *testing.T) {
			r := prepareTeam(t, h)
			r.inRepository("st2 init --harness " + string(h.driver) + " --workers 3 --trust")
			// The workers are to sleep soon, and a wake keeps to the delay between launches.
			r.Run("sh", "-c", `sed -i 's/sleep-after "10m"/sleep-after "2s"/; s/delay "30s"/delay "1s"/' cat/agents/*/worker-*/agent.kdl`)
			r.Run("sh", "-c", `echo 'catalog { check "committed" "git diff --quiet HEAD && git ls-files | grep css"; }' >>cat/catalog.kdl`)
			r.inRepository("st2 up -d")
			r.await("the workers sleep", func() bool { return strings.Count(r.Run("st2", "agents"), "[asleep") == 3 })

			scripted := make(chan struct{})
			r.scriptJobs(scripted)
			question := r.inRepository("st2 ask lead '" + teamRequest + "'")
			r.model.On(fmt.Sprintf("job %d done:", len(teamJobs)),
				r.withLeave("git merge --no-edit st2/worker-1 st2/worker-2 st2/worker-3"),
				mockmodel.Reply{Shell: "st2 message reply " + question + " -m '" + teamAnswer + "'"})
			close(scripted)

			if approved := r.approveUntilAnswered(); approved != len(teamJobs)+1 {
				t.Errorf("%d requests were approved, for %d commits and a merge", approved, len(teamJobs))
			}
			r.requireMerged()
		})
	}
}

func prepareTeam(t *testing.T, h harness) *rig {
	r := &rig{Home: testkit.NewHome(t), harness: h, t: t, agent: agentID, model: mockmodel.New(t)}
	r.Env = append(r.Env, "PATH="+testkit.Bin(t)+":"+realPath(t))
	// The harness's setup trusts this folder, and leaves the repository to st2.
	r.workspace = filepath.Join(r.Dir, "elsewhere")
	r.Write("elsewhere/README", "")
	r.Write("project/README", "A project.\n")
	r.Write(".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
	r.inRepository("git init -qb main && git add -A && git commit -qm First")
	h.offline(r)
	t.Cleanup(func() {
		if t.Failed() {
			out, _ := r.Command("sh", "-c", "st2 agents; st2 job ls --all; st2 inbox; st2 history; "+
				"for a in lead worker-1 worker-2 worker-3; do st2 pty peek --plain $a; done").CombinedOutput()
			t.Logf("%s", out)
		}
	})
	return r
}

func (r *rig) inRepository(command string) string {
	r.t.Helper()
	return strings.TrimSpace(r.Run("sh", "-c", "cd project && "+command))
}

// withLeave is a command that the harness asks about.
func (r *rig) withLeave(command string) mockmodel.Reply {
	return mockmodel.Reply{Shell: command, Input: r.dialog.call.Input}
}

// scriptJobs has the lead add the jobs once start is closed, and whoever gets one do it.
func (r *rig) scriptJobs(start <-chan struct{}) {
	for i, name := range teamJobs {
		add := "st2 job add " + name + " --role worker --check committed -m 'Write it.'"
		if i == len(teamJobs)-1 {
			add += " --after 1 --after 2"
		}
		r.model.On(teamRequest, mockmodel.Reply{Shell: add, Until: start})
		r.model.On(fmt.Sprintf("job %d: %s", i+1, name),
			mockmodel.Reply{Shell: "st2 job ls --mine"},
			r.withLeave(fmt.Sprintf("git merge -q main && touch %s.css && git add -A && git commit -qm 'Add %[1]s'", name)),
			mockmodel.Reply{Shell: fmt.Sprintf("st2 job done %d -m 'It is committed.'", i+1)})
	}
}

// approveUntilAnswered acts as the operator, and counts the approvals.
func (r *rig) approveUntilAnswered() (approved int) {
	for {
		var item fleet.Item
		r.await("something waits in the inbox", func() bool {
			var items []fleet.Item
			r.check(json.Unmarshal([]byte(r.Run("st2", "inbox", "--json")), &items))
			i := slices.IndexFunc(items, func(i fleet.Item) bool {
				return i.Kind != messages.PermissionItem || slices.Contains(i.Actions, fleet.Approve)
			})
			if i >= 0 {
				item = items[i]
			}
			return i >= 0
		})
		if item.Kind == messages.MessageItem && item.Address == "lead" && strings.Contains(item.Detail, teamAnswer) {
			return approved
		} else if item.Kind != messages.PermissionItem || !strings.Contains(item.Detail, "git merge") {
			r.t.Fatalf("the inbox holds %+v", item)
		}
		r.Run("st2", "inbox", "approve", string(item.ID))
		approved++
	}
}

func (r *rig) requireMerged() {
	var jobs []fleet.Job
	r.check(json.Unmarshal([]byte(r.Run("st2", "job", "ls", "--all", "--json")), &jobs))
	if len(jobs) != len(teamJobs) || slices.ContainsFunc(jobs, func(j fleet.Job) bool { return j.State != messages.JobDone || j.Check == nil }) {
		r.t.Errorf("the jobs are %+v", jobs)
	}
	if files := r.inRepository("git status --porcelain && git ls-tree --name-only main"); files != "README\ncolours.css\nicons.css\nswitch.css" {
		r.t.Errorf("main holds:\n%s", files)
	}
	for _, worker := range []string{"worker-1", "worker-2", "worker-3"} {
		if said := r.Run("st2", "agent", "rm", worker); !strings.Contains(said, "removed the worktree") {
			r.t.Errorf("something of the harness's is left in its worktree:\n%s", said)
		}
	}
	if usage := r.Run("st2", "usage"); !strings.Contains(usage, "\nworker-1 ") {
		r.t.Errorf("usage does not name a removed worker:\n%s", usage)
	}
	r.Run("st2", "down")
}
