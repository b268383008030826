package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/human"
)

// submoduleRepositories is where, in a worktree's gitDir, Git keeps those of its submodules.
const submoduleRepositories = "modules"

// Remove deletes one of st2's worktrees and its branch, unless either holds
// work: then it returns why they stay. Nothing may be running there. It can be
// repeated after a kill. owner is the path of the agent's declaration.
func (c Checkout) Remove(ctx context.Context, owner string) (kept []string, err error) {
	if exists(c.Dir) {
		lock, err := lockFolder(c.Dir)
		if err != nil {
			return nil, fmt.Errorf("cannot remove %s: %w", c.Dir, err)
		}
		defer lock.Close()
	}
	if kept, err = c.holdings(ctx, owner); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		kept = append(kept, fmt.Sprintf("what it holds is unknown (%v)", err))
	}
	if len(kept) > 0 {
		return kept, nil
	}
	if err = c.discard(); err == nil {
		err = c.deleteBranch(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot remove %s: %w", c.Dir, err)
	}
	c.tidy()
	return nil, nil
}

// holdings lists what a removal would lose or disturb.
func (c Checkout) holdings(ctx context.Context, owner string) (held []string, err error) {
	g, head := inRepository(c.commonDir()), ""
	switch other := c.otherOwner(owner); {
	case other != "":
		return []string{"it belongs to the agent in " + other}, nil
	case c.gitDir == "" && exists(c.Dir):
		return []string{"Git does not know it as a worktree"}, nil
	case c.gitDir == "":
	case c.handMade(ctx):
		return []string{"st2 did not make it"}, nil
	case exists(filepath.Join(c.gitDir, "locked")):
		return []string{"it is locked"}, nil
	default:
		head = inRepository(c.gitDir).commit(ctx, "HEAD")
	}
	ref := headsPrefix + c.Branch()
	place, err := g.line(ctx, "for-each-ref", "--format=%(worktreepath)", ref)
	if err != nil {
		return nil, err
	} else if place != "" && (c.gitDir == "" || filepath.Join(place, ".git") != pointer(c.gitDir, "gitdir")) {
		held = append(held, "its branch is checked out in "+place)
	}
	base, baseCommit := c.base(ctx)
	// Work also counts as merged where the repository has since moved to another branch.
	revisions := strings.Fields(strings.Join([]string{head, g.commit(ctx, ref), "--not", baseCommit, inRepository(gitDirOf(c.repo)).commit(ctx, "HEAD")}, " "))
	count, err := g.line(ctx, slices.Concat([]string{"rev-list", "--count"}, revisions, []string{"--"})...)
	unmerged := 0
	if _, unread := fmt.Sscan(count, &unmerged); err != nil || unread != nil {
		return held, cmp.Or(err, unread)
	} else if unmerged > 0 {
		held = append(held, fmt.Sprintf("not merged into %s: %s", base, human.Count(unmerged, "commit")))
	}
	if !exists(c.Dir) {
		return held, nil
	}
	files, err := c.unsaved(ctx, head)
	return append(held, files...), err
}

func (c Checkout) unsaved(ctx context.Context, head string) (held []string, err error) {
	view, err := c.seal(ctx, head)
	if err != nil {
		return nil, err
	}
	defer view.close()
	paths, err := view.list(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", skipSubmodules)
	for i, row := range paths {
		paths[i] = row[min(len("XY "), len(row)):]
	}
	if len(paths) > 0 {
		held = append(held, "uncommitted: "+some(paths))
	}
	stamps, unread := c.unversioned(ctx, view)
	before := c.record().Unversioned
	maps.DeleteFunc(stamps, func(path, stamp string) bool { return before[path] == stamp })
	if len(stamps) > 0 {
		held = append(held, "changed where Git does not look: "+some(slices.Sorted(maps.Keys(stamps))))
	}
	return held, cmp.Or(err, unread)
}

// unversioned stamps what the branch does not cover: ignored files, and submodules with their repositories.
func (c Checkout) unversioned(ctx context.Context, view *sealed) (map[string]string, error) {
	paths, err := view.list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	places := map[string]string{".git/" + submoduleRepositories: filepath.Join(c.gitDir, submoduleRepositories)}
	for _, path := range append(paths, view.submodules...) {
		places[path] = filepath.Join(c.Dir, path)
	}
	if info, err := os.Lstat(filepath.Join(c.Dir, ".git")); err == nil && info.IsDir() { // A repository made in its place.
		places[".git"] = filepath.Join(c.Dir, ".git")
	}
	stamps := map[string]string{}
	for name, path := range places {
		stamp, unread := stampOf(path, strings.HasPrefix(name, ".git/"))
		if err = cmp.Or(err, unread); stamp != "" {
			stamps[name] = stamp
		}
	}
	return stamps, err
}

// stampOf digests the names, sizes and times of the files at or below root, and is empty if there is none.
// Looking at a repository rewrites its index, so that does not count there.
func stampOf(root string, repositories bool) (string, error) {
	digest, files := sha256.New(), 0
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || repositories && entry.Name() == "index" {
			return fsys.IgnoreMissing(err)
		}
		info, err := entry.Info()
		if err == nil {
			files++
			fmt.Fprintf(digest, "%q %d %d %d\n", strings.TrimPrefix(path, root), info.Size(), info.Mode(), info.ModTime().UnixNano())
		}
		return err
	})
	if files == 0 {
		return "", err
	}
	return hex.EncodeToString(digest.Sum(nil)[:16]), err
}

// discard deletes the worktree. It leaves its place in one step, so that a kill leaves none that looks edited.
func (c Checkout) discard() error {
	trash := filepath.Join(filepath.Dir(c.Dir), ".removed-"+filepath.Base(c.Dir))
	err := removeAll(trash)
	if err == nil {
		err = fsys.IgnoreMissing(os.Rename(c.Dir, trash))
	}
	if err == nil {
		err = removeAll(trash)
	}
	if err == nil && c.gitDir != "" {
		err = removeAll(c.gitDir)
	}
	return err
}

func (c Checkout) deleteBranch(ctx context.Context) (err error) {
	if g := inRepository(c.commonDir()); g.commit(ctx, headsPrefix+c.Branch()) != "" {
		_, err = g.run(ctx, "branch", "--delete", "--force", c.Branch())
	}
	return err
}

// tidy removes the worktree's folder and the one that holds it, if they are empty.
func (c Checkout) tidy() {
	_ = syscall.Rmdir(c.Dir)
	_ = syscall.Rmdir(filepath.Dir(c.Dir))
}

// removeAll also removes read-only folders, which package managers leave.
func removeAll(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // The removal reports what matters.
		}
		return nil
	})
	return os.RemoveAll(root)
}
