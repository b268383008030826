package harnesses

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/dev/testkit/mockmodel"
)

// shotsVariable names a folder that gets the pictures of the manual.
const shotsVariable = "ST2_TEST_SHOTS"

// TestTopOverATeam approves a real prompt with a key, on a phone's screen.
func TestTopOverATeam(t *testing.T) {
	realPath(t)
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("tmux is not installed")
	}
	r := prepareTeam(t, claude.writing(".claude/settings.json",
		`{"permissions": {"defaultMode": "default", "ask": ["Bash(git rm:*)"], "allow": ["Bash(st2:*)", "Bash(git commit:*)", "Bash(git mv:*)"]}}`))
	for _, name := range []string{"colours.css", "icons.svg", "legacy.css"} {
		r.Write("project/"+name, name+"\n")
	}
	r.inRepository("git add -A && git commit -qm Second && st2 init --host studio --harness claude --workers 3 --trust && st2 up -d --host studio")
	r.await("the team is idle", func() bool { return strings.Count(r.Run("st2", "agents", "--host", "studio"), "[idle") == 4 })
	r.scriptADay()

	r.tmux("-f", "/dev/null", "new-session", "-d", "-x", "100", "-y", "31", "st2 top --host studio")
	r.awaitTop("inbox(2)", "↑2", "↑1", "needs-you", "contrast", "7 of 12", "\nlead        idle")
	r.tmux("send-keys", "n")
	r.awaitTop("Do you want to proceed?")
	r.shoot("top")
	r.tmux("send-keys", "2")
	r.tmux("resize-window", "-x", "163", "-y", "36")
	r.awaitTop("── lead", "Do you want to proceed?", "── worker-3", "Three jobs")
	r.shoot("top-grid")

	r.tmux("resize-window", "-x", "60", "-y", "14")
	r.tmux("send-keys", "i")
	r.awaitTop("│ git rm legacy.css", "y approve")
	r.shoot("top-phone")
	r.tmux("send-keys", "y")
	r.await("the command runs", func() bool {
		_, err := os.Stat(filepath.Join(r.Dir, "project.worktrees", "worker-2", "legacy.css"))
		return os.IsNotExist(err)
	})
}

// scriptADay leaves two workers at work, one at a prompt, a job waiting, and a question from the lead.
func (r *rig) scriptADay() {
	never := make(chan struct{})
	r.t.Cleanup(func() { close(never) })
	step := func(name string) mockmodel.Reply { return mockmodel.Reply{Shell: "st2 activity --step '" + name + "'"} }
	for i, job := range []struct {
		title string
		steps []mockmodel.Reply
	}{
		{"Add the dark palette", []mockmodel.Reply{
			{Shell: "git mv colours.css light.css && git commit -m 'Name the palette'"},
			{Shell: "git commit --allow-empty -m 'Start the dark palette'"}, step("contrast"), {Until: never},
		}},
		{"Drop the old styles", []mockmodel.Reply{{Shell: "git rm legacy.css", Input: map[string]any{"description": "Remove the stylesheet that nothing imports"}}}},
		{"Redraw the icons", []mockmodel.Reply{
			{Shell: "git mv icons.svg icons-light.svg && git commit -m 'Rename the icons'"}, step("7 of 12"), {Until: never},
		}},
	} {
		r.model.On(fmt.Sprintf("job %d: %s", i+1, job.title), job.steps...)
		r.Run("st2", "job", "add", job.title, "--to", fmt.Sprint("worker-", i+1), "--host", "studio")
	}
	r.Run("st2", "job", "add", "Add the switch", "--role", "worker", "--after", "1", "--host", "studio")
	r.model.On(teamRequest, mockmodel.Reply{Shell: "st2 message send --to-operator -m 'Should dark be the default?'"},
		mockmodel.Reply{Text: "Three jobs are under way, and the switch comes after the palette."})
	r.Run("st2", "ask", "lead", teamRequest, "--host", "studio")
}

func (r *rig) tmux(args ...string) string {
	return r.Run("tmux", append([]string{"-S", "sock"}, args...)...)
}

func (r *rig) awaitTop(texts ...string) {
	r.t.Helper()
	screen, missing := "", ""
	defer func() {
		if missing != "" {
			r.t.Logf("top lacks %q:\n%s", missing, screen)
		}
	}()
	r.await(fmt.Sprintf("top shows %q", texts), func() bool {
		screen, missing = r.tmux("capture-pane", "-p"), ""
		for _, text := range texts {
			if !strings.Contains(screen, text) {
				missing = text
			}
		}
		return missing == ""
	})
}

func (r *rig) shoot(name string) {
	if dir := os.Getenv(shotsVariable); dir != "" {
		r.check(os.WriteFile(filepath.Join(dir, name+".svg"), testkit.ScreenAsSVG(r.tmux("capture-pane", "-p", "-e", "-N")), 0o644))
	}
}
