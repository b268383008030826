package harnesses

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit/mockmodel"
	"github.com/st2/st2/messages/bus"
)

func TestLimits(t *testing.T) {
	realPath(t)
	for _, h := range harnesses {
		if h.driver == spec.OMP {
			h = ompWithStepsAlone
		}
		t.Run(string(h.driver)+"/tokens", func(t *testing.T) { tokensAreCountedOnceAndBounded(start(t, h)) })
		t.Run(string(h.driver)+"/429", func(t *testing.T) { workGoesOnAfter(start(t, h), http.StatusTooManyRequests) })
	}
	t.Run("omp/aside", func(t *testing.T) { requestsBesideTheTurnsCount(start(t, omp)) })
	t.Run("claude/529", func(t *testing.T) { workGoesOnAfter(start(t, claude), 529) })
	t.Run("claude/subagent", func(t *testing.T) {
		delegates(start(t, claudeThatAsks), mockmodel.Reply{Tool: "Agent", Input: map[string]any{"description": "Look", "prompt": subagentPrompt, "subagent_type": "general-purpose"}})
	})
	t.Run("opencode/subagent", func(t *testing.T) {
		delegates(start(t, opencode), mockmodel.Reply{Tool: "task", Input: map[string]any{"description": "Look", "prompt": subagentPrompt, "subagent_type": "general"}})
	})
}

// ompWithStepsAlone asks for no title and no guess at the next prompt, which are no steps.
var ompWithStepsAlone = omp.writing(".omp/agent/config.yml", ompConfig+"composer:\n  predictions: false\n").
	before(func(r *rig) { r.Env = append(r.Env, "PI_NO_TITLE=1") })

const subagentPrompt = "A question for the subagent."

type usageReport struct {
	Rows  []struct{ Name string }
	Total struct{ Total int }
}

func (r *rig) usage() (report usageReport) {
	r.check(json.Unmarshal([]byte(r.Run("st2", "usage", "--by", "model", "--json")), &report))
	return report
}

// countsWhatWasServed waits until usage has exactly the steps that the model has answered.
func (r *rig) countsWhatWasServed() (served int) {
	r.t.Helper()
	var report usageReport
	defer func() {
		if r.t.Failed() {
			r.t.Logf("%d tokens were served, and usage has %+v", served, report)
		}
	}()
	r.await("usage has what was served", func() bool {
		served = 0
		for _, q := range r.model.Requests() {
			if q.Refused == 0 {
				served += mockmodel.Tokens
			}
		}
		report = r.usage()
		return report.Total.Total == served
	})
	if len(report.Rows) != 1 || report.Rows[0].Name == "" {
		r.t.Errorf("the models are %+v", report.Rows)
	}
	return served
}

func tokensAreCountedOnceAndBounded(r *rig) {
	r.turn(mockmodel.Reply{Shell: "st2 agents"})
	r.countsWhatWasServed()
	r.restart("true")
	r.awaitState(bus.HarnessIdle)
	served := r.countsWhatWasServed()

	budget := func(tokens int) {
		r.Write("cat/lead/agent.kdl", strings.Replace(leadDeclaration, "}", fmt.Sprintf("budget { tokens %d; per \"90d\"; }\n}", tokens), 1))
		r.Run("st2", "tasks") // It returns once the supervisor has taken the edit in.
	}
	budget(served + 1)
	r.awaitRequest(r.send().notice())
	r.awaitState(bus.HarnessIdle)
	held := r.send()
	r.await("the mail is held for the budget", func() bool {
		progress, _ := r.box.Progress(held.name)
		if progress.State == bus.Delivered {
			r.t.Fatal("a turn was started over budget")
		}
		return progress.State == bus.Held && strings.Contains(progress.Hold.Reason, "budget")
	})
	r.awaitWhy("used the budget: st2 usage")
	budget(100 * served)
	r.awaitRequest(held.notice())
	r.awaitState(bus.HarnessIdle)
	r.countsWhatWasServed()
}

// OMP records such a request in its session file, and may make one at any time.
func requestsBesideTheTurnsCount(r *rig) {
	if r.ompIsOldest() {
		r.t.Skip("this OMP makes none")
	}
	recorded := func() int {
		return strings.Count(r.Run("sh", "-c", "cat .omp/agent/sessions/*/*.jsonl"), `"type":"model_usage"`)
	}
	counted := func() int { return r.usage().Total.Total/mockmodel.Tokens - len(r.model.Requests()) }
	r.await("it has made one", func() bool { return recorded() > 0 })
	before := recorded()
	r.turn(mockmodel.Reply{Shell: "st2 agents"})
	r.await("they are counted", func() bool { return counted() >= before })
	r.restart("true")
	r.turn(mockmodel.Reply{Shell: "st2 agents"})
	if counted, recorded := counted(), recorded(); counted > recorded {
		r.t.Errorf("%d of %d are counted", counted, recorded)
	}
}

func workGoesOnAfter(r *rig, status int) {
	midTurn := make(chan struct{})
	before := len(r.model.Requests())
	r.send(mockmodel.Reply{Shell: "st2 agents", Until: midTurn}, mockmodel.Reply{Shell: "st2 context write --message finished"}, mockmodel.Reply{})
	r.await("the turn has begun", func() bool { return len(r.model.Requests()) > before })
	r.model.Refuse(status)
	close(midTurn)
	r.awaitState(bus.HarnessRateLimited)
	r.model.Refuse(0)
	r.await("the work is finished", func() bool {
		saved, _, _ := r.box.Context()
		return string(saved) == "finished"
	})
	r.awaitState(bus.HarnessIdle)
	r.countsWhatWasServed()
}

func delegates(r *rig, call mockmodel.Reply) {
	r.turn(call)
	r.await("the subagent has asked", func() bool {
		for _, q := range r.model.Requests() {
			if strings.Contains(q.Text, subagentPrompt) && !strings.Contains(q.Text, firstPrompt) {
				return true
			}
		}
		return false
	})
	r.countsWhatWasServed()
}
