package eval

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// copyWorld copies the contents of a folder, with their modes. A repository
// cannot be committed inside another, so one named _git becomes .git.
func copyWorld(from, to string) error {
	entries, err := os.ReadDir(from)
	for _, e := range entries {
		name := e.Name()
		if name == "_git" {
			name = ".git"
		}
		if err := copyEntry(filepath.Join(from, e.Name()), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return err
}

func copyEntry(from, to string) error {
	info, err := os.Lstat(from)
	switch {
	case err != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	case info.IsDir():
		// Its owner can always write to the copy, if only to delete it.
		if err := os.Mkdir(to, info.Mode().Perm()|0o700); err != nil {
			return err
		}
		return copyWorld(from, to)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is no file, folder or symlink", from)
	}
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	return errors.Join(appendFile(out, from), out.Chmod(info.Mode().Perm()), out.Close())
}

func appendFile(out io.Writer, path string) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	_, err = io.Copy(out, in)
	return err
}
