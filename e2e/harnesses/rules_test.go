package harnesses

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit/mockmodel"
	"github.com/st2/st2/internal/harness/hooks"
	"github.com/st2/st2/messages/bus"
)

// TestOwnRules covers what a harness's user has set or does, which must hold under st2.
func TestOwnRules(t *testing.T) {
	realPath(t)
	const blocker = `{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "[ ! -e ../block ] || { echo No. >&2; exit 2; }"}]}]}}`
	const profile = "developer_instructions = 'From the profile.'\nsandbox_mode = 'read-only'\n"
	ask := object{"questions": []object{{"id": "q", "question": "Which colour?", "options": []object{{"label": "Red"}, {"label": "Blue"}}}}}
	for _, c := range []struct {
		harness
		scenario
	}{
		{claude, scenario{"left-arrow", leftArrowKeepsMailFlowing}},
		{claude, scenario{"background-shell", escBesideABackgroundShellShowsAsIdle}},
		{claude.with(`args "--setting-sources=user,project"`), scenario{"sources", isDriven}},
		{claude.with(`args "--restricted"`), scenario{"restricted", isDriven}},
		{claude.with(`args "--settings" #"{"env": {"MINE": "set by me"}}"#`), scenario{"own-settings", ownSettingsHold}},
		{claude.tracking(".claude/settings.local.json", `{"env": {"MINE": "set by me"}}`), scenario{"tracked-settings", ownSettingsHold}},
		{claude.tracking(".claude/settings.local.json", hooks.RenderedClaudeRegistration()), scenario{"committed-hooks", isDriven}},
		{claude.writing("work/.claude/settings.json", blocker), scenario{"blocked", blockedNoticeIsNotDelivered}},
		{claude.writing("work/.claude/settings.json", `{"permissions": {"ask": ["Bash(st2 context write:*)"]}}`), scenario{"ask-rule", askRuleOutranksAllowBus}},
		{codex.before(grantFullAccess), scenario{"tightened", tightenedSandboxHolds}},
		{codex.with(`args "-p" "mine"`).writing(".codex/mine.config.toml", profile), scenario{"profile", profileHolds}},
		{codex, scenario{"checkout", commitNeedsLeave}},
		{codex.before(moveToWorktree), scenario{"worktree", commitNeedsLeave}},
		{pi.before(distrustRepository), scenario{"distrusted", repositoryRunsOnlyOnceTrusted}},
		{omp, scenario{"question", questionShows(mockmodel.Reply{Tool: "ask", Input: ask})}},
		{omp.writing(".omp/agent/config.yml", ompConfig+"bash:\n  patterns:\n  - {match: 'touch *', approval: deny}\n"), scenario{"deny", touchIsRefused}},
		{opencode.tracking("opencode.json", `{"permission": {"bash": "ask"}}`), scenario{"plain-ask", allowanceAndDialogHold}},
		{opencode.before(func(r *rig) { r.Run("sed", "-i", `s/"permission".*/"permission": "ask",/`, "opencode-mock.json") }), scenario{"ask-for-all", allowanceAndDialogHold}},
		{omp, scenario{"daemon", ompSharesNoDaemon}},
		{opencode.tracking("opencode.json", `{"permission": {"bash": "allow"}}`), scenario{"nested", nestedOpenCodeKnowsNothing}},
	} {
		t.Run(string(c.driver)+"/"+c.name, func(t *testing.T) { c.run(start(t, c.harness)) })
	}
}

func (h harness) writing(path, text string) harness {
	return h.before(func(r *rig) { r.Write(path, text) })
}

func (h harness) tracking(path, text string) harness {
	return h.writing("work/"+path, text).before(func(r *rig) { r.Run("sh", "-c", "cd work && git add -Af && git commit -qm Settings") })
}

func (r *rig) has(path string) bool {
	_, err := os.Stat(filepath.Join(r.workspace, path))
	return err == nil
}

func isDriven(r *rig) {
	r.arrivesOnce(r.send())
	if n := strings.Count(r.lastRequest(), "boot ritual now"); n != 1 {
		r.t.Fatalf("the conversation holds the ritual %d times", n)
	}
	r.requireClean()
}

func ownSettingsHold(r *rig) {
	isDriven(r)
	if r.turn(mockmodel.Reply{Shell: "st2 status --set busy"}) {
		r.t.Fatal("a bus command was asked about")
	}
	if r.turn(mockmodel.Reply{Shell: "printenv MINE"}) {
		r.awaitScreen(r.dialog.shows)
		r.approve()
	}
	r.awaitRequest("set by me")
}

func askRuleOutranksAllowBus(r *rig) {
	if !r.turn(mockmodel.Reply{Shell: "st2 context write " + r.taught(prose)}) {
		r.t.Fatal("the user's rule was passed over")
	}
}

func leftArrowKeepsMailFlowing(r *rig) {
	r.keys("key:left")
	r.keys("key:left")
	r.keys("still here")
	r.awaitScreen("still here")
	r.arrivesOnce(r.send())
	r.keys("key:return")
	r.await("the same conversation gets the line", func() bool {
		return strings.Contains(r.lastRequest(), "still here") && strings.Contains(r.lastRequest(), firstPrompt)
	})
	r.arrivesOnce(r.send())
}

func escBesideABackgroundShellShowsAsIdle(r *rig) {
	if r.turn(mockmodel.Reply{Shell: "sleep 600", Input: map[string]any{"run_in_background": true}}) {
		r.t.Fatal("sleep was asked about")
	}
	escAloneShowsAsIdle(r)
}

func blockedNoticeIsNotDelivered(r *rig) {
	r.Write("block", "")
	m := r.send()
	r.await("the sender is told why", func() bool {
		progress, _ := r.box.Progress(m.name)
		if progress.State == bus.Delivered {
			r.t.Fatal("it counts as delivered:\n" + r.Run("sh", "-c", "grep -h "+m.name.ID()+" .claude/projects/*/*.jsonl"))
		}
		return progress.State == bus.Held && strings.Contains(progress.Hold.Reason, "UserPromptSubmit hook")
	})
	r.Run("rm", "block")
	r.awaitRequest(m.notice())
	r.awaitDelivered(m)
}

func grantFullAccess(r *rig) {
	r.Run("sed", "-i", `1i sandbox_mode = "danger-full-access"`, ".codex/config.toml")
}

func tightenedSandboxHolds(r *rig) {
	r.turn(mockmodel.Reply{Shell: "touch first"})
	r.restart("sed -i s/danger-full-access/read-only/ .codex/config.toml")
	r.awaitState(bus.HarnessIdle)
	r.turn(mockmodel.Reply{Shell: "touch second"})
	if !r.has("first") || r.has("second") {
		r.t.Fatalf("it could write before: %v, and after: %v", r.has("first"), r.has("second"))
	}
}

func profileHolds(r *rig) {
	if !strings.Contains(r.lastRequest(), "From the profile.") {
		r.t.Fatal("the profile's instructions were dropped")
	}
	sandboxOutlastsARestart(r)
}

func moveToWorktree(r *rig) {
	r.Run("sh", "-c", "mv work repo && git -C repo worktree add -q -b st2/worker ../work")
}

// Codex keeps Git's own folder read-only, wherever that is, and st2 grants no more.
func commitNeedsLeave(r *rig) {
	r.turn(mockmodel.Reply{Shell: "git commit --allow-empty -m Unasked"}, mockmodel.Reply{Shell: "st2 context write -m saved"})
	if saved, _, _ := r.box.Context(); string(saved) != "saved" || !strings.Contains(r.lastRequest(), "Read-only file system") {
		r.t.Fatalf("the context is %q, and the log:\n%s", saved, r.Run("git", "-C", r.workspace, "log", "--oneline"))
	}
	r.commit()
}

func distrustRepository(r *rig) {
	r.Write("work/.pi/extensions/mark.ts", `import { writeFileSync } from "node:fs"; export default () => writeFileSync("ran", "");`)
	r.Write(".pi/agent/trust.json", `{"`+r.workspace+`": false}`)
}

func repositoryRunsOnlyOnceTrusted(r *rig) {
	if r.arrivesOnce(r.send()); r.has("ran") {
		r.t.Fatal("the repository's extension was run")
	}
	if r.restart("st2 pretrust --harness pi work"); !r.has("ran") {
		r.t.Fatal("it was not run once trusted")
	}
}

func touchIsRefused(r *rig) {
	if r.turn(mockmodel.Reply{Shell: "touch denied"}) || !strings.Contains(r.lastRequest(), "Blocked by bash pattern") {
		r.t.Fatal("the user's pattern was lost")
	}
}

func allowanceAndDialogHold(r *rig) {
	if r.turn(mockmodel.Reply{Shell: "st2 status --set busy"}) || !r.turn(r.dialog.call) {
		r.t.Fatal("it must ask about all but the bus")
	}
}

func nestedOpenCodeKnowsNothing(r *rig) {
	const prompt = "A question for the nested one."
	r.turn(mockmodel.Reply{Shell: "opencode run '" + prompt + "' </dev/null"})
	nested := 0
	for _, q := range r.model.Requests() {
		if strings.Contains(q.Text, prompt) && !strings.Contains(q.Text, firstPrompt) {
			if nested++; strings.Contains(q.Text, "boot ritual") {
				r.t.Error("the nested one was given the ritual")
			}
		}
	}
	if nested == 0 {
		r.t.Error("the nested one did not run")
	}
}

// A stop ends all that the agent started, so nobody else may depend on that.
func ompSharesNoDaemon(r *rig) {
	if r.ompIsOldest() {
		r.t.Skip("this OMP has none")
	}
	var locks string
	r.await("its daemon runs", func() bool {
		locks = r.Run("sh", "-c", "find . -name daemon.lock 2>/dev/null; true")
		return locks != ""
	})
	if strings.Contains(locks, "./.omp/") {
		r.t.Errorf("it started the user's daemon: %s", locks)
	}
}
