package drivers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages/bus"
)

func TestAHarnessThatIsNotHeardIsUnknownAndAFault(t *testing.T) {
	t.Parallel()
	requireFault := func(r *rig) {
		r.awaitState(bus.HarnessUnknown, bus.AskNone)
		r.contains(r.awaitFaults(1)[0].Subject, "not-heard")
	}
	t.Run("pi", func(t *testing.T) {
		r := newRig(t, spec.Pi)
		r.start(firstPrompt)
		e := r.load()
		e.turn(`, "stopReason": "stop"`)
		r.awaitState(bus.HarnessIdle, bus.AskNone)
		r.check(e.conn.Close())
		requireFault(r)
		r.load()
		r.awaitState(bus.HarnessIdle, bus.AskNone)
	})
	t.Run("claude", func(t *testing.T) {
		r := newRig(t, spec.Claude)
		r.idleClaude()
		r.send("one")
		r.woken() // No hook follows.
		requireFault(r)
	})
}

func TestClaudeHoldsMailForEveryRefusedAccount(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.idleClaude()
	for _, name := range []string{"verification_required", "account_on_hold", "cloud_credential_error"} {
		r.submit("work")
		r.fire("StopFailure", `, "error": "`+name+`"`)
		r.awaitState(bus.HarnessLoggedOut, bus.AskNone)
	}
}

func TestCodexHoldsMailAtEverySpendLimit(t *testing.T) {
	s := newAppServer(t)
	s.begin()
	for _, whose := range []string{"project", "apiKey", "organization"} {
		s.failTurn(`"` + whose + `SpendLimitExceeded"`)
		s.awaitState(bus.HarnessRateLimited, bus.AskNone)
		s.status("active", "")
		s.awaitState(bus.HarnessActive, bus.AskNone)
	}
}

func TestAnUnknownErrorSpendsNoMail(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.idleClaude()
	name := r.send("one")
	notice := r.woken()
	r.Write("transcript", fmt.Sprintf("{\"type\":\"user\",\"text\":%q}\n", notice))
	r.submit(notice)
	r.awaitMail(name, bus.Delivered)
	r.fire("StopFailure", `, "error": "out_of_coffee"`)
	r.contains(r.woken(), name.ID())
	if has, _ := r.box.HasReceipt(name); has {
		t.Fatal("the mail counts as delivered")
	}
}

func TestClaudeNoticeThatAHookBlocksIsHeld(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.idleClaude()
	r.Write("transcript", "")
	name := r.send("one")
	r.submit(r.woken())
	r.do(`mkdir -p .claude/sessions; echo '{"status": "shell"}' > .claude/sessions/$$.json`)
	r.awaitState(bus.HarnessIdle, bus.AskNone)
	r.contains(r.awaitMail(name, bus.Held).Hold.Reason, "UserPromptSubmit hook")
}

func TestOMPPlanReviewOutlastsItsTurn(t *testing.T) {
	r := newRig(t, spec.OMP)
	r.start(firstPrompt)
	e := r.load()
	e.emit("agent_start", "")
	e.emit("plan_review_requested", "")
	e.emit("agent_end", "")
	r.send("one")
	e.next()
	r.awaitState(bus.HarnessActive, bus.AskReview)
	e.emit("plan_review_resolved", "")
	r.awaitState(bus.HarnessIdle, bus.AskNone)
}

func TestTheRitualSaysWhereAnAgentStands(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.Write("cat/a/agent.kdl", `agent "a" { id "a"; host "lab"; address "tester"; supervisor "worker"; argv "true"; }`)
	r.Write("cat/b/agent.kdl", `agent "b" { id "b"; host "lab"; supervisor "worker"; retired #true; argv "true"; }`)
	r.start(firstPrompt)
	told := r.sessionStart("startup")
	if r.contains(told, "st2 message send ADDRESS", "st2 context write -m"); !strings.HasSuffix(told,
		"Your address is lab.worker. Your supervisor is lab.lead. You supervise lab.tester.") {
		t.Fatal(told)
	}
}
