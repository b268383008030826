package harnesses

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/st2/st2/internal/dev/testkit/mockmodel"
	"github.com/st2/st2/messages/bus"
)

// TestServedHarness covers what is particular to the harnesses that st2 reaches
// through their own server.
func TestServedHarness(t *testing.T) {
	realPath(t)
	type object = map[string]any
	question := object{"id": "q", "header": "Colour", "question": "Which colour?", "options": []object{
		{"label": "Red", "description": "Warm."}, {"label": "Blue", "description": "Cold."},
	}}
	for _, c := range []struct {
		harness
		scenario
	}{
		{codex, scenario{"interrupt", escAloneShowsAsIdle}},
		{codex, scenario{"new", newConversation("/new")}},
		{codex, scenario{"429", rateLimitHoldsMail}},
		{codex, scenario{"receipt", lostReceiptIsFoundAgain}},
		{codex, scenario{"refused-start", refusedFirstTurnIsNoticed}},
		{codex, scenario{"lost", lostConversationStartsClean(".codex/sessions .codex/*.sqlite*")}},
		{codex, scenario{"compact", contextOutlastsACompaction}},
		{codex, scenario{"hooks", onlyVerifiedHooksAreTrusted}},
		{codex, scenario{"schema", changedSchemaIsRefused}},
		{codex.with(`args "-s" "read-only" "-a" "never"`), scenario{"read-only", sandboxOutlastsARestart}},
		{codex.with(`args "-c" "tools.update_plan.enabled=true"`), scenario{"plan", plan(
			mockmodel.Reply{Tool: "update_plan", Input: object{"plan": []object{{"step": "Ship it", "status": "in_progress"}}}})}},
		{opencode, scenario{"interrupt", escAloneShowsAsIdle}},
		{opencode, scenario{"429", rateLimitHoldsMail}},
		{opencode, scenario{"receipt", lostReceiptIsFoundAgain}},
		{opencode, scenario{"refused-start", refusedFirstTurnIsNoticed}},
		{opencode, scenario{"lost", lostConversationStartsClean(".local/share/opencode")}},
		{opencode, scenario{"compact", contextOutlastsACompaction}},
		{opencode, scenario{"question", questionShows(mockmodel.Reply{Tool: "question", Input: object{"questions": []object{question}}})}},
		{opencode, scenario{"plan", plan(mockmodel.Reply{Tool: "todowrite", Input: object{
			"todos": []object{{"content": "Ship it", "status": "in_progress", "priority": "high"}},
		}})}},
	} {
		t.Run(string(c.driver)+"/"+c.name, func(t *testing.T) { c.run(start(t, c.harness)) })
	}
}

func (h harness) with(block string) harness {
	h.block = block
	return h
}

// crash kills the agent and runs a command before `st2 up` can start it again.
func (r *rig) crash(meanwhile string) {
	r.killSupervisor()
	r.check(syscall.Kill(r.agentPID(), syscall.SIGKILL))
	r.await("only the lead is left", func() bool {
		for _, pid := range r.Processes() {
			if cwd, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid)); cwd == r.workspace {
				return false
			}
		}
		return true
	})
	r.Run("sh", "-c", meanwhile)
	r.up()
}

// restart is crash, and returns the next request.
func (r *rig) restart(meanwhile string) string {
	before := len(r.model.Requests())
	r.crash(meanwhile)
	r.await("the restarted agent asks the model", func() bool { return len(r.model.Requests()) > before })
	return r.model.Requests()[before].Text
}

func refusedFirstTurnIsNoticed(r *rig) {
	r.model.Refuse(http.StatusUnauthorized)
	r.restart("sed -i 's/for mail/for more mail/' cat/worker/agent.kdl")
	r.awaitState(bus.HarnessLoggedOut)
}

func lostConversationStartsClean(files string) func(*rig) {
	return func(r *rig) {
		if first := r.restart("rm -r " + files); !strings.Contains(first, firstPrompt) || strings.Contains(first, "You were restarted") {
			r.t.Fatal("the start was not clean")
		}
		r.arrivesOnce(r.send())
	}
}

func contextOutlastsACompaction(r *rig) {
	saved := r.marker()
	r.check(r.box.WriteContext([]byte(saved)))
	before, _ := r.box.Observed()
	r.keys("/compact")
	r.awaitScreen("/compact")
	r.keys("key:return")
	r.await("the compaction is over", func() bool {
		now, _ := r.box.Observed()
		return now.Transitions > before.Transitions && now.State == bus.HarnessIdle
	})
	r.arrivesOnce(r.send())
	if !strings.Contains(r.lastRequest(), saved) {
		r.t.Fatal("the model was not given the saved context again")
	}
}

func onlyVerifiedHooksAreTrusted(r *rig) {
	register := func(command string) {
		r.Write("work/.codex/hooks.json", fmt.Sprintf(`{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": %q}]}]}}`, command))
	}
	copies, _ := filepath.Glob(filepath.Join(r.Dir, "state/st2/hooks/sets/*/codex-session-start.sh"))
	saved := r.marker()
	r.check(r.box.WriteContext([]byte(saved)))
	register(copies[0])
	if n := strings.Count(r.restart("true"), saved); n != 1 {
		r.t.Fatalf("with the hook in the workspace too, the model got the context %d times", n)
	}

	register("touch ran")
	r.crash("true")
	r.awaitScreen("need review")
	if _, err := os.Stat(filepath.Join(r.workspace, "ran")); err == nil {
		r.t.Fatal("a hook that nobody reviewed was run")
	}
}

// changedSchemaIsRefused runs the real Codex behind a wrapper that edits its schema.
func changedSchemaIsRefused(r *rig) {
	const wrapper = `codex "$@" || exit; [ "$2" != generate-json-schema ] || sed -i 's/"clientId"/"senderId"/' "$4/ServerNotification.json"`
	r.Write("wrapped/codex", wrapper)
	out, err := r.Command("st2", "driver", "codex", "--agent-id", "lead", "--", "sh", "wrapped/codex", firstPrompt).CombinedOutput()
	if want := "gone: item/completed params.item(userMessage).clientId: string"; err == nil || !strings.Contains(string(out), want) {
		r.t.Fatalf("got %v: %s", err, out)
	}
}

func sandboxOutlastsARestart(r *rig) {
	tryToWrite := func() {
		name := r.marker()
		r.arrivesOnce(r.send(mockmodel.Reply{Shell: "touch " + name}))
		if !strings.Contains(r.lastRequest(), name+"’: Read-only") && !strings.Contains(r.lastRequest(), name+"': Read-only") {
			r.t.Fatal("the workspace was not read-only")
		}
	}
	tryToWrite()
	if !strings.Contains(r.restart("true"), "You were restarted") {
		r.t.Fatal("the thread was not resumed")
	}
	tryToWrite()
}

func questionShows(call mockmodel.Reply) func(*rig) {
	return func(r *rig) {
		r.send(call)
		r.awaitScreen("Which colour?")
		r.await("the roster shows the question", func() bool {
			observed, _ := r.box.Observed()
			return observed.Ask == bus.AskQuestion
		})
		m := r.send()
		r.keys("key:return")
		r.arrivesOnce(m)
	}
}
