package render

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
)

const gitLimit = 10 * time.Second

// Git answers questions about the checkout whose top folder is root.
type Git interface {
	// Tracked returns those of the paths that are in the index. All are relative to root.
	Tracked(root string, paths []string) ([]string, error)
	// ExcludeFile is the absolute path of info/exclude.
	ExcludeFile(root string) (string, error)
}

// GitCommand asks the git on PATH.
type GitCommand struct{}

// Tracked implements Git.
func (GitCommand) Tracked(root string, paths []string) ([]string, error) {
	out, err := git(root, append([]string{"--literal-pathspecs", "ls-files", "-z", "--"}, paths...)...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// ExcludeFile implements Git.
func (GitCommand) ExcludeFile(root string) (string, error) {
	out, err := git(root, "rev-parse", "--git-path", "info/exclude")
	return from(root, strings.TrimSuffix(out, "\n")), err
}

func git(root string, args ...string) (string, error) {
	// With a broken .git, Git would answer for a repository further up.
	// An agent can name the file monitor, and the program by which a partial clone fetches.
	env := environ.Overlay(environ.ForGit(), nil, []string{"GIT_DIR=" + filepath.Join(root, ".git"), "GIT_ALLOW_PROTOCOL=none"})
	argv := append([]string{"git", "-c", "core.fsmonitor=false"}, args...)
	result, err := proc.Helper{Argv: argv, Env: env, Dir: root, Limit: gitLimit}.Run(context.Background())
	if err != nil {
		return "", fmt.Errorf("cannot ask Git about %s: %w", root, err)
	}
	return result.Stdout.String(), nil
}

func from(folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

// checkout is the nearest folder at or above dir that has a .git, or "".
func checkout(f fsys.FS, dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if found, err := fsys.Exists(f, filepath.Join(dir, ".git")); found || err != nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// usualExcludeFile follows Git's documented layout, linked worktrees included.
// It serves only to see that nothing is missing without starting Git.
func usualExcludeFile(f fsys.FS, root string) string {
	const longestPointer = 8 << 10
	dir := filepath.Join(root, ".git")
	if pointer, err := f.ReadFile(dir, longestPointer); err == nil {
		dir = from(root, strings.TrimSpace(strings.TrimPrefix(string(pointer), "gitdir:")))
		if common, err := f.ReadFile(filepath.Join(dir, "commondir"), longestPointer); err == nil {
			dir = from(dir, strings.TrimSpace(string(common)))
		}
	}
	return filepath.Join(dir, "info", "exclude")
}
