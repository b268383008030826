package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/st2/st2/internal/sys/fsys"
)

// The control files, relative to the catalog.
const (
	ControlDir     = ".st2"
	LockFile       = ControlDir + "/catalog-authoring.lock"
	GenerationFile = ControlDir + "/catalog-generation"
	CommitFence    = ControlDir + "/catalog-generation-incomplete"
	ApplyFence     = ControlDir + "/catalog-apply-incomplete"
)

// A fence means that a writer stopped halfway, so the files prove nothing.
var (
	ErrApplyIncomplete  = errors.New("catalog apply is incomplete: finish it with `st2 catalog apply --resume`")
	ErrCommitIncomplete = errors.New("catalog declaration commit is incomplete: run the interrupted edit again")
)

// Generation counts the commits that st2 has made to a catalog.
type Generation uint64

// Lock takes the catalog's lock, waiting until ctx ends. It looks at no fence.
func Lock(ctx context.Context, f fsys.FS, root string, mode fsys.LockMode) (fsys.Unlock, error) {
	path := filepath.Join(root, LockFile)
	unlock, err := f.Lock(ctx, path, mode)
	if errors.Is(err, fs.ErrNotExist) {
		if err = f.Mkdir(filepath.Dir(path), 0o700); err == nil || errors.Is(err, fs.ErrExist) {
			unlock, err = f.Lock(ctx, path, mode)
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, Missing(root)
	case err != nil:
		return nil, fmt.Errorf("cannot lock the catalog: %w", err)
	}
	return unlock, nil
}

// Missing is the error for a root that is no folder.
func Missing(root string) error {
	return fmt.Errorf("cannot open the catalog %s: %w; name another with --catalog, or create it with `st2 init`", root, fs.ErrNotExist)
}

// LockShared takes a reader's lock, and fails if the catalog is fenced.
func LockShared(ctx context.Context, f fsys.FS, root string) (Generation, fsys.Unlock, error) {
	unlock, err := Lock(ctx, f, root, fsys.Shared)
	if errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission) {
		// A read-only catalog that no writer ever locked has none to wait for.
		if found, statErr := fsys.Exists(f, filepath.Join(root, LockFile)); statErr == nil && !found {
			unlock, err = func() {}, nil
		}
	}
	if err != nil {
		return 0, nil, err
	}
	var generation Generation
	if err = CheckFences(f, root); err == nil {
		generation, err = ReadGeneration(f, root)
	}
	if err != nil {
		unlock()
		return 0, nil, err
	}
	return generation, unlock, nil
}

// CheckFences returns ErrApplyIncomplete or ErrCommitIncomplete, in that order.
func CheckFences(f fsys.FS, root string) error {
	for _, fence := range []struct {
		path string
		err  error
	}{{ApplyFence, ErrApplyIncomplete}, {CommitFence, ErrCommitIncomplete}} {
		if found, err := fsys.Exists(f, filepath.Join(root, fence.path)); err != nil {
			return fmt.Errorf("cannot tell whether the catalog is whole: %w", err)
		} else if found {
			return fence.err
		}
	}
	return nil
}

// ReadGeneration returns zero before the first commit.
func ReadGeneration(f fsys.FS, root string) (Generation, error) {
	const longest = 64
	path := filepath.Join(root, GenerationFile)
	data, err := f.ReadFile(path, longest)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, fmt.Errorf("cannot read the catalog's count of commits: %w", err)
	}
	n, err := strconv.ParseUint(strings.TrimSpace(string(data)), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("cannot read the catalog's count of commits: %s must hold a number; remove it to count again from zero", path)
	}
	return Generation(n), nil
}

// Require fails, with the remedy, unless root is a folder.
func Require(f fsys.FS, root string) error {
	if info, err := f.Stat(root); err != nil || !info.Mode.IsDir() {
		return Missing(root)
	}
	return nil
}
