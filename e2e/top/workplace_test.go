package top

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/st2/st2/internal/dev/testkit"
	"github.com/st2/st2/internal/harness/hooks"
)

// fakeClaude runs the hook for each event that is typed at it, and keeps what the hook prints.
const fakeClaude = `#!/bin/sh
echo 'dev is here'
while read -r event name; do
  "$%s/%s" "$event" <"$HOME/$name.json" >"$HOME/$name.out" &
done
`

// desk is st2 top in tmux, over a lead, a harness below it, and a program with no terminal.
type desk struct {
	*testkit.Home
	t *testing.T
}

func atEachWidth(t *testing.T, test func(*desk)) {
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("tmux is not installed")
	}
	t.Parallel()
	for _, width := range []string{"60", "200"} {
		t.Run(width, func(t *testing.T) {
			t.Parallel()
			d := &desk{testkit.NewHome(t), t}
			d.Write("bin/claude", fmt.Sprintf(fakeClaude, hooks.SetVariable, hooks.ClaudeObserve.File()))
			d.Env = append(d.Env, "PATH="+filepath.Join(d.Dir, "bin")+":"+testkit.Bin(t)+":"+os.Getenv("PATH"))
			d.Write(".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
			d.sh("chmod +x bin/claude && git init -qb main project && cd project && git commit -q --allow-empty -m First && git worktree add -qb theme ../work")
			d.Write("cat/lead/agent.kdl", fmt.Sprintf(`agent "lead" { workspace %q; command "echo lead is here; exec cat"; }`, filepath.Join(d.Dir, "work")))
			d.Write("cat/dev/agent.kdl", fmt.Sprintf(`agent "dev" { supervisor "lead"; workspace %q; delivery-readiness "credential"; claude { prompt "Wait."; }; }`, filepath.Join(d.Dir, "project")))
			d.Write("cat/log/agent.kdl", `agent "log" { supervisor "lead"; exec "agent" { command "echo log is here; exec cat $HOME/fifo"; }; }`)
			d.sh("mkfifo fifo && st2 hooks install && st2 up -d")
			d.Run("tmux", "-S", "sock", "-f", "/dev/null", "new-session", "-d", "-x", width, "-y", "24", "st2 top")
			d.shows("^lead +running", "^lead is here")
			test(d)
		})
	}
}

func (d *desk) sh(command string) string { d.t.Helper(); return d.Run("sh", "-c", command) }
func (d *desk) screen() string           { return d.Run("tmux", "-S", "sock", "capture-pane", "-p") }

func (d *desk) press(keys ...string) {
	d.Run("tmux", append([]string{"-S", "sock", "send-keys"}, keys...)...)
}

// shows waits for a screen that matches every pattern, and returns it.
func (d *desk) shows(patterns ...string) (screen string) {
	d.t.Helper()
	found := false
	defer func() {
		if !found {
			d.t.Log("the screen is\n" + screen)
		}
	}()
	testkit.Eventually(d.t, fmt.Sprintf("top shows %q", patterns), func() bool {
		screen, found = d.screen(), true
		for _, pattern := range patterns {
			found = found && regexp.MustCompile("(?m)"+pattern).MatchString(screen)
		}
		return found
	})
	return screen
}

// ask has the harness ask leave for a command, and returns what it has been told so far.
func (d *desk) ask(name, command string) (told func() string) {
	input, _ := json.Marshal(command)
	d.Write(name+".json", fmt.Sprintf(`{"hook_event_name": "PermissionRequest", "session_id": "s", "tool_name": "Bash", "tool_input": {"command": %s}}`, input))
	testkit.Eventually(d.t, "the harness runs", func() bool {
		out, _ := d.Command("st2", "pty", "peek", "--plain", "dev").Output()
		return strings.Contains(string(out), "dev is here")
	})
	d.Run("st2", "pty", "send", "dev", "--seq", "PermissionRequest "+name, "--seq", "key:return")
	return func() string {
		out, _ := os.ReadFile(filepath.Join(d.Dir, name+".out"))
		return string(out)
	}
}

func (d *desk) hears(told func() string, words string) {
	d.t.Helper()
	testkit.Eventually(d.t, "the harness is told "+words, func() bool { return strings.Contains(told(), words) })
}

func TestOnlyWhatWasShownIsApproved(t *testing.T) {
	atEachWidth(t, func(d *desk) {
		command := "ls \x1b[2K\u202e"
		for i := range 45 {
			command += "\necho step " + strconv.Itoa(i)
		}
		long := d.ask("long", command+"\n"+strings.Repeat(" ", 300)+"rm -rf work")
		d.shows(`^permission +dev +Bash: ls <U\+001B>\[2K<U\+202E>`, `^i inbox\(1\)`)
		d.press("y", "i", "y")
		d.shows("^not approved: scroll", `^│ ls <U\+001B>`, "d deny")
		d.press("G", "y")
		d.shows("^not approved: scroll", "rm -rf work", "g read what was skipped")
		d.press("g", "Space", "Space", "Space", "Space")
		d.shows("^↪ +rm -rf work", "y approve")
		if told := long(); told != "" {
			d.t.Fatal("the harness was told", told)
		}
		d.press("y")
		d.hears(long, `"behavior":"allow"`)
		d.shows("^approved ", "no longer waits")

		// Another takes the place of the open item, and is not under the key.
		first := d.ask("first", "make")
		d.shows("^new permission from dev: Bash: make$")
		d.press("i")
		d.shows("^│ make$", "y approve")
		second := d.ask("second", "make install")
		d.shows(`inbox\(2\)`)
		d.sh(`st2 inbox deny "$(st2 inbox | awk 'NR == 1 { print $1 }')"`)
		d.hears(first, `"behavior":"deny"`)
		d.shows(`inbox\(1\)`, "no longer waits")
		d.press("y")
		d.shows("^this item no longer waits")
		d.press("n")
		d.shows("^│ make install$", "d deny")
		d.press("d", "Not here", "Enter")
		d.hears(second, "Not here")
	})
}

func TestAConversationIsHeldInTop(t *testing.T) {
	atEachWidth(t, func(d *desk) {
		d.press("m", "Is it done?", "Enter", "3")
		d.shows("^── lead mail", `from operator \(unread\)`, `^│ Is it done\?`)
		d.Write("reply", "Nearly.\x1b]0;title\a\nWhich colour?")
		d.sh(`st2 message reply --as lead "$(st2 message ls lead | awk 'NR == 2 { print $1 }')" -m - <reply`)
		d.shows("^new message from lead: ", "to operator", `^│ Nearly\.<U\+001B>\]0;title<U\+0007>$`)
		d.press("i")
		d.shows(`^│ Which colour\?`, "m reply")
		d.press("m", "Blue.", "Enter")
		d.shows("^replied to ", "^i inbox ")
		d.press("3")
		d.shows(`^│ Blue\.$`)

		d.sh("st2 message send --as lead --to-operator -m Finished.")
		d.shows(`inbox\(1\)`)
		d.press("i")
		d.shows(`^│ Finished\.`, "d done")
		d.press("d")
		d.shows("^done with ", "^i inbox ")
		d.press("4")
		d.shows("^── lead history", " launched ", "marked as done")
		d.sh("st2 replace lead")
		d.shows(" stopped ")
		d.press("x", "y")
		d.shows(`^Error: cannot interrupt \S*lead`, `attach\s+\S*lead`)
	})
}

func TestScreensJobsAndWorkAreLive(t *testing.T) {
	atEachWidth(t, func(d *desk) {
		d.press("2")
		d.shows("lead is here", "dev is here", "log is here")
		d.sh("st2 pty send lead --seq 'typed just now' --seq key:return")
		fifo, err := os.OpenFile(filepath.Join(d.Dir, "fifo"), os.O_WRONLY, 0)
		if err != nil {
			d.t.Fatal(err)
		}
		defer fifo.Close()
		fmt.Fprintln(fifo, "logged just now")
		d.shows("typed just now", "logged just now")

		d.press("6")
		d.shows("^no open jobs")
		d.sh("st2 job add 'Paint it' --to lead && st2 job add 'Ship it' --role shipper --after 1")
		d.shows("^1 assigned +lead +Paint it", `^2 waiting +any shipper +Ship it \[after 1\]`)
		d.press("Escape")
		d.shows("^lead +running.* #1 Paint it", "^── lead · theme")
		d.Write("work/dark.css", "body {}\x1b[2J\n")
		d.sh("cd work && git add -A && git commit -qm 'Add a theme' && git -C ../project commit -q --allow-empty -m Second && st2 activity lead --step done")
		d.shows("^lead +running.*↑1↓1")
		d.press("5")
		d.shows("theme is 1 ahead of main and 1 behind", "Add a theme", `^ \+body \{\}<U\+001B>\[2J`)
		d.press("?")
		d.shows("interrupt its turn")
	})
}
