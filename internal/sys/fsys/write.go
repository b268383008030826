package fsys

import (
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"
)

// Write says how a whole file reaches its name.
type Write struct {
	// Perm is subject to the umask unless ExactPerm is set.
	Perm      fs.FileMode
	ExactPerm bool
	// Durable makes the file survive a power cut once the call returns.
	Durable bool
	// TempPrefix is the temporary's path without its unique suffix. The
	// default is ".tmp-" beside the target.
	TempPrefix string
}

// Replace puts data at path in one step: readers see the old file or the new.
func Replace(f FS, path string, data []byte, w Write) error {
	return w.place(f, path, data, f.Rename)
}

// Publish is Replace that fails with fs.ErrExist when the name is taken.
func Publish(f FS, path string, data []byte, w Write) error {
	return w.place(f, path, data, f.RenameNew)
}

func (w Write) place(f FS, path string, data []byte, rename func(from, to string) error) error {
	dir := filepath.Dir(path)
	if w.TempPrefix == "" {
		w.TempPrefix = filepath.Join(dir, ".tmp-")
	}
	temp := f.TempName(w.TempPrefix)
	err := f.Create(temp, data, w.Perm)
	if err == nil && w.ExactPerm {
		err = f.Chmod(temp, w.Perm)
	}
	if err == nil && w.Durable {
		err = f.Sync(temp)
	}
	if err == nil {
		err = rename(temp, path)
	}
	if err != nil {
		_ = f.Remove(temp) // Readers ignore a temporary that stays.
		return err
	}
	if w.Durable {
		return f.Sync(dir)
	}
	return nil
}

// MkdirAll creates a folder and its missing parents. With durable, each new
// name survives a power cut.
func MkdirAll(f FS, path string, perm fs.FileMode, durable bool) error {
	err := f.Mkdir(path, perm)
	parent := filepath.Dir(path)
	if errors.Is(err, fs.ErrNotExist) && parent != path {
		if err := MkdirAll(f, parent, perm, durable); err != nil {
			return err
		}
		err = f.Mkdir(path, perm)
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err == nil && durable:
		return f.Sync(parent)
	}
	return err
}

// Discard removes a file that may already be gone.
func Discard(f FS, path string) error {
	return IgnoreMissing(f.Remove(path))
}

// RemoveAll deletes a tree without following symlinks.
func RemoveAll(f FS, path string) error {
	info, err := f.Lstat(path)
	if err != nil {
		return IgnoreMissing(err)
	}
	if info.Mode.IsDir() {
		entries, err := f.ReadDir(path)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if err := RemoveAll(f, filepath.Join(path, e.Name)); err != nil {
				return err
			}
		}
	}
	return Discard(f, path)
}

// Exists tells a missing name from one that cannot be examined.
func Exists(f FS, path string) (bool, error) {
	_, err := f.Lstat(path)
	return err == nil, IgnoreMissing(err)
}

// IgnoreMissing turns "no such file" into success.
func IgnoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// IsAbsent reports that a path names nothing: it is missing, or a file stands
// where it needs a folder.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// KeepPrivate closes a folder, if it exists, to all but its owner.
func KeepPrivate(f FS, dir string) error {
	info, err := f.Stat(dir)
	if err == nil && info.Mode.IsDir() && info.Mode&0o077 != 0 {
		err = f.Chmod(dir, info.Mode.Perm()&0o700)
	}
	if IsAbsent(err) {
		return nil
	}
	return err
}
