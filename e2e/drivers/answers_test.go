package drivers

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/messages/bus"
)

const colours = `"questions": [{"id": "q1", "question": "Which colour?", "options": [{"label": "Red"}]}, {"id": "q2", "question": "Why?"}]`

// awaitItem returns the item that shows text.
func (r *rig) awaitItem(among int, text string) (item fleet.Item) {
	r.t.Helper()
	testkit.Eventually(r.t, "an item shows "+text, func() bool {
		items := r.awaitItems(among)
		i := slices.IndexFunc(items, func(i fleet.Item) bool { return strings.Contains(i.Detail, text) })
		if i >= 0 {
			item = items[i]
		}
		return i >= 0
	})
	return item
}

// operate starts a command of the operator's. What it returns waits for that, and requires the outcome.
func (r *rig) operate(args ...string) (outcome func(succeeds bool, says ...string)) {
	var out strings.Builder
	cmd := r.Command("st2", append(args, "--host", "lab")...)
	cmd.Stdout, cmd.Stderr = &out, &out
	r.check(cmd.Start())
	return func(succeeds bool, says ...string) {
		r.t.Helper()
		if err := cmd.Wait(); (err == nil) != succeeds {
			r.t.Fatalf("%q gave %v: %s", args, err, &out)
		}
		r.contains(out.String(), says...)
	}
}

func (r *rig) decide(action string, item fleet.Item, more ...string) func(bool, ...string) {
	return r.operate(append([]string{"inbox", action, string(item.ID)}, more...)...)
}

// driven declares the worker with its harness, as interrupt requires.
func (r *rig) driven() {
	r.Write("cat/worker/agent.kdl", fmt.Sprintf(
		`agent "worker" { id "worker"; host "lab"; supervisor "lead"; delivery-readiness "credential"; %s { prompt "Go."; }; }`, r.harness))
}

func (r *rig) next(from <-chan string) string {
	r.t.Helper()
	select {
	case text := <-from:
		return text
	case <-time.After(testkit.Patience):
		r.t.Fatal("the harness was told nothing")
		return ""
	}
}

// request starts Claude Code's PermissionRequest hook. What it returns waits for the hook's output.
func (r *rig) request(fields string) (printed func() string) {
	out := r.file("")
	r.do(fmt.Sprintf("%s > %s & true", r.registered("PermissionRequest", false, fields), out))
	pid := r.do("printf %s $!")
	return func() string {
		r.do("wait " + pid)
		return r.read(out)
	}
}

func TestClaudeTakesAnswersThroughItsHook(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.idleClaude()
	r.submit("work")
	const call = `, "tool_name": "Bash", "tool_input": {"command": "make\nmake install", "description": "Build"}`
	command := r.request(call)
	first := r.awaitItem(1, "make\nmake install\n# description: Build")
	edit := r.request(`, "tool_name": "Edit", "tool_input": {"file_path": "/a", "old_string": "x\ny", "new_string": "z"}`)
	r.decide("deny", r.awaitItem(2, "/a\n-x\n-y\n+z"), "-m", "Not there.")(true)
	r.contains(edit(), `"behavior":"deny"`, "Not there.")
	r.decide("approve", first)(true)
	r.contains(command(), `"decision":{"behavior":"allow"}`)

	question := r.request(`, "tool_name": "AskUserQuestion", "tool_input": {` + colours + `}`)
	r.decide("reply", r.awaitItem(1, "Which colour?\n- Red\nWhy?"), "-m", "Red\nIt is warm")(true)
	r.contains(question(), `"answers":{"Which colour?":"Red","Why?":"It is warm"}`)

	for _, answerInTerminal := range []func(){
		func() { r.fire("PostToolUse", call) },
		func() { r.do(`mkdir -p .claude/sessions; echo '{"status": "busy"}' > .claude/sessions/$$.json`) },
	} {
		command = r.request(call)
		item := r.awaitItem(1, "make")
		answerInTerminal()
		r.decide("approve", item)(false, "answered, withdrawn or replaced")
		if out := command(); out != "" {
			t.Fatalf("the hook printed %s", out)
		}
		r.awaitState(bus.HarnessActive, bus.AskNone)
	}
	r.driven()
	r.operate("interrupt", "worker")(false, "Esc", "st2 attach")
}

func TestClaudeShowsASubagentsDialogToWhoeverMayBeThere(t *testing.T) {
	r := newRig(t, spec.Claude)
	r.idleClaude()
	if out := r.request(`, "agent_id": "sub", "tool_name": "Bash", "tool_input": {"command": "make"}`)(); out != "" {
		t.Fatalf("the hook printed %s", out)
	}
	r.fire("Stop", "")
	r.decide("approve", r.awaitItem(1, "make"))(false, "st2 attach")
}

func TestCodexTakesAnswersAsASubscriber(t *testing.T) {
	s := newAppServer(t)
	s.begin()
	ask := func(id int, method, fields string) {
		s.write(fmt.Sprintf(`{"id": %d, "method": "item/%s", "params": {"threadId": "T", "itemId": "i", %s}}`, id, method, fields))
	}
	answer := func(id int, outcome func(bool, ...string), result string) {
		t.Helper()
		s.contains(s.next(s.responses), fmt.Sprint(id, " ", result))
		s.tell("serverRequest/resolved", fmt.Sprint(`"requestId": `, id))
		outcome(true)
	}
	ask(1, "commandExecution/requestApproval", `"command": "make", "novelty": true`)
	command := s.awaitItem(1, "make\n# novelty: true")
	s.tell("item/started", `"item": {"id": "i", "changes": [{"path": "/a", "kind": {"type": "add"}, "diff": "x\n"}]}`)
	ask(2, "fileChange/requestApproval", `"reason": null`)
	answer(2, s.decide("deny", s.awaitItem(2, "add /a\n+x"), "-m", "Not there."), `{"decision":"decline"}`)
	s.contains((<-s.inputs).Params.Input[0].Text, "Not there.")
	answer(1, s.decide("approve", command), `{"decision":"accept"}`)
	ask(3, "permissions/requestApproval", `"permissions": {"network": {"enabled": true}}`)
	answer(3, s.decide("approve", s.awaitItem(1, "network")), `{"permissions":{"network":{"enabled":true}},"scope":"turn"}`)
	ask(4, "tool/requestUserInput", colours)
	answer(4, s.decide("reply", s.awaitItem(1, "Which colour?"), "-m", "Red"), `{"answers":{"q1":{"answers":["Red"]},"q2":{"answers":["Red"]}}}`)

	s.tell("item/completed", `"item": {"id": "i"}`)
	ask(5, "fileChange/requestApproval", `"reason": "A diff that was missed"`)
	s.decide("approve", s.awaitItem(1, "missed"))(false, "st2 attach")
	s.tell("serverRequest/resolved", `"requestId": 5`)
	s.awaitItems(0)

	s.driven()
	s.operate("interrupt", "worker")(true, "interrupted")
	if f := <-s.inputs; f.Method != "turn/interrupt" || f.Params.TurnID != "first" {
		t.Fatalf("it was sent %+v", f)
	}
	s.endTurn("interrupted")
	s.awaitState(bus.HarnessIdle, bus.AskNone)
	s.operate("interrupt", "worker")(true, "not in a turn")
}

func TestOpenCodeTakesAnswersOverHTTP(t *testing.T) {
	o := newOpenCode(t)
	o.begin()
	for _, path := range []string{"/permission/p1/reply", "/permission/p2/reply", "/question/q/reply", "/session/S/abort"} {
		o.page(path, "true")
	}
	const asked = `"id": "p1", "permission": "bash", "metadata": {"command": "make"}`
	o.tell("permission.asked", asked)
	command := o.awaitItem(1, "make")
	o.page("/session/S/message/m", `{"parts": [{"callID": "other"}, {"callID": "c", "state": {"status": "pending", "input": {}}}]}`)
	o.tell("permission.asked", `"id": "p2", "permission": "db_drop", "patterns": ["*"], "tool": {"messageID": "m", "callID": "c"}`)
	o.awaitItems(1)
	o.page("/session/S/message/m", `{"parts": [{"callID": "other"}, {"callID": "c", "state": {"input": {"table": "users"}}}]}`)
	o.decide("deny", o.awaitItem(2, "table: users"), "-m", "Not that.")(true)
	o.contains(o.next(o.posts), `/permission/p2/reply {"reply":"reject"`, "Not that.")

	// An item outlasts the stream.
	o.page("/permission", "[{"+asked+"}]")
	o.page("/question", `[{"id": "q", `+colours+`}]`)
	o.page("/session/status", `{"S": {"type": "busy"}}`)
	o.write("")
	o.decide("reply", o.awaitItem(2, "Which colour?"), "-m", "Red\nWarm")(true)
	o.contains(o.next(o.posts), `/question/q/reply {"answers":[["Red"],["Warm"]]}`)
	o.decide("approve", command)(true)
	o.contains(o.next(o.posts), `/permission/p1/reply {"reply":"once"}`)

	o.tell("permission.asked", `"id": "gone", "permission": "bash", "metadata": {"command": "late"}`)
	o.decide("approve", o.awaitItem(1, "late"))(false, "answered, withdrawn or replaced")
	o.tell("permission.asked", `"id": "p3", "permission": "db_drop", "patterns": ["unseen"], "tool": {"messageID": "lost", "callID": "c"}`)
	o.decide("approve", o.awaitItem(1, "unseen"))(false, "st2 attach")
	o.driven()
	o.operate("interrupt", "worker")(true, "interrupted")
	o.contains(o.next(o.posts), `/permission/p1/reply {"reply":"reject"}`)
	o.contains(o.next(o.posts), "/session/S/abort")
}

func TestOMPTakesAnswersThroughItsExtension(t *testing.T) {
	r := newRig(t, spec.OMP)
	r.start(firstPrompt)
	e := r.load()
	e.emit("agent_start", "")
	called := func(want string, refused bool) {
		t.Helper()
		call := e.next().Call
		r.contains(call.Method+string(call.Args), want)
		e.emit("called", fmt.Sprintf(`, "outcome": {"serial": %d, "refused": %t}`, call.Serial, refused))
	}
	ask := func(id string, answerable bool) fleet.Item {
		e.emit("tool_approval_requested", fmt.Sprintf(`, "dialog": {"id": %q, "tool": "bash", "input": {"command": "make %s"}, "answerable": %t}`, id, id, answerable))
		return r.awaitItem(1, "make "+id)
	}
	outcome := r.decide("approve", ask("a", true))
	called(`resolveToolApproval["a","once"]`, false)
	outcome(true)
	outcome = r.decide("deny", ask("b", true), "-m", "No.")
	called(`resolveToolApproval["b","deny",{"reason":"The operator denied this request: No."}]`, true)
	outcome(false, "answered, withdrawn or replaced")
	r.decide("approve", ask("c", false))(false, "st2 attach")
	for _, id := range []string{"a", "b", "c"} {
		e.emit("tool_approval_resolved", `, "dialog": {"id": "`+id+`"}`)
	}
	r.awaitItems(0)

	r.driven()
	outcome = r.operate("interrupt", "worker")
	called("abort[]", false)
	outcome(true, "interrupted")

	e.emit("plan_review_requested", `, "dialog": {"id": "r", "plan": "# Ship", "answerable": true}`)
	e.emit("agent_end", "")
	outcome = r.decide("reply", r.awaitItem(1, "# Ship"), "-m", "Test first.")
	called(`resolvePlanReview["r","refine",{"feedback":"Test first."}]`, false)
	outcome(true)
}
