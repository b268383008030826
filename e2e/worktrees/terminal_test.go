package worktrees

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/st2/st2/internal/dev/testkit"
)

// withRepo returns a home that has the repository "repo".
func withRepo(t *testing.T) *testkit.Home {
	needGit(t)
	t.Parallel()
	h := testkit.NewHome(t)
	h.Write(".gitconfig", gitconfig)
	h.Write("repo/README", "A project.\n")
	h.Run("sh", "-c", commitAll, "sh", "repo", "First")
	return h
}

// onTerminal runs st2 in the repository, and returns all that it wrote.
func onTerminal(t *testing.T, h *testkit.Home, typed string, args ...string) string {
	t.Helper()
	cmd := h.Command("st2", args...)
	cmd.Dir = filepath.Join(h.Dir, "repo")
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	_, _ = terminal.WriteString(typed)
	out, _ := io.ReadAll(terminal) // Its end is an error on Linux.
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	return string(out)
}

func TestInitAsksBeforeItTrusts(t *testing.T) {
	for name, c := range map[string]struct {
		typed   string
		trusted int
	}{"yes": {"y\n", 2}, "no": {"n\n", 0}, "return": {"\n", 0}} {
		t.Run(name, func(t *testing.T) {
			h := withRepo(t)
			out := onTerminal(t, h, c.typed, "init", "--harness", "claude", "--workers", "1")
			settings, _ := os.ReadFile(filepath.Join(h.Dir, ".claude.json"))
			if got := strings.Count(string(settings), "/repo"); got != c.trusted || !strings.Contains(out, "Trust these folders?") {
				t.Errorf("%d folders are trusted, after:\n%s", got, out)
			}
			if strings.Contains(out, "still needed: st2 pretrust") != (c.trusted == 0) {
				t.Errorf("the next step is wrong:\n%s", out)
			}
		})
	}
}

func TestAnAgentsTextDoesNotActOnTheTerminal(t *testing.T) {
	const retitle = "\x1b]0;title\a"
	h := withRepo(t)
	h.Run("st2", "agent", "new", "a", "--worktree", "repo", "--", "true")
	h.Write("repo.worktrees/a/name"+retitle, "line"+retitle+"\n")
	h.Run("sh", "-c", commitAll, "sh", "repo.worktrees/a", "subject"+retitle)
	if out := onTerminal(t, h, "", "diff", "a"); strings.Contains(out, "\x1b]") || !strings.Contains(out, "\x1b[32m+line<U+001B>") {
		t.Errorf("it wrote %q", out)
	}
}
