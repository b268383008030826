// Package worktree gives an agent a Git worktree and a branch of its own, shows
// what it has done there, and removes both once they hold no work.
//
// An agent can write its worktree, and through Git the repository's settings.
// So nothing here runs a program that either of them names.
package worktree

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/st2/st2/internal/sys/fsys"
)

const (
	// folderSuffix makes the name of the folder, beside a repository, that holds its agents' worktrees.
	folderSuffix = ".worktrees"
	branchPrefix = "st2/"

	recordFile   = "st2.json"
	recordSchema = "st2.worktree.v1"
	recordBytes  = 64 << 20
	pointerBytes = 8 << 10
)

// ErrNoCheckout reports a folder that is in no Git repository.
var ErrNoCheckout = errors.New("it is not in a Git checkout")

// Checkout is a folder that Git manages.
type Checkout struct {
	Dir string
	// gitDir holds its HEAD and index. It is empty for a worktree that Git does not know.
	gitDir string
	// repo is the checkout or bare repository that one of st2's worktrees lies beside.
	repo string
}

// record is kept in a worktree's gitDir, and so goes with it. A worktree need not have one.
type record struct {
	Schema string `json:"schema"`
	// Owner is the declaration that it was made for.
	Owner string `json:"owner"`
	// Base is the full name of the branch that it started from.
	Base  string `json:"base,omitempty"`
	Ready bool   `json:"ready"`
	// Unversioned has a stamp for each thing that no commit covers, as it was before the agent came.
	Unversioned map[string]string `json:"unversioned,omitempty"`
}

// Open finds the checkout that a workspace is in. One of st2's worktrees is
// found from its repository's side, whatever its .git file says.
func Open(workspace string) (Checkout, error) {
	if !filepath.IsAbs(workspace) {
		return Checkout{}, ErrNoCheckout
	}
	if resolved, err := filepath.EvalSymlinks(workspace); err == nil {
		workspace = resolved
	}
	if repo, ours := strings.CutSuffix(filepath.Dir(workspace), folderSuffix); ours && gitDirOf(repo) != "" {
		return beside(repo, filepath.Base(workspace)), nil
	}
	for dir := workspace; exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".git")) {
			return Checkout{Dir: dir, gitDir: gitDirOf(dir)}, nil
		}
	}
	return Checkout{}, ErrNoCheckout
}

// beside places a worktree where neither Git nor an archived catalog will move it.
func beside(repo, name string) Checkout {
	c := Checkout{Dir: filepath.Join(repo+folderSuffix, name), repo: repo}
	known := filepath.Join(c.commonDir(), "worktrees")
	self := filepath.Join(c.Dir, ".git")
	if parent, err := filepath.EvalSymlinks(filepath.Dir(c.Dir)); err == nil {
		self = filepath.Join(parent, name, ".git")
	}
	claim := func(entry string) bool {
		if pointer(filepath.Join(known, entry), "gitdir") == self {
			c.gitDir = filepath.Join(known, entry)
		}
		return c.gitDir != ""
	}
	if !claim(name) { // Git numbers a name that is taken.
		entries, _ := os.ReadDir(known)
		for _, entry := range entries {
			claim(entry.Name())
		}
	}
	return c
}

// Ours reports whether the checkout is where st2 puts worktrees.
func (c Checkout) Ours() bool { return c.repo != "" }

// Branch is the one that st2 makes for the worktree.
func (c Checkout) Branch() string { return branchPrefix + filepath.Base(c.Dir) }

func (c Checkout) commonDir() string {
	if c.Ours() {
		return commonDirOf(gitDirOf(c.repo))
	}
	return commonDirOf(c.gitDir)
}

// gitDirOf takes the top of a checkout, or a bare repository. It returns "" for any other folder.
func gitDirOf(dir string) string {
	for _, candidate := range []string{pointer(dir, ".git"), filepath.Join(dir, ".git"), dir} {
		if candidate != "" && exists(filepath.Join(candidate, "HEAD")) {
			return candidate
		}
	}
	return ""
}

func commonDirOf(gitDir string) string {
	if common := pointer(gitDir, "commondir"); common != "" {
		return common
	}
	return gitDir
}

// pointer reads one of Git's files that hold a path, or returns "".
func pointer(dir, name string) string {
	data, err := fsys.OS{}.ReadFile(filepath.Join(dir, name), pointerBytes)
	path := strings.TrimRight(strings.TrimPrefix(string(data), "gitdir: "), "\r\n")
	if err != nil || path == "" {
		return ""
	} else if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// exists takes a path that cannot be looked at for one that is there.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil || errors.Is(err, fs.ErrPermission)
}

// record returns the zero value where there is none to read.
func (c Checkout) record() (r record) {
	if c.gitDir == "" {
		return r
	}
	data, err := fsys.OS{}.ReadFile(filepath.Join(c.gitDir, recordFile), recordBytes)
	if err != nil || json.Unmarshal(data, &r) != nil || r.Schema != recordSchema {
		return record{}
	}
	return r
}

func (c Checkout) save(r record) error {
	r.Schema = recordSchema
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return fsys.Replace(fsys.OS{}, filepath.Join(c.gitDir, recordFile), append(data, '\n'), fsys.Write{Perm: 0o600, Durable: true})
}

// handMade reports a worktree that is only in the place of one of st2's, as some editors put theirs.
func (c Checkout) handMade(ctx context.Context) bool {
	return c.gitDir != "" && c.record().Schema == "" && inRepository(c.gitDir).branch(ctx) != headsPrefix+c.Branch()
}

// otherOwner returns the declaration, if it is not this one and still exists, that the worktree was made for.
func (c Checkout) otherOwner(declaration string) string {
	if owner := c.record().Owner; owner != declaration && exists(owner) {
		return owner
	}
	return ""
}
