package harnesses

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/dev/testkit/mockmodel"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

type object = map[string]any

// TestAnswers plays all its steps on one start of each harness.
func TestAnswers(t *testing.T) {
	realPath(t)
	for _, h := range []harness{claude, codex, opencode, omp} {
		t.Run(string(h.driver), func(t *testing.T) {
			r := start(t, h)
			steps := []func(*rig){approvalRunsItOnce, denialRunsNothing, terminalAnswersFirst, escWithdraws, answersRace, restartVoidsTheRequest}
			if r.driver == spec.OMP && r.ompIsOldest() {
				steps = []func(*rig){itemNamesAttach}
			}
			for _, step := range steps {
				step(r)
			}
		})
	}
}

func (r *rig) ompIsOldest() bool {
	return strings.Contains(r.Run("env", "omp", "--version"), "18.2.3")
}

func (r *rig) items() (items []fleet.Item) {
	r.check(json.Unmarshal([]byte(r.Run("st2", "inbox", "--json")), &items))
	return slices.DeleteFunc(items, func(i fleet.Item) bool { return i.Kind == messages.FaultItem })
}

func (r *rig) awaitItem(text string) (item fleet.Item) {
	r.t.Helper()
	r.await("the inbox shows "+text+" and nothing else", func() bool {
		items := r.items()
		if len(items) == 1 {
			item = items[0]
		}
		return len(items) == 1 && strings.Contains(item.Detail, text)
	})
	return item
}

func (r *rig) awaitEmptyInbox() {
	r.t.Helper()
	r.await("the inbox is empty", func() bool { return len(r.items()) == 0 })
}

// prompt is a command that waits for leave, and adds a line to its file each time it runs.
type prompt struct {
	fleet.Item
	file string
}

func (r *rig) counted() (call mockmodel.Reply, file string) {
	call, file = r.dialog.call, r.marker()
	call.Shell = "touch " + file + " && echo ran >> " + file
	return call, file
}

// raise makes the harness ask. The model's next steps are then.
func (r *rig) raise(then ...mockmodel.Reply) prompt {
	r.t.Helper()
	call, file := r.counted()
	r.send(append([]mockmodel.Reply{call}, then...)...)
	r.awaitScreen(r.dialog.shows)
	shown := time.Now()
	item := r.awaitItem(call.Shell)
	if late := item.Since.Sub(shown); late > time.Second || item.Kind != messages.PermissionItem || item.Tool == "" {
		r.t.Fatalf("%v after the dialog, the inbox has %+v", late, item)
	}
	return prompt{item, file}
}

// finishes waits for the turn's end, and requires that each command has run so often.
func (r *rig) finishes(times int, prompts ...prompt) {
	r.t.Helper()
	r.awaitEmptyInbox()
	r.awaitState(bus.HarnessIdle)
	r.await("the dialog has closed", func() bool { return !strings.Contains(r.screen(), r.dialog.shows) })
	for _, p := range prompts {
		if ran := r.runs(p); ran != times {
			r.t.Fatalf("%s ran %d times, want %d", p.Summary, ran, times)
		}
	}
}

func (r *rig) runs(p prompt) int {
	lines, _ := os.ReadFile(filepath.Join(r.workspace, p.file))
	return strings.Count(string(lines), "ran")
}

func (r *rig) isRefused(p prompt) {
	r.t.Helper()
	if out, err := r.Command("st2", "inbox", "approve", string(p.ID)).CombinedOutput(); err == nil {
		r.t.Fatalf("%s was approved when it was over: %s", p.Summary, out)
	}
}

func approvalRunsItOnce(r *rig) {
	const draft = "a half-typed thought"
	r.keys(draft)
	r.awaitScreen(draft)
	p := r.raise()
	r.t.Logf("%s\n%s", p.Summary, p.Detail)
	r.Run("st2", "inbox", "approve", string(p.ID))
	r.isRefused(p)
	r.finishes(1, p)
	r.awaitScreen(draft)
	r.keys("key:ctrl+u")
}

func denialRunsNothing(r *rig) {
	p, why := r.raise(), r.marker()
	r.Run("st2", "inbox", "deny", string(p.ID), "-m", why)
	r.awaitRequest(why)
	r.isRefused(p)
	r.finishes(0, p)
}

// press answers in the terminal. Claude Code can ignore the keys of a dialog's first moments.
func (r *rig) press(p prompt, keys []string) {
	r.t.Helper()
	var pressed time.Time
	r.await("the dialog is answered", func() bool {
		open := slices.ContainsFunc(r.items(), func(i fleet.Item) bool { return i.ID == p.ID })
		if open && time.Since(pressed) > 4*time.Second {
			pressed = time.Now()
			r.keys(keys...)
		}
		return !open
	})
}

// The next request follows at once, and must not get the answer to the first.
func terminalAnswersFirst(r *rig) {
	call, file := r.counted()
	first := r.raise(call)
	r.press(first, r.dialog.approve)
	second := prompt{r.awaitItem(call.Shell), file}
	r.isRefused(first)
	r.Run("st2", "inbox", "deny", string(second.ID))
	r.finishes(1, first)
	r.finishes(0, second)
}

func escWithdraws(r *rig) {
	p := r.raise()
	r.press(p, []string{"key:escape"})
	r.isRefused(p)
	r.finishes(0, p)
}

// Either may win, but only one counts.
func answersRace(r *rig) {
	call, file := r.counted()
	first := r.raise(call)
	approval := r.Command("st2", "inbox", "approve", string(first.ID))
	r.keys(r.dialog.approve...)
	r.t.Logf("the inbox's answer: %v", approval.Run())
	second := prompt{r.awaitItem(call.Shell), file}
	r.Run("st2", "inbox", "deny", string(second.ID))
	r.finishes(1, first)
	r.finishes(0, second)
}

// The new launch asks for the very same command.
func restartVoidsTheRequest(r *rig) {
	call, file := r.counted()
	r.send(call)
	old := prompt{r.awaitItem(call.Shell), file}
	r.model.On("You were restarted", call)
	r.check(syscall.Kill(r.agentPID(), syscall.SIGKILL))
	r.awaitScript()
	again := prompt{r.awaitItem(call.Shell), file}
	r.isRefused(old)
	if r.runs(old) != 0 {
		r.t.Fatal("the command ran")
	}
	r.Run("st2", "inbox", "approve", string(again.ID))
	r.finishes(1, again)
}

func itemNamesAttach(r *rig) {
	p := r.raise()
	out, err := r.Command("st2", "inbox", "approve", string(p.ID)).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "st2 attach") || !strings.Contains(p.How, "st2 attach") {
		r.t.Fatalf("approving %+v gave %v: %s", p, err, out)
	}
	r.press(p, r.dialog.approve)
	r.finishes(1, p)
}

func TestInterrupt(t *testing.T) {
	realPath(t)
	for _, h := range harnesses {
		t.Run(string(h.driver), func(t *testing.T) {
			const draft = "a half-typed thought"
			r := start(t, h)
			r.keys(draft)
			r.awaitScreen(draft)
			defer r.holdTurn()()
			out, err := r.Command("st2", "interrupt", agentID).CombinedOutput()
			if h.driver == spec.Claude {
				if err == nil || !strings.Contains(string(out), "st2 attach") {
					t.Fatalf("it gave %v: %s", err, out)
				}
				return
			}
			if err != nil || !strings.HasPrefix(string(out), "interrupted") {
				t.Fatalf("it gave %v: %s", err, out)
			}
			r.awaitState(bus.HarnessIdle)
			if out := r.Run("st2", "interrupt", agentID); !strings.Contains(out, "not in a turn") {
				t.Fatalf("when idle, it says %q", out)
			}
			r.arrivesOnce(r.send())
			r.awaitScreen(draft)
			if h.dialog == nil {
				return
			}
			p := r.raise()
			if out, err := r.Command("st2", "interrupt", agentID).CombinedOutput(); (err == nil) != (len(p.Actions) > 0) {
				t.Fatalf("under the dialog of %+v it gave %v: %s", p, err, out)
			} else if err == nil {
				r.finishes(0, p)
			}
		})
	}
}

// TestAnswersBeyondCommands covers the other things that a harness asks.
func TestAnswersBeyondCommands(t *testing.T) {
	realPath(t)
	options := []object{{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cool"}}
	ask := func(tool string, more object) scenario {
		maps.Copy(more, object{"header": "Colour", "question": "Which colour?", "options": options})
		return scenario{"question", replyReachesTheModel(mockmodel.Reply{Tool: tool, Input: object{"questions": []object{more}}}, "Which colour?\n- Red: Warm")}
	}
	write := func(tool, path string) scenario {
		return scenario{"edit", func(r *rig) {
			r.editIsShown(mockmodel.Reply{Tool: tool, Input: object{path: filepath.Join(r.workspace, "new"), "content": "one\ntwo\n"}})
		}}
	}
	for _, c := range []struct {
		harness
		scenario
	}{
		{claude.tracking(".claude/settings.local.json", hooks.RenderedClaudeRegistration()), scenario{"committed-hooks", approvalRunsItOnce}},
		{claude, ask("AskUserQuestion", object{"multiSelect": false})},
		{claude.with(`args "--permission-mode" "manual"`), write("Write", "file_path")},
		{claude.with(`args "--permission-mode" "plan"`), scenario{"plan", planIsReviewed}},
		{claude.with(`args "--permission-mode" "acceptEdits"`), scenario{"subagent", subagentAsksWhereThePersonIs}},
		{codex.with(`args "--enable" "default_mode_request_user_input"`), ask("request_user_input", object{"id": "q"})},
		{codex.with(`args "-s" "read-only" "-a" "on-request"`), scenario{"edit", func(r *rig) {
			r.editIsShown(mockmodel.Reply{Shell: "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: new\n+one\n+two\n*** End Patch\nEOF"})
		}}},
		{codex.with(`args "--enable" "request_permissions_tool" "-s" "read-only" "-a" "on-request"`), scenario{"grant", grantLastsForItsTurn}},
		{omp.with(`model "mock/m1"`), scenario{"plan", ompPlanIsReviewed}},
		{opencode, ask("question", object{})},
		{opencode.tracking("opencode.json", `{"permission": {"edit": "ask"}}`), write("write", "filePath")},
	} {
		t.Run(string(c.driver)+"/"+c.name, func(t *testing.T) { c.run(start(t, c.harness)) })
	}
}

func replyReachesTheModel(call mockmodel.Reply, shows string) func(*rig) {
	return func(r *rig) {
		r.send(call)
		reply := r.marker()
		r.Run("st2", "inbox", "reply", string(r.awaitItem(shows).ID), "-m", reply)
		r.awaitRequest(reply)
		r.finishes(0)
	}
}

func (r *rig) editIsShown(call mockmodel.Reply) {
	r.send(call)
	item := r.awaitItem("+one\n+two")
	if !strings.Contains(item.Summary, "new") || r.has("new") {
		r.t.Fatalf("the item is %+v, and the file is there: %v", item, r.has("new"))
	}
	r.Run("st2", "inbox", "approve", string(item.ID))
	if r.finishes(0); !r.has("new") {
		r.t.Fatal("the file was not written")
	}
}

func planIsReviewed(r *rig) {
	const plan = "Paint it red."
	r.Write(regexp.MustCompile(`\.claude/plans/[\w-]+\.md`).FindString(r.lastRequest()), plan)
	call := mockmodel.Reply{Tool: "ExitPlanMode", Input: object{}}
	replyReachesTheModel(call, plan)(r)
	r.send(call)
	r.Run("st2", "inbox", "reply", string(r.awaitItem(plan).ID), "-m", "approve")
	r.finishes(0)
	r.await("it has left plan mode", func() bool { return !strings.Contains(r.screen(), "plan mode on") })
}

func ompPlanIsReviewed(r *rig) {
	if r.ompIsOldest() {
		r.t.Skip("this OMP tells no extension of a plan review")
	}
	const plan = "Paint it red."
	propose, change := mockmodel.Reply{Shell: "propose paint"}, r.marker()
	r.model.On(change, propose)
	task := r.marker()
	r.model.On(task, mockmodel.Reply{Tool: "write", Input: object{"path": "local://paint-plan.md", "content": plan}}, propose)
	r.keys("/plan "+task, "key:return")
	r.Run("st2", "inbox", "reply", string(r.awaitItem(plan).ID), "-m", change)
	r.awaitScript()
	r.Run("st2", "inbox", "reply", string(r.awaitItem(plan).ID), "-m", "approve")
	r.awaitRequest("Plan approved")
}

// Claude Code keeps a background subagent's dialog back while a hook waits.
func subagentAsksWhereThePersonIs(r *rig) {
	first, firstFile := r.counted()
	second, secondFile := r.counted()
	job := r.marker()
	r.send(mockmodel.Reply{Tool: "Agent", Input: object{"description": "Help", "prompt": job, "run_in_background": true}}, mockmodel.Reply{Text: "Started."})
	r.model.On(job, first, second)
	unattended := prompt{r.awaitItem(first.Shell), firstFile}
	r.Run("st2", "inbox", "approve", string(unattended.ID))
	r.awaitItem(second.Shell)
	r.inWindow(r.Command("st2", "attach", agentID))
	r.awaitScreen(r.dialog.shows)
	attended := prompt{r.awaitItem(second.Shell), secondFile}
	r.press(attended, r.dialog.approve)
	r.finishes(1, unattended, attended)
}

func grantLastsForItsTurn(r *rig) {
	grant := mockmodel.Reply{Tool: "request_permissions", Input: object{"permissions": object{"file_system": object{"write": []string{r.workspace}}}}}
	for _, action := range []string{"approve", "deny"} {
		r.send(grant, mockmodel.Reply{Shell: "touch " + action})
		r.Run("st2", "inbox", action, string(r.awaitItem(r.workspace).ID))
		r.awaitScript()
		r.finishes(0)
	}
	if !r.has("approve") || r.has("deny") {
		r.t.Fatalf("it could write when approved: %v, and when denied: %v", r.has("approve"), r.has("deny"))
	}
}
