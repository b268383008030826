package drivers

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/internal/sys/shellword"
	"github.com/st2/st2/messages/bus"
)

// registered returns the shell command of an event's ordinary or waking hook.
func (r *rig) registered(event string, waking bool, fields string) string {
	var settings struct {
		Hooks map[string][]struct {
			Hooks []struct {
				Command     string
				AsyncRewake bool
			}
		}
	}
	r.check(json.Unmarshal([]byte(hooks.ClaudeRegistration()), &settings))
	input := r.file(fmt.Sprintf(`{"hook_event_name": %q, "session_id": "first", "transcript_path": %q %s}`, event, r.path("transcript"), fields))
	for _, hook := range settings.Hooks[event][0].Hooks {
		if hook.AsyncRewake == waking {
			return "sh -c " + shellword.Quote(hook.Command) + " < " + input
		}
	}
	r.t.Fatalf("no hook is registered for %s", event)
	return ""
}

func (r *rig) fire(event, fields string) string {
	r.t.Helper()
	return r.do(r.registered(event, false, fields))
}

// sessionStart returns what the model is told.
func (r *rig) sessionStart(source string) string {
	r.t.Helper()
	var out struct {
		HookSpecificOutput struct{ AdditionalContext string }
	}
	r.check(json.Unmarshal([]byte(r.fire("SessionStart", `, "source": "`+source+`"`)), &out))
	return out.HookSpecificOutput.AdditionalContext
}

// idleClaude starts the driver and plays a first turn.
func (r *rig) idleClaude(args ...string) []string {
	r.t.Helper()
	argv := r.start(append(args, firstPrompt)...)
	r.sessionStart("startup")
	r.submit(firstPrompt)
	r.fire("Stop", "")
	r.awaitState(bus.HarnessIdle, bus.AskNone)
	return argv
}

func (r *rig) submit(prompt string) {
	r.fire("UserPromptSubmit", fmt.Sprintf(`, "prompt": %q`, prompt))
}

// woken runs the wake hook to its end, and returns what it hands the model.
func (r *rig) woken() string {
	r.t.Helper()
	out := r.do(r.registered("Stop", true, "") + " 2>&1; echo status $?")
	r.contains(out, "status 2")
	return out
}

func flagValue(argv []string, flag string) string {
	for _, arg := range argv {
		if value, ok := strings.CutPrefix(arg, flag+"="); ok {
			return value
		}
	}
	return ""
}

func TestClaudeMailCountsOnlyOnItsReceipt(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.idleClaude()
	first, second := r.send("one"), r.send("two")
	notice := r.woken()
	r.contains(notice, "[id:"+first.ID()+"] one", string(first))
	r.submit("a person's own prompt")
	if delivered, _ := r.box.HasReceipt(first); delivered {
		t.Fatal("a send was counted as a receipt")
	}
	r.submit("<reminder>" + notice)
	if proof := r.awaitMail(first, bus.Delivered).Receipt.Proof; proof != "UserPromptSubmit" {
		t.Fatalf("the proof is %q", proof)
	}
	r.contains(r.woken(), second.ID())
}

func TestClaudeMailDoesNotOvertakeTheFirstPrompt(t *testing.T) {
	r := newRig(t, spec.Claude)
	early := r.send("early")
	r.start(firstPrompt)
	r.sessionStart("startup")
	testkit.Eventually(t, "the mail is held for the prompt", func() bool {
		progress, _ := r.box.Progress(early)
		return progress.State == bus.Held && strings.Contains(progress.Hold.Reason, "prompt")
	})
	r.submit(firstPrompt)
	r.contains(r.woken(), early.ID())
}

func TestClaudeMailIsNotRepeatedAfterACrash(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.idleClaude()
	taken, queued := r.send("taken"), r.send("only queued")
	r.Write("transcript", fmt.Sprintf("{\"type\":\"user\",\"text\":%q}\n{\"type\":\"queue-operation\",\"text\":\"[id:%s]\"}\n", r.woken(), queued.ID()))
	r.crash()
	r.idleClaude()
	r.contains(r.woken(), queued.ID())
	r.awaitMail(taken, bus.Delivered)
}

func TestClaudeResumesWithItsWholeContext(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.idleClaude()
	context := r.saveLargeContext()
	r.crash()

	argv := r.start("--append-system-prompt", "Be brief.", firstPrompt)
	if flagValue(argv, "--resume") != "first" || slices.Contains(argv, firstPrompt) || slices.Contains(argv, "Be brief.") {
		t.Fatalf("the harness got %q", argv)
	}
	r.contains(argv[len(argv)-1], "continue")
	r.contains(r.read(flagValue(argv, "--append-system-prompt-file")), "Be brief.", context)
	r.contains(r.sessionStart("resume"), ritual)

	r.check(r.box.WriteContext([]byte("Newer state.")))
	r.contains(r.sessionStart("compact"), "Newer state.", ritual)
}

func TestClaudeStartsCleanWhenItCannotResume(t *testing.T) {
	r := newRig(t, spec.Claude)
	clean := func(why, prompt string) {
		t.Helper()
		r.crash()
		if argv := r.start(prompt); flagValue(argv, "--resume") != "" || argv[len(argv)-1] != prompt {
			t.Fatalf("%s, the harness got %q", why, argv)
		}
	}
	r.idleClaude()
	r.fire("UserPromptSubmit", `, "session_id": "lost"`)
	clean("with its conversation lost", firstPrompt)

	r.submit(firstPrompt)
	for range 3 {
		r.crash()
		if argv := r.start(firstPrompt); flagValue(argv, "--resume") != "first" {
			t.Fatalf("the harness got %q", argv)
		}
	}
	clean("after three resumes with no answer", firstPrompt)

	r.submit(firstPrompt)
	clean("with a new prompt", "Other work.")
}

func TestClaudeLoggedOutIsOneFaultAndHoldsMail(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.idleClaude()
	refused := func() {
		r.submit("work")
		r.fire("StopFailure", `, "error": "authentication_failed", "last_assistant_message": "401: bad key `+apiKey+`"`)
		r.awaitState(bus.HarnessLoggedOut, bus.AskNone)
	}
	refused()
	refused()
	if body := r.awaitFailure(bus.HarnessLoggedOut); strings.Contains(body+r.read(r.box.ObservedPath()), apiKey) {
		t.Fatalf("the key is in the catalog: %s", body)
	}
	name := r.send("held")
	r.contains(r.awaitMail(name, bus.Held).Hold.Reason, "logged out")

	r.contains(r.Run("st2", "nudge", "--failed", "--host", "lab"), "nudged lab.worker")
	r.submit(r.woken())
	r.fire("Stop", "")
	r.awaitState(bus.HarnessIdle, bus.AskNone)
	r.contains(r.Run("st2", "nudge", "--failed", "--host", "lab"), "no agent")
	r.awaitItems(0)

	refused()
	r.awaitItems(1)
	r.Run("st2", "nudge", "lab.worker")
	r.contains(r.woken(), "st2 nudge")
}

func TestClaudeStateFollowsDialogsEscAndThePlan(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.idleClaude()
	r.submit("work")
	r.fire("PostToolUse", `, "tool_name": "TaskCreate", "tool_input": {"subject": "Build"}, "tool_response": {"task": {"id": "1"}}`)
	r.fire("PostToolUse", `, "tool_name": "TaskCreate", "tool_input": {"subject": "Ship"}, "tool_response": {"task": {"id": "2"}}`)
	r.fire("PostToolUse", `, "tool_name": "TaskUpdate", "tool_input": {"taskId": "1", "status": "completed"}`)
	r.fire("PostToolUse", `, "tool_name": "TaskUpdate", "tool_input": {"taskId": "2", "status": "in_progress"}`)
	if activity, _ := r.box.Activity(); activity.Plan != "[x] Build; [ ] Ship" || activity.Step != "Ship" {
		t.Fatalf("the activity is %+v", activity)
	}
	r.request(`, "tool_name": "Bash"`)
	r.awaitState(bus.HarnessActive, bus.AskPermission)
	r.do(`mkdir -p .claude/sessions; echo '{"status": "idle"}' > .claude/sessions/$$.json`)
	r.awaitState(bus.HarnessIdle, bus.AskNone)
}

func TestHooksOfANestedClaudeDoNothing(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.idleClaude()
	before, _ := r.box.Observed()
	script := r.file(strings.Join([]string{
		r.registered("SessionStart", false, ""), r.registered("UserPromptSubmit", false, ""),
		r.registered("StopFailure", false, `, "error": "billing_error"`), r.registered("PreCompact", false, ""),
		r.registered("Stop", true, ""), "echo status $?\n",
	}, "\n"))
	r.send("not for the nested one")
	if out := r.do("claude nested < " + script + " 2>&1"); out != "status 0\n" {
		t.Fatalf("the nested hooks printed %q", out)
	}
	if after, _ := r.box.Observed(); after != before {
		t.Fatalf("the state went from %+v to %+v", before, after)
	}
	if _, err := os.Stat(r.box.ContextPath()); err == nil {
		t.Fatal("a stub was saved")
	}
	r.awaitFaults(0)
	r.fire("PreCompact", "")
	r.contains(r.read(r.box.ContextPath()), "pre-compact stub")
}

func TestAuthoredClaudeGetsMailThroughItsChannel(t *testing.T) {
	r := newRig(t, spec.Claude)
	argv := r.launch(r.command("--deliver", "mcp", "--", "claude", "--model", "m1"))
	if !slices.Contains(argv, spec.DevChannelsFlag) || !slices.Equal(argv[len(argv)-2:], []string{"--model", "m1"}) {
		t.Fatalf("the harness got %q", argv)
	}
	var config struct {
		MCPServers struct {
			St2 struct {
				Command string
				Args    []string
			}
		}
	}
	r.check(json.Unmarshal([]byte(r.read(flagValue(argv, "--mcp-config"))), &config))
	server, out := config.MCPServers.St2, r.file("")
	r.do("mkfifo mcp; " + shellword.Join(append([]string{server.Command}, server.Args...)) + " < mcp > " + out + " & exec 7> mcp")
	r.do(`echo '{"id":1,"method":"initialize"} {"method":"notifications/initialized"} {"id":"p","method":"ping"}' >&7`)
	printed := func(text string) {
		testkit.Eventually(t, "the server prints "+text, func() bool { return strings.Contains(r.read(out), text) })
	}
	printed(`"id":"p","result":{}`)
	r.contains(r.read(out), `"claude/channel":{}`)
	r.sessionStart("startup")
	name := r.send("by channel")
	printed(`"method":"notifications/claude/channel","params":{"content":"[DING] new st2 message: [id:` + name.ID())

	// A channel that is ignored gives way to the wake hook.
	r.submit("a person's own prompt")
	r.fire("Stop", "")
	r.submit(r.woken())
	r.awaitMail(name, bus.Delivered)
}
