// Package worktree gives an agent a Git worktree and a branch of its own. It
// never removes either: they hold the agent's work.
package worktree

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/proc"
)

// gitLimit leaves time to check out a large repository.
const gitLimit = 10 * time.Minute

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
	result, err := proc.Helper{Argv: append([]string{"git", "-C", dir}, args...), Env: environ.ForGit(), Limit: gitLimit}.Run(context.Background())
	return strings.TrimSuffix(result.Stdout.String(), "\n"), err
}
