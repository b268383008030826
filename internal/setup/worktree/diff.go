package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	// MaxCommits is how many of the latest commits a Work lists.
	MaxCommits = 1000
	// MaxPatchLines is the most changed lines of which a patch is made.
	MaxPatchLines = 200_000
	// largestText is the size above which a file counts as binary.
	largestText = "8m"
)

// Standing is where a checkout's HEAD is, beside what it started from.
type Standing struct {
	Dir string `json:"directory"`
	// Branch is empty for a detached HEAD.
	Branch string `json:"branch"`
	// Base is a branch, or else a commit.
	Base   string `json:"base"`
	Ahead  int    `json:"ahead"`
	Behind int    `json:"behind"`

	head, baseCommit string
}

// Work is all that a checkout holds beyond the commit at which it branched.
type Work struct {
	MergeBase string `json:"mergeBase"`
	// Commits has the newest first.
	Commits []Commit `json:"commits"`
	// Files and Patch cover commits, edits and new files together.
	Files []File `json:"files"`
	Patch string `json:"patch,omitempty"`
	// TooLarge means that the patch was left out, for passing MaxPatchLines.
	TooLarge bool `json:"tooLarge,omitempty"`
}

// Commit is one commit that the base lacks.
type Commit struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
}

// File is one changed path. A repository that is no submodule ends in a slash, and is not looked into.
type File struct {
	Path    string `json:"path"`
	Added   int    `json:"added"`
	Deleted int    `json:"deleted"`
	Binary  bool   `json:"binary"`
	// Uncommitted means that it differs from HEAD.
	Uncommitted bool `json:"uncommitted"`
}

// Standing reads refs and commits, and no file of the checkout.
func (c Checkout) Standing(ctx context.Context) (Standing, error) {
	s := Standing{Dir: c.Dir}
	if c.gitDir == "" {
		return s, fmt.Errorf("cannot read %s: Git does not know it as a checkout; if it was moved, run `git worktree repair`", c.Dir)
	}
	g := inRepository(c.gitDir)
	if s.Branch, s.head = shortName(g.branch(ctx)), g.commit(ctx, "HEAD"); s.head == "" {
		_, err := g.run(ctx, "rev-parse", "--git-dir")
		return s, fmt.Errorf("cannot read %s: %w", c.Dir, cmp.Or(err, errors.New("it has no commit")))
	}
	s.Base, s.baseCommit = c.base(ctx)
	if s.baseCommit == "" {
		s.Base, s.baseCommit = cmp.Or(s.Branch, s.head), s.head
	}
	counts, err := g.line(ctx, "rev-list", "--count", "--left-right", s.head+"..."+s.baseCommit, "--")
	if err == nil {
		_, err = fmt.Sscan(counts, &s.Ahead, &s.Behind)
	}
	if err != nil {
		return s, fmt.Errorf("cannot count the commits in %s: %w", c.Dir, err)
	}
	return s, nil
}

// base is the branch that a worktree was made from, else its repository's HEAD.
// For a repository's main checkout it is the upstream. There may be none.
func (c Checkout) base(ctx context.Context) (name, commit string) {
	g, ref := inRepository(c.commonDir()), c.record().Base
	if c.gitDir == c.commonDir() {
		ref, _ = g.line(ctx, "rev-parse", "--symbolic-full-name", "@{upstream}")
	}
	if ref != "" {
		commit = g.commit(ctx, ref)
	}
	if commit == "" && c.gitDir != c.commonDir() {
		if c.Ours() {
			g = inRepository(gitDirOf(c.repo))
		}
		ref, commit = g.branch(ctx), g.commit(ctx, "HEAD")
	}
	return cmp.Or(shortName(ref), commit), commit
}

// Work compares the checkout's files with the commit at which it left its base. It changes nothing.
func (c Checkout) Work(ctx context.Context, s Standing, patch bool) (w Work, err error) {
	g := inRepository(c.gitDir)
	if w.MergeBase, err = g.line(ctx, "merge-base", s.head, s.baseCommit); err != nil {
		return w, fmt.Errorf("cannot find where %s branched from %s: %w", c.Dir, s.Base, err)
	}
	log, err := g.run(ctx, "rev-list", "--format=oneline", "--max-count", strconv.Itoa(MaxCommits), s.baseCommit+".."+s.head, "--")
	w.Commits, w.Files = []Commit{}, []File{}
	for line := range strings.Lines(log) {
		id, subject, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		w.Commits = append(w.Commits, Commit{id, subject})
	}
	if err == nil {
		err = c.compare(ctx, s.head, &w, patch)
	}
	if err != nil {
		return w, fmt.Errorf("cannot compare %s: %w", c.Dir, err)
	}
	return w, nil
}

func (c Checkout) compare(ctx context.Context, head string, w *Work, patch bool) error {
	view, err := c.seal(ctx, head)
	if err != nil {
		return err
	}
	defer view.close()
	nested, err := view.trackNew(ctx, head)
	if err != nil {
		return err
	}
	g := view.with("-c", "core.bigFileThreshold="+largestText, "-c", "diff.autoRefreshIndex=true",
		"diff", "--no-color", "--no-ext-diff", "--no-textconv", "--submodule=short", skipSubmodules)
	counts, err := g.list(ctx, "--no-renames", "--numstat", "-z", w.MergeBase, "--")
	uncommitted, unread := g.list(ctx, "--no-renames", "--name-only", "-z", head, "--")
	slices.Sort(uncommitted)
	lines := 0
	for _, row := range counts {
		added, rest, _ := strings.Cut(row, "\t")
		deleted, path, _ := strings.Cut(rest, "\t")
		f := File{Path: path, Binary: added == "-"}
		f.Added, _ = strconv.Atoi(added)
		f.Deleted, _ = strconv.Atoi(deleted)
		_, f.Uncommitted = slices.BinarySearch(uncommitted, path)
		w.Files, lines = append(w.Files, f), lines+f.Added+f.Deleted
	}
	for _, path := range nested {
		w.Files = append(w.Files, File{Path: path, Uncommitted: true})
	}
	if w.TooLarge = patch && lines > MaxPatchLines; patch && !w.TooLarge && err == nil {
		w.Patch, err = g.run(ctx, "--find-renames", "--src-prefix=a/", "--dst-prefix=b/", w.MergeBase, "--")
	}
	return cmp.Or(err, unread)
}

// Committed reports whether Git tracks an absolute path, and it is as HEAD has it.
func Committed(ctx context.Context, path string) bool {
	dir, unresolved := filepath.EvalSymlinks(filepath.Dir(path))
	c, err := Open(dir)
	if unresolved != nil || err != nil || c.gitDir == "" {
		return false
	}
	view, err := c.seal(ctx, inRepository(c.gitDir).commit(ctx, "HEAD"))
	if err != nil {
		return false
	}
	defer view.close()
	g, path := view.with("--literal-pathspecs"), filepath.Join(dir, filepath.Base(path))
	_, untracked := g.run(ctx, "ls-files", "--error-unmatch", "--", path)
	changes, err := g.run(ctx, "status", "--porcelain", skipSubmodules, "--", path)
	return untracked == nil && err == nil && changes == ""
}
