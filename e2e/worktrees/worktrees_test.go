// Package worktrees tests agents that work in Git repositories: init --harness, agent new, diff and agent rm.
package worktrees

import (
	"os/exec"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/st2/st2/internal/dev/testkit"
)

func needGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
}

const gitconfig = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n"

// commitAll makes a folder a repository, if it is none, and commits all that is in it.
const commitAll = `cd "$1" && { [ -e .git ] || git init -q; } && git add -A && git commit -q --allow-empty -m "$2"`

// Beyond the usual, a script can use `commit FOLDER SUBJECT`.
func TestScripts(t *testing.T) {
	needGit(t)
	testkit.Scripts(t, testkit.ScriptCommands{"commit": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(ts.Exec("sh", "-c", `[ -e .gitconfig ] || printf %s "$1" >.gitconfig`, "sh", gitconfig))
		ts.Check(ts.Exec("sh", append([]string{"-c", commitAll, "sh"}, args...)...))
	}})
}
