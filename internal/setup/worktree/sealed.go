package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
)

const indexBytes = 1 << 30

// inertSettings say how to read a checkout's files, and name no program.
var inertSettings = []string{
	"core.autocrlf", "core.eol", "core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode", "core.excludesfile",
}

// sealed is a checkout seen through a Git folder of our own, with the
// repository's objects and a copy of the index. Git never reads the
// repository's settings there, and nothing that it writes reaches the agent.
//
// Its commands must stay out of submodules, which have settings of their own:
// status and diff take skipSubmodules, and add is never used.
type sealed struct {
	git
	dir, scratch string
	submodules   []string
}

const skipSubmodules = "--ignore-submodules=dirty"

// seal returns a view whose HEAD is the commit head. The caller closes it.
func (c Checkout) seal(ctx context.Context, head string) (*sealed, error) {
	// Sandboxes let agents write the temporary folder. A caller that cannot write the state folder is in one itself.
	scratch, err := os.MkdirTemp(scope.State(), "git-")
	if err != nil {
		if scratch, err = os.MkdirTemp("", "st2-git-"); err != nil {
			return nil, err
		}
	}
	s := &sealed{git: inCheckout(scratch, c.Dir), dir: c.Dir, scratch: scratch}
	s.env = []string{"GIT_OBJECT_DIRECTORY=" + filepath.Join(c.commonDir(), "objects")}
	settings, err := inRepository(c.gitDir).settings(ctx)
	for _, each := range settings {
		if slices.Contains(inertSettings, each.key) {
			s.git = s.with("-c", each.key+"="+each.value)
		}
	}
	if err = cmp.Or(err, s.furnish(c, head), s.copyIndex(c.gitDir)); err == nil {
		err = s.readIndex(ctx)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *sealed) close() { _ = os.RemoveAll(s.scratch) }

func (s *sealed) furnish(c Checkout, head string) error {
	config := "[core]\nrepositoryformatversion = 1\nsplitIndex = false\nuntrackedCache = false\nsparseCheckout = false\n"
	if len(head) == 2*sha256.Size {
		config += "[extensions]\nobjectformat = sha256\n"
	}
	info := func(name string) string {
		data, _ := fsys.OS{}.ReadFile(filepath.Join(c.commonDir(), "info", name), recordBytes)
		return string(data) + "\n"
	}
	write := func(name, text string) error {
		return os.WriteFile(filepath.Join(s.scratch, name), []byte(text), 0o600)
	}
	return cmp.Or(
		os.Mkdir(filepath.Join(s.scratch, "refs"), 0o700), os.Mkdir(filepath.Join(s.scratch, "info"), 0o700),
		write("HEAD", head+"\n"), write("config", config), write("info/exclude", info("exclude")),
		// This outranks every .gitattributes. The user's own filters could run a script in the checkout.
		write("info/attributes", info("attributes")+"* -filter\n"),
	)
}

// copyIndex keeps the file's time, by which Git knows the entries that it must not take on trust.
func (s *sealed) copyIndex(gitDir string) error {
	entries, err := os.ReadDir(gitDir)
	for _, entry := range entries {
		if name := entry.Name(); name == "index" || strings.HasPrefix(name, "sharedindex.") {
			info, unseen := entry.Info()
			data, unread := fsys.OS{}.ReadFile(filepath.Join(gitDir, name), indexBytes)
			if err := cmp.Or(unseen, unread); err != nil {
				return err
			}
			to := filepath.Join(s.scratch, name)
			err = errors.Join(err, os.WriteFile(to, data, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
		}
	}
	return err
}

// readIndex finds the submodules, and makes Git look at the files that it was told to overlook.
func (s *sealed) readIndex(ctx context.Context) error {
	entries, err := s.list(ctx, "ls-files", "-z", "-v", "--stage")
	var overlooked []string
	for _, line := range entries {
		tag, entry, _ := strings.Cut(line, " ")
		switch _, path, _ := strings.Cut(entry, "\t"); {
		case strings.HasPrefix(entry, "160000 "):
			s.submodules = append(s.submodules, path)
		case tag == "h" || strings.EqualFold(tag, "s") && exists(filepath.Join(s.dir, path)):
			overlooked = append(overlooked, entry)
		}
	}
	return cmp.Or(err, s.enter(ctx, overlooked))
}

// enter writes index entries that match no file, so that Git reads the files.
func (s *sealed) enter(ctx context.Context, entries []string) error {
	if len(entries) == 0 {
		return nil
	}
	_, err := s.fed(entries).run(ctx, "update-index", "-z", "--add", "--replace", "--index-info")
	return err
}

// trackNew makes diffs show the files that are neither tracked nor ignored. It returns the repositories among them.
func (s *sealed) trackNew(ctx context.Context, anyObject string) (nested []string, err error) {
	paths, err := s.list(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	var entries []string
	for _, path := range paths {
		if strings.HasSuffix(path, "/") {
			nested = append(nested, path)
		} else {
			entries = append(entries, fmt.Sprintf("100644 %s 0\t%s", anyObject, path))
		}
	}
	return nested, cmp.Or(err, s.enter(ctx, entries))
}
