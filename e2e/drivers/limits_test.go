package drivers

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/messages/bus"
)

// supervised starts pi by hand under a resident, whose lead declares a budget of so many tokens.
func supervised(t *testing.T, tokens int) *extension {
	r := newRig(t, spec.Pi)
	r.budget(tokens)
	r.Write("cat/worker/agent.kdl", `agent "worker" { id "worker"; host "lab"; supervisor "lead"; argv "pi"; lifecycle "adopt-only"; session-driver "pi"; delivery-readiness "credential"; }`)
	r.Write("cat/away/agent.kdl", `agent "away" { id "away"; host "desk"; supervisor "lead"; pi { prompt "Wait."; }; delivery-readiness "credential"; }`)
	r.start(firstPrompt)
	r.Run("st2", "up", "-d", "--host", "lab")
	return r.load()
}

func (r *rig) budget(tokens int) {
	r.Write("cat/lead/agent.kdl", fmt.Sprintf(`agent "lead" { id "lead"; host "lab"; argv "cat"; budget { tokens %d; per "90d"; }; }`, tokens))
}

func (e *extension) spend(input, cached, output int) {
	e.emit("agent_start", "")
	e.emit("usage", fmt.Sprintf(`, "model": "big", "usage": {"input": %d, "cacheRead": %d, "output": %d, "cost": {"total": 0.25}}`, input, cached, output))
	e.turn(`, "stopReason": "stop"`)
}

func TestABudgetWarnsAndThenHoldsMailUntilItIsRaised(t *testing.T) {
	e := supervised(t, 10_000)
	e.spend(1000, 6500, 500)
	e.contains(e.awaitItems(1)[0].Summary, "lead has used 80% of its budget")
	table := e.Run("st2", "usage", "--host", "lab")
	for _, row := range []string{
		`(?m)^lead +\? +\? +\? +\? +8\.0k\+ +\? +80% of its budget of 10\.0k until `,
		`(?m)^  worker +1\.0k +6\.5k +500 +8\.0k +\$0\.25$`, `(?m)^  desk.away +\? `, `(?m)^all .* 8\.0k\+ +\$0\.25\+ `,
	} {
		if !regexp.MustCompile(row).MatchString(table) {
			t.Errorf("no row matches %s in\n%s", row, table)
		}
	}
	e.contains(e.Run("st2", "usage", "--by", "model", "--json", "--host", "lab"), `"name":"big","tokens":{"input":1000,"cached":6500,"output":500,"total":8000,"cost":0.25}`)

	e.spend(2000, 0, 0)
	testkit.Eventually(t, "the operator is told that it is spent", func() bool {
		inbox := e.Run("st2", "inbox", "--host", "lab")
		return strings.Contains(inbox, "has spent its budget") && !strings.Contains(inbox, "80%")
	})
	name := e.send("more work")
	testkit.Eventually(t, "the mail is held for that", func() bool { return strings.Contains(e.awaitMail(name, bus.Held).Hold.Reason, "budget") })
	e.awaitFaults(0)

	e.budget(1_000_000)
	if order := e.next(); order.Message.Details.Name != name {
		t.Fatalf("the extension got %+v", order)
	}
	e.awaitItems(0)
}

func TestNoJobGoesToAnAgentWhoseBudgetIsSpent(t *testing.T) {
	e := supervised(t, 10_000)
	e.spend(10_000, 0, 0)
	e.awaitItems(1)
	e.Write("cat/free/agent.kdl", `agent "free" { id "free"; host "lab"; argv "cat"; }`)
	assigned := func(job string) bool {
		return strings.Contains(e.Run("st2", "job", "show", job, "--json", "--host", "lab"), `"state":"assigned"`)
	}
	e.Run("st2", "job", "add", "held", "--to", "lead", "--host", "lab")
	e.Run("st2", "job", "add", "later", "--to", "free", "--host", "lab")
	testkit.Eventually(t, "the later job is given out", func() bool { return assigned("2") })
	if assigned("1") {
		t.Fatal("a job went to an agent that is over its budget")
	}
	e.budget(1_000_000)
	testkit.Eventually(t, "the held job is given out", func() bool { return assigned("1") })
}

func TestARateLimitEndsByItself(t *testing.T) {
	e := supervised(t, 10_000)
	e.turn(`, "stopReason": "error", "error": "429 Rate limit reached. Please try again in 300ms."`)
	e.contains(e.next().Message.Content, "carry on with your work")
	e.turn(`, "stopReason": "stop"`)
	e.awaitState(bus.HarnessIdle, bus.AskNone)
	testkit.Eventually(t, "the history has the one try", func() bool {
		return strings.Count(e.Run("st2", "history", "--kind", "retry", "--json", "--host", "lab"), "\n") == 1
	})
}
