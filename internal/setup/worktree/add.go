package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/st2/st2/internal/sys/shellword"
)

// Source is a repository, seen from one of its checkouts or from its bare folder.
type Source struct {
	// Dir is the top of that checkout, and empty for a bare folder.
	Dir string
	// home is the repository's main checkout, or the folder that it is known by if it has none.
	home, gitDir string
	// base is the full name of the branch at head, if there is one.
	base, head string
}

// Find reads the repository that path is in.
func Find(ctx context.Context, path string) (Source, error) {
	g := git{}.with("-C", path)
	gitDir, err := g.line(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return Source{}, fmt.Errorf("cannot use %s as a Git repository: %w", path, err)
	}
	s := Source{gitDir: gitDir, base: g.branch(ctx), head: g.commit(ctx, "HEAD")}
	if s.head == "" {
		return s, fmt.Errorf("cannot branch from %s: %s has no commit; make one, or name a checkout of another branch", path, shortName(s.base))
	}
	s.Dir, _ = g.line(ctx, "rev-parse", "--show-toplevel")
	switch s.home = commonDirOf(gitDir); {
	case s.home == gitDir && s.Dir != "":
		s.home = s.Dir
	case gitDirOf(filepath.Dir(s.home)) == s.home: // A .git folder, or a .bare one that a .git file points to.
		s.home = filepath.Dir(s.home)
	}
	return s, nil
}

// Branch is what the source has checked out: a branch, or else a commit.
func (s Source) Branch() string { return cmp.Or(shortName(s.base), s.head) }

// Place returns the folder of name's worktree.
func (s Source) Place(name string) string { return filepath.Join(s.home+folderSuffix, name) }

// Order asks for one worktree.
type Order struct {
	Name string
	// Owner is the path of the agent's declaration.
	Owner string
	// Setup is a shell command, run once in a new worktree. Output gets what it prints.
	Setup  string
	Output *os.File
}

// Addition is a worktree that no other command touches until Keep or Undo.
type Addition struct {
	Checkout
	// Notes tell a person what was done, and what was left out.
	Notes                  []string
	lock                   *os.File
	newWorktree, newBranch bool
}

// Add makes a worktree and its branch, at the source's HEAD. It takes up a
// branch or a worktree of that name as it is, and finishes one that an
// interrupted Add began. After an error nothing new is left.
func (s Source) Add(ctx context.Context, o Order) (*Addition, error) {
	a := &Addition{Checkout: Checkout{Dir: s.Place(o.Name), repo: s.home}}
	err := os.MkdirAll(a.Dir, 0o700)
	if err == nil {
		a.lock, err = lockFolder(a.Dir)
	}
	if err == nil {
		a.Checkout = beside(s.home, o.Name)
		if err = a.build(ctx, s, o); err != nil {
			err = errors.Join(err, a.Undo(ctx))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot add the worktree %s: %w", a.Dir, err)
	}
	return a, nil
}

func lockFolder(dir string) (*os.File, error) {
	f, err := os.Open(dir)
	if err == nil && errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		return nil, errors.Join(errors.New("another st2 command is at work on it"), f.Close())
	}
	return f, err
}

// Keep ends the addition.
func (a *Addition) Keep() { _ = a.lock.Close() }

// Undo removes what Add made, and nothing that it found.
func (a *Addition) Undo(ctx context.Context) (err error) {
	defer a.Keep()
	if a.newWorktree {
		err = a.discard()
	}
	if a.newBranch && err == nil {
		err = a.deleteBranch(context.WithoutCancel(ctx))
	}
	a.tidy()
	return err
}

func (a *Addition) note(format string, args ...any) {
	a.Notes = append(a.Notes, fmt.Sprintf(format, args...))
}

func (a *Addition) build(ctx context.Context, s Source, o Order) error {
	if owner := a.otherOwner(o.Owner); owner != "" {
		return fmt.Errorf("it belongs to the agent in %s: choose another name, or remove that agent", owner)
	}
	if err := a.clearRemains(); err != nil {
		return err
	}
	if a.handMade(ctx) {
		return errors.New("a worktree on another branch is there: choose another name, or work in that one with --workspace")
	}
	r := a.record()
	if a.gitDir != "" && (r.Ready || r.Schema == "") {
		a.note("kept the worktree %s as it is, with the work that it holds", a.Dir)
		r.Owner, r.Ready = o.Owner, true
		return a.save(r)
	}
	r = record{Owner: o.Owner, Base: s.base}
	if a.gitDir == "" {
		if err := a.create(ctx, s, r); err != nil {
			return err
		}
	}
	if err := a.furnish(ctx, s, o, &r); err != nil {
		return err
	}
	r.Ready = true
	return a.save(r)
}

// clearRemains makes way where the folder was deleted by hand, or an Add was killed before its checkout was whole.
func (a *Addition) clearRemains() error {
	entries, err := os.ReadDir(a.Dir)
	if err != nil {
		return err
	}
	r, bare := a.record(), len(entries) == 0 || len(entries) == 1 && entries[0].Name() == ".git" && entries[0].Type().IsRegular()
	unfinished := !exists(filepath.Join(a.gitDir, "index")) && (bare || r.Schema != "" && !r.Ready)
	switch {
	case a.gitDir == "" && len(entries) > 0:
		return errors.New("the folder is in the way, and Git knows no worktree there: move it, or run `git worktree repair` in it")
	case a.gitDir == "" || len(entries) > 0 && !unfinished:
		return nil
	case !unfinished && exists(filepath.Join(a.gitDir, "locked")):
		return errors.New("its folder is gone, but it is locked: bring the folder back, or run `git worktree unlock`")
	}
	for _, entry := range entries {
		err = errors.Join(err, removeAll(filepath.Join(a.Dir, entry.Name())))
	}
	err = cmp.Or(err, removeAll(a.gitDir))
	a.gitDir = ""
	return err
}

func (a *Addition) create(ctx context.Context, s Source, r record) error {
	g, branch := inRepository(a.commonDir()), a.Branch()
	found, err := a.findBranch(ctx)
	if err != nil {
		return err
	}
	if !found {
		if _, err := g.run(ctx, "branch", "--no-track", branch, s.head); err != nil {
			return err
		}
	}
	a.newBranch, a.newWorktree = !found, true
	_, err = g.run(ctx, "worktree", "add", "--quiet", "--no-checkout", a.Dir, branch)
	if a.Checkout = beside(a.repo, filepath.Base(a.Dir)); err != nil || a.gitDir == "" {
		return cmp.Or(err, errors.New("it is missing from the repository's list"))
	}
	if found {
		a.note("added the worktree %s on the existing branch %s", a.Dir, branch)
	} else {
		a.note("added the worktree %s on the branch %s", a.Dir, branch)
	}
	if err := a.save(r); err != nil {
		return err
	}
	return a.checkOut(ctx)
}

// findBranch reports whether the branch exists. It fails if the branch cannot be had.
func (a *Addition) findBranch(ctx context.Context) (found bool, err error) {
	g, branch := inRepository(a.commonDir()), a.Branch()
	if _, err := g.run(ctx, "check-ref-format", headsPrefix+branch); err != nil {
		return false, fmt.Errorf("%q is no name for a Git branch: choose another name for the agent", branch)
	}
	rows, err := g.run(ctx, "for-each-ref", "--format=%(refname) %(worktreepath)", headsPrefix+strings.TrimSuffix(branchPrefix, "/"))
	for row := range strings.Lines(rows) {
		ref, place, _ := strings.Cut(strings.TrimSuffix(row, "\n"), " ")
		switch other := shortName(ref); {
		case other == branch && place != "":
			return true, fmt.Errorf("the branch %s is checked out in %s: switch that to another branch, or choose another name", branch, place)
		case other == branch:
			found = true
		case strings.HasPrefix(branch, other+"/") || strings.HasPrefix(other, branch+"/"):
			rename := []string{"git", "-C", a.repo, "branch", "-m", other, strings.ReplaceAll(other, "/", "-") + "-old"}
			return false, fmt.Errorf("the branch %s leaves no room for %s: rename it, as with `%s`", other, branch, shellword.Join(rename))
		}
	}
	return found, err
}
