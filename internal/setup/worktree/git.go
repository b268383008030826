package worktree

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/proc"
)

// gitLimit leaves time to check out a large repository.
const gitLimit = 10 * time.Minute

// git runs Git with no pager, hook or file monitor, and lets it fetch nothing.
// That is enough for commands that handle only refs, commits and file names.
// One that reads a file's content needs a sealed view.
type git struct {
	options, env []string
	stdin        []byte
}

// inRepository never looks for a .git, and so never follows one.
func inRepository(gitDir string) git { return git{options: []string{"--git-dir", gitDir}} }

func inCheckout(gitDir, dir string) git {
	return inRepository(gitDir).with("-C", dir, "--work-tree", dir)
}

func (g git) with(options ...string) git {
	g.options = slices.Concat(g.options, options)
	return g
}

// fed gives the command a list on its standard input.
func (g git) fed(items []string) git {
	g.stdin = []byte(strings.Join(items, "\x00") + "\x00")
	return g
}

func (g git) run(ctx context.Context, args ...string) (string, error) {
	argv := []string{"git", "--no-pager", "--no-replace-objects", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"}
	env := environ.Overlay(environ.ForGit(), nil, []string{"GIT_ALLOW_PROTOCOL=none", "GIT_OPTIONAL_LOCKS=0"})
	helper := proc.Helper{Argv: slices.Concat(argv, g.options, args), Env: environ.Overlay(env, nil, g.env), Stdin: g.stdin, Limit: gitLimit}
	result, err := helper.RunWholeStdout(ctx)
	return result.Stdout.String(), err
}

func (g git) line(ctx context.Context, args ...string) (string, error) {
	out, err := g.run(ctx, args...)
	if err != nil {
		return "", err
	}
	return strings.TrimSuffix(out, "\n"), nil
}

// list runs a command that ends each item with a NUL.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.run(ctx, args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// commit returns the ID of the commit that a name stands for, or "".
func (g git) commit(ctx context.Context, name string) string {
	id, _ := g.line(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
	return id
}

// branch returns the full name of the branch that is checked out, or "".
func (g git) branch(ctx context.Context) string {
	ref, _ := g.line(ctx, "symbolic-ref", "--quiet", "HEAD")
	return ref
}

// setting is one line of Git's configuration.
type setting struct {
	key, value string
	// shared means that it is the repository's, which `git config` in any worktree changes.
	shared bool
}

func (g git) settings(ctx context.Context) (all []setting, err error) {
	items, err := g.list(ctx, "config", "--list", "--show-scope", "-z")
	for pair := range slices.Chunk(items, 2) {
		key, value, valued := strings.Cut(pair[len(pair)-1], "\n")
		if !valued {
			value = "true"
		}
		all = append(all, setting{key, value, pair[0] == "local" || pair[0] == "worktree"})
	}
	return all, err
}

const headsPrefix = "refs/heads/"

func shortName(ref string) string {
	return strings.TrimPrefix(strings.TrimPrefix(ref, headsPrefix), "refs/remotes/")
}
