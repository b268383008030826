// Package worktree gives an agent a Git worktree and a branch of its own. It
// never removes either: they hold the agent's work.
package worktree

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// Worktree is a checkout that need not exist yet.
type Worktree struct {
	Repo, Dir, Branch string
}

// Plan places name's worktree beside the repository, where neither Git nor an
// archived catalog will move it.
func Plan(repo, name string) (Worktree, error) {
	top, err := git(repo, "rev-parse", "--show-toplevel")
	if err != nil {
		return Worktree{}, fmt.Errorf("cannot use %s as a Git repository: %w", repo, err)
	}
	return Worktree{Repo: top, Dir: filepath.Join(top+".worktrees", name), Branch: "st2/" + name}, nil
}

// Add creates the branch at the repository's HEAD, and checks it out.
func (w Worktree) Add() error {
	if _, err := git(w.Repo, "worktree", "add", "--quiet", "-b", w.Branch, w.Dir); err != nil {
		return fmt.Errorf("cannot add the worktree %s: %w", w.Dir, err)
	}
	return nil
}

func git(dir string, args ...string) (string, error) {
	var complaint bytes.Buffer
	cmd := exec.Command("git", append([]string{"-C", dir}, args...)...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s (%w)", bytes.TrimSpace(complaint.Bytes()), err)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}
