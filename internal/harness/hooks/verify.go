package hooks

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/st2/st2/internal/sys/fsys"
)

// ErrNotInstalled reports that this binary's set is absent.
var ErrNotInstalled = errors.New("this binary's hook set is not installed")

const maxFileBytes = 1 << 20

// VerifyOwn checks this binary's set, whichever the receipt selects, and
// returns its folder. The error says which command would help.
func VerifyOwn(f fsys.FS, root string) (string, error) {
	dir := SetDir(root)
	if exists, err := fsys.Exists(f, dir); !exists && err == nil {
		return "", fmt.Errorf("cannot verify the hooks in %s: %w: run `st2 hooks install`", root, ErrNotInstalled)
	}
	if err := own().check(f, dir); err != nil {
		return "", fmt.Errorf("cannot verify the hooks: the set is corrupt: %w: remove %s and run `st2 hooks install`", err, dir)
	}
	return dir, nil
}

// Verify is VerifyOwn, and also requires that the receipt selects the set.
func Verify(f fsys.FS, root string) (string, error) {
	dir, err := VerifyOwn(f, root)
	if err != nil {
		return "", err
	}
	switch r, err := readJSON[receipt](f, ReceiptPath(root)); {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("cannot verify the hooks: %s is missing: run `st2 hooks install`", ReceiptPath(root))
	case err != nil:
		return "", fmt.Errorf("cannot verify the hooks: %w: run `st2 hooks install --replace`", err)
	case !r.equal(own().manifest):
		return "", fmt.Errorf("cannot verify the hooks: %s selects %s, not this binary's %s: run `st2 hooks install`",
			ReceiptPath(root), r.Hookset, SetID())
	}
	return dir, nil
}

func (s set) check(f fsys.FS, dir string) error {
	switch m, err := readJSON[manifest](f, filepath.Join(dir, manifestName)); {
	case err != nil:
		return err
	case !m.equal(s.manifest):
		return fmt.Errorf("%s describes other files", manifestName)
	}
	for _, name := range slices.Sorted(maps.Keys(s.content)) {
		path := filepath.Join(dir, name)
		info, err := f.Lstat(path)
		if err != nil {
			return err
		}
		if !info.Mode.IsRegular() || info.Mode&0o111 != 0o111 {
			return fmt.Errorf("%s is not an executable file", name)
		}
		data, err := f.ReadFile(path, maxFileBytes)
		if err != nil {
			return err
		}
		if string(data) != s.content[name] {
			return fmt.Errorf("%s was changed", name)
		}
	}
	return nil
}

func (m manifest) equal(other manifest) bool {
	return m.Schema == other.Schema && m.Hookset == other.Hookset && m.Directory == other.Directory && maps.Equal(m.Files, other.Files)
}

func readJSON[T any](f fsys.FS, path string) (T, error) {
	var value T
	data, err := f.ReadFile(path, maxFileBytes)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("%s is unreadable: %w", path, err)
	}
	return value, nil
}
