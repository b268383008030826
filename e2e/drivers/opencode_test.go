package drivers

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/st2/st2/messages/bus"
)

func TestOpenCodeMailCountsWhenATurnTakesIt(t *testing.T) {
	o := newOpenCode(t)
	o.begin()
	o.tell("message.updated", `"sessionID": "child", "info": {"role": "user", "time": {"created": 2}, "agent": "explore"}`)
	name := o.send("One")
	first := o.expect(name.ID())
	if first.Agent != "plan" || first.Model.ModelID != "m" || first.Variant != "high" {
		t.Errorf("%+v does not keep the session's agent and model", first)
	}

	// After Esc it is stored, but the last reply is to an earlier message.
	o.store("earlier", 1)
	o.store(first.MessageID, 2)
	o.answer("earlier")
	o.tell("session.error", `"error": {"name": "MessageAbortedError"}`)
	o.status("idle")
	again := o.expect(name.ID())
	if again.MessageID != first.MessageID || again.Parts[0].ID == "" || again.Parts[0].ID != first.Parts[0].ID {
		t.Fatalf("%+v would be added to %+v, not replace it", again, first)
	}
	o.tell("message.updated", fmt.Sprintf(`"info": {"role": "assistant", "parentID": %q}`, again.MessageID))
	o.awaitMail(name, bus.Delivered)
	o.awaitFaults(0)
}

func TestOpenCodeResumesAndSendsNothingTwice(t *testing.T) {
	o := newOpenCode(t)
	o.begin()
	name := o.send("Taken just before the crash")
	o.store(o.expect(name.ID()).MessageID, 2)
	o.store("later", 3)
	o.answer("later")
	o.crash()

	argv := o.launch("--model", "p/new")
	if !slices.Equal(argv[len(argv)-2:], []string{"--session", "S"}) {
		t.Fatalf("resumed with %q", argv)
	}
	o.listen(argv)
	if p := o.expect("continue"); p.Agent != "plan" || p.Model.ModelID != "new" {
		t.Errorf("%+v should keep the agent and take the declared model", p)
	}
	o.status("busy")
	o.awaitMail(name, bus.Delivered)
	o.expect(o.send("The next one").ID())
}

func TestOpenCodeGetsItsContextAndKeepsItsSettings(t *testing.T) {
	o := newOpenCode(t)
	context := o.saveLargeContext()
	o.Env = append(o.Env, `OPENCODE_CONFIG_CONTENT={"instructions": ["mine.md", "/another/agent/opencode-context.md"], "permission": {"z": "ask", "a": "deny"}}`)
	o.begin()
	text := o.do(`printf %s "$OPENCODE_CONFIG_CONTENT"`)
	o.contains(text, `{"z":"ask","a":"deny"}`, `["mine.md",`)
	var config struct{ Instructions []string }
	o.check(json.Unmarshal([]byte(text), &config))
	o.contains(o.read(config.Instructions[1]), context, ritual)

	o.check(o.box.WriteContext([]byte("Newer notes.")))
	o.tell("session.compacted", `"id": ""`)
	o.status("idle")
	o.awaitState(bus.HarnessIdle, bus.AskNone)
	o.contains(o.read(config.Instructions[1]), "Newer notes.")
}

func TestOpenCodePasswordIsFreshAndKeptQuiet(t *testing.T) {
	o := newOpenCode(t)
	o.begin()
	first := o.password
	o.crash()
	o.launch()
	if len(first) < 20 || first == o.password {
		t.Fatalf("the passwords were %q and %q", first, o.password)
	}
	out, _ := o.Command("grep", "-rl", "-D", "skip", "-e", first, "-e", o.password, "argv", "state", "cat").CombinedOutput()
	if len(out) > 0 {
		t.Fatalf("a password is in %s", out)
	}
}

func TestOpenCodeWithAnOpenPortIsStopped(t *testing.T) {
	o := newOpenCode(t)
	o.listen(o.start("--prompt", firstPrompt))
	o.contains(o.awaitFaults(1)[0].Body, "without the password")
	out, _ := o.command("--", "opencode", "--hostname=::", "--prompt", firstPrompt).CombinedOutput()
	o.contains(string(out), "cannot launch OpenCode with --hostname")
}

func TestOpenCodeShowsQuestionsAndPlans(t *testing.T) {
	o := newOpenCode(t)
	o.begin()
	o.tell("todo.updated", `"todos": [{"content": "Read", "status": "completed"}, {"content": "Fix", "status": "in_progress"}]`)
	o.tell("permission.asked", `"sessionID": "child", "id": "p1"`)
	o.status("busy")
	o.awaitState(bus.HarnessActive, bus.AskPermission)
	if activity, _ := o.box.Activity(); activity.Plan != "[x] Read; [ ] Fix" || activity.Step != "Fix" {
		t.Errorf("activity is %+v", activity)
	}
	o.tell("permission.replied", `"requestID": "p1"`)
	o.awaitState(bus.HarnessActive, bus.AskNone)

	// What happens between two streams is found by asking.
	o.page("/question", `[{"id": "q1"}]`)
	o.page("/session/status", `{"S": {"type": "busy"}}`)
	o.write("")
	o.awaitState(bus.HarnessActive, bus.AskQuestion)
	o.status("idle")
	o.awaitState(bus.HarnessIdle, bus.AskNone)
}

func TestOpenCodeFailures(t *testing.T) {
	retry := func(wait time.Duration) string {
		return fmt.Sprintf(`"status": {"type": "retry", "message": "Too Many Requests", "next": %d}`, time.Now().Add(wait).UnixMilli())
	}
	for fields, state := range map[string]bus.HarnessState{
		`"error": {"name": "APIError", "data": {"statusCode": 401}}`: bus.HarnessLoggedOut,
		`"error": {"name": "ProviderAuthError"}`:                     bus.HarnessLoggedOut,
		`"error": {"name": "UnknownError"}`:                          bus.HarnessFailed,
		retry(time.Hour):                                             bus.HarnessRateLimited,
	} {
		t.Run(string(state), func(t *testing.T) {
			o := newOpenCode(t)
			o.begin()
			o.tell("session.status", retry(time.Second)) // A short wait is no fault.
			if strings.HasPrefix(fields, `"error"`) {
				o.tell("session.error", fields)
				o.status("idle")
			} else {
				o.tell("session.status", fields)
			}
			o.awaitState(state, bus.AskNone)
			o.awaitFailure(state)
			name := o.send("After the failure")
			if state != bus.HarnessFailed {
				o.awaitMail(name, bus.Held)
				o.tell("message.updated", `"info": {"role": "assistant", "finish": "stop"}`)
			}
			o.expect(name.ID())
		})
	}
}

func TestOpenCodeOverflowIsAFaultOnlyIfCompactingFails(t *testing.T) {
	o := newOpenCode(t)
	o.begin()
	o.tell("session.error", `"error": {"name": "ContextOverflowError", "data": {"message": "Compacting."}}`)
	o.tell("message.updated", `"info": {"role": "assistant", "error": {"name": "ContextOverflowError", "data": {"message": "Too large."}}}`)
	o.awaitState(bus.HarnessFailed, bus.AskNone)
	o.contains(o.awaitFaults(1)[0].Body, "Too large.")
}
