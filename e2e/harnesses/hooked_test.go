package harnesses

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/st2/st2/internal/dev/testkit/mockmodel"
	"github.com/st2/st2/messages/bus"
)

// TestHookedHarness covers what is particular to the harnesses that report
// through hooks or an extension.
func TestHookedHarness(t *testing.T) {
	realPath(t)
	channel := claude
	channel.block = "dev-channels #true"
	for _, c := range []struct {
		harness
		scenario
	}{
		{claude, scenario{"interrupt", escAloneShowsAsIdle}},
		{claude, scenario{"new", newConversation("/clear")}},
		{claude, scenario{"429", rateLimitHoldsMail}},
		{claude, scenario{"receipt", lostReceiptIsFoundAgain}},
		{claudeThatAsks, scenario{"nested", nestedClaudeIsIgnored}},
		{startedFromClaude(claude), scenario{"started-from-claude", contextIsWholeAfterACrash}},
		{channel, scenario{"ignored-channel", func(r *rig) { r.arrivesOnce(r.send()) }}},
		{claude, scenario{"plan", plan(
			mockmodel.Reply{Tool: "TaskCreate", Input: map[string]any{"subject": "Ship it", "description": "All of it."}},
			mockmodel.Reply{Tool: "TaskUpdate", Input: map[string]any{"taskId": "1", "status": "in_progress"}})}},
		{pi, scenario{"interrupt", escAloneShowsAsIdle}},
		{pi, scenario{"new", newConversation("/new")}},
		{pi, scenario{"reload", reloadKeepsMailFlowing}},
		{pi, scenario{"429", rateLimitHoldsMail}},
		{pi, scenario{"receipt", lostReceiptIsFoundAgain}},
		{omp, scenario{"interrupt", escAloneShowsAsIdle}},
		{omp, scenario{"new", newConversation("/new")}},
		{slowToSwitch(omp), scenario{"mail-during-new", mailDuringANewConversationFollowsTheContext}},
		{omp, scenario{"clear", clearedConversationGetsTheContext}},
		{omp, scenario{"receipt", lostReceiptIsFoundAgain}},
		{omp, scenario{"plan", plan(mockmodel.Reply{Tool: "todo", Input: map[string]any{"op": "init", "items": []string{"Ship it"}}})}},
	} {
		t.Run(string(c.driver)+"/"+c.name, func(t *testing.T) { c.run(start(t, c.harness)) })
	}
}

func escAloneShowsAsIdle(r *rig) {
	defer r.holdTurn()()
	r.keys(r.interrupt...)
	r.awaitState(bus.HarnessIdle)
	r.arrivesOnce(r.send())
}

func newConversation(command string) func(*rig) {
	return func(r *rig) {
		saved := r.marker()
		r.check(r.box.WriteContext([]byte(saved)))
		r.keys(command)
		r.awaitScreen(command)
		r.keys("key:return")
		r.await("the driver has forgotten the old conversation", func() bool {
			return strings.Contains(r.Run("sh", "-c", "cat state/st2/supervisors/*/harnesses/*/conversation.json"), `"id":""`)
		})
		r.arrivesOnce(r.send())
		if last := r.lastRequest(); strings.Contains(last, firstPrompt) || !strings.Contains(last, saved) {
			r.t.Fatal("the new conversation does not start from the saved context")
		}
	}
}

// startedFromClaude gives `st2 up` the marks of a command that Claude Code runs.
func startedFromClaude(h harness) harness {
	return h.before(func(r *rig) { r.Env = append(r.Env, "CLAUDECODE=1", "CLAUDE_CODE_CHILD_SESSION=1") })
}

// slowToSwitch adds an extension that runs before st2's and draws out each change of conversation.
func slowToSwitch(h harness) harness {
	return h.before(func(r *rig) {
		r.Write(".omp/agent/extensions/slow.ts", `export default (pi) => pi.on("session_switch", async () => {
			await Bun.write(process.env.HOME + "/switching", "");
			await Bun.sleep(2000);
		});`)
	})
}

func mailDuringANewConversationFollowsTheContext(r *rig) {
	saved := r.marker()
	r.check(r.box.WriteContext([]byte(saved)))
	r.keys("/new")
	r.awaitScreen("/new")
	r.keys("key:return")
	r.await("the switch has begun", func() bool {
		_, err := os.Stat(filepath.Join(r.Dir, "switching"))
		return err == nil
	})
	m := r.send()
	r.arrivesOnce(m)
	for _, q := range r.model.Requests() {
		if strings.Contains(q.Text, m.subject) && !strings.Contains(q.Text, saved) {
			r.t.Fatal("the model got mail without the saved context")
		}
	}
}

// OMP's /clear empties the conversation in place, and raises no event.
func clearedConversationGetsTheContext(r *rig) {
	for range 2 {
		saved := r.marker()
		r.check(r.box.WriteContext([]byte(saved)))
		r.keys("/clear")
		r.awaitScreen("/clear")
		r.keys("key:return")
		r.await("the screen is cleared", func() bool {
			screen := r.screen()
			return !strings.Contains(screen, "/clear") && !strings.Contains(screen, firstPrompt) && !strings.Contains(screen, "[DING]")
		})
		r.arrivesOnce(r.send())
		if last := r.lastRequest(); strings.Contains(last, firstPrompt) || strings.Count(last, saved) != 1 {
			r.t.Fatal("the cleared conversation does not start from the saved context")
		}
	}
}

func reloadKeepsMailFlowing(r *rig) {
	r.keys("/reload")
	r.awaitScreen("/reload")
	r.keys("key:return")
	r.awaitScreen("Reloaded")
	r.arrivesOnce(r.send())
	if n := strings.Count(r.lastRequest(), "boot ritual now"); n != 1 {
		r.t.Fatalf("the conversation holds the ritual %d times", n)
	}
}

func rateLimitHoldsMail(r *rig) {
	r.model.Refuse(http.StatusTooManyRequests)
	r.send()
	r.awaitState(bus.HarnessRateLimited)
	held := r.send()
	r.await("the mail is held", func() bool {
		progress, _ := r.box.Progress(held.name)
		return progress.State == bus.Held
	})
	r.model.Refuse(0)
	r.Run("st2", "nudge", "--failed")
	r.arrivesOnce(held)
}

// The driver may die after the harness took a notice, before writing that down.
func lostReceiptIsFoundAgain(r *rig) {
	saved := r.marker()
	r.check(r.box.WriteContext([]byte(saved)))
	m := r.send()
	r.arrivesOnce(m)
	for range 2 {
		loseReceiptAndCrash(r, m)
		r.arrivesOnce(m)
	}
	if n := strings.Count(r.lastRequest(), saved); n != 1 {
		r.t.Fatalf("after two resumes the model gets the context %d times", n)
	}
}

func loseReceiptAndCrash(r *rig, m mail) {
	pid, before := r.agentPID(), len(r.model.Requests())
	r.check(syscall.Kill(pid, syscall.SIGSTOP))
	r.Run("sh", "-c", "rm cat/worker/resources/receipts/*"+m.name.ID()+"*")
	r.check(syscall.Kill(pid, syscall.SIGKILL))
	r.await("the restarted agent asks the model", func() bool { return len(r.model.Requests()) > before })
}

func nestedClaudeIsIgnored(r *rig) {
	const prompt = "A question for the nested one."
	before, _ := r.box.Observed()
	r.send(mockmodel.Reply{Shell: "claude -p '" + prompt + "'"}, mockmodel.Reply{Text: "It has answered."})
	r.awaitScreen("It has answered.")
	r.awaitState(bus.HarnessIdle)
	nested := 0
	for _, q := range r.model.Requests() {
		if strings.Contains(q.Text, prompt) && !strings.Contains(q.Text, firstPrompt) {
			if nested++; strings.Contains(q.Text, "boot ritual") {
				r.t.Error("the nested one was given the ritual")
			}
		}
	}
	if after, _ := r.box.Observed(); nested == 0 || after.Transitions != before.Transitions+2 {
		r.t.Errorf("%d nested requests, and %d changes of state in one turn", nested, after.Transitions-before.Transitions)
	}
	r.arrivesOnce(r.send())
}

func plan(calls ...mockmodel.Reply) func(*rig) {
	return func(r *rig) {
		r.send(calls...)
		r.await("the step is published", func() bool {
			activity, _ := r.box.Activity()
			return activity.Step == "Ship it" && activity.Plan == "[ ] Ship it"
		})
	}
}
