package fsys

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// OS is the real filesystem. It opens files by raw descriptor: os.File spends
// several system calls on the poller, which doubles the cost of a small file.
type OS struct{}

const (
	firstReadBytes = 4 << 10
	lockRetry      = 2 * time.Millisecond
)

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

// withFile opens path for the length of use. O_NONBLOCK keeps a stray FIFO
// from hanging the caller.
func withFile(op, path string, flags int, perm fs.FileMode, use func(fd int) error) error {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC|unix.O_NONBLOCK, uint32(perm.Perm()))
	if err != nil {
		return pathError("open", path, err)
	}
	err = use(fd)
	if closeErr := unix.Close(fd); err == nil {
		err = closeErr
	}
	return pathError(op, path, err)
}

// ReadFile implements FS.
func (o OS) ReadFile(path string, limit int) ([]byte, error) {
	data, err := o.ReadHead(path, limit+1)
	if len(data) > limit {
		return nil, pathError("read", path, ErrTooLarge)
	}
	return data, err
}

// ReadHead implements FS.
func (OS) ReadHead(path string, n int) ([]byte, error) {
	var data []byte
	err := withFile("read", path, unix.O_RDONLY, 0, func(fd int) error {
		var first [firstReadBytes]byte
		got, err := unix.Read(fd, first[:min(n, len(first))])
		if err != nil {
			return err
		}
		data = append([]byte{}, first[:got]...)
		if got == len(first) {
			// Room for the rest at once, and for the read that finds the end.
			var st unix.Stat_t
			if unix.Fstat(fd, &st) == nil && st.Size > int64(got) {
				data = slices.Grow(data, int(min(st.Size+1, int64(n)))-got)
			}
		}
		for got > 0 && len(data) < n {
			if len(data) < firstReadBytes {
				// A small file only needs its end confirmed: no room is grown for it.
				got, err = unix.Read(fd, first[:min(n-len(data), len(first))])
				data = append(data, first[:max(got, 0)]...)
			} else {
				data = slices.Grow(data, 1)
				got, err = unix.Read(fd, data[len(data):min(cap(data), n)])
				data = data[:len(data)+max(got, 0)]
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return data, nil
}

// ReadDir implements FS.
func (OS) ReadDir(path string) ([]Entry, error) {
	found, err := os.ReadDir(path)
	entries := make([]Entry, len(found))
	for i, e := range found {
		entries[i] = Entry{Name: e.Name(), Type: e.Type()}
	}
	return entries, err
}

// Stat implements FS.
func (OS) Stat(path string) (Info, error) { return describe(path, unix.Stat) }

// Lstat implements FS.
func (OS) Lstat(path string) (Info, error) { return describe(path, unix.Lstat) }

func describe(path string, stat func(string, *unix.Stat_t) error) (Info, error) {
	var st unix.Stat_t
	if err := stat(path, &st); err != nil {
		return Info{}, pathError("stat", path, err)
	}
	mode := fs.FileMode(st.Mode).Perm()
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	return Info{ //nolint:unconvert // The field widths differ by platform.
		Mode: mode, Size: st.Size, Device: uint64(st.Dev), Inode: st.Ino, Links: uint64(st.Nlink),
		Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano(),
	}, nil
}

// Resolve implements FS.
func (OS) Resolve(path string) (string, error) { return filepath.EvalSymlinks(path) }

// Create implements FS.
func (OS) Create(path string, data []byte, perm fs.FileMode) error {
	return withFile("write", path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, perm, func(fd int) error {
		for len(data) > 0 {
			n, err := unix.Write(fd, data)
			if err != nil {
				return err
			}
			data = data[n:]
		}
		return nil
	})
}

// Append implements FS.
func (OS) Append(path string, data []byte) (size int64, err error) {
	err = withFile("append to", path, unix.O_WRONLY|unix.O_CREAT|unix.O_APPEND, 0o600, func(fd int) error {
		n, err := unix.Write(fd, data)
		if err == nil && n < len(data) {
			err = unix.ENOSPC
		}
		if err == nil {
			size, err = unix.Seek(fd, 0, io.SeekCurrent)
		}
		return err
	})
	return size, err
}

// TempName implements FS.
func (OS) TempName(prefix string) string { return prefix + strconv.FormatUint(rand.Uint64(), 36) }

// Chmod implements FS.
func (OS) Chmod(path string, perm fs.FileMode) error { return os.Chmod(path, perm) }

// Mkdir implements FS.
func (OS) Mkdir(path string, perm fs.FileMode) error { return os.Mkdir(path, perm) }

// Rename implements FS.
func (OS) Rename(from, to string) error { return pathError("rename", to, unix.Rename(from, to)) }

// RenameNew implements FS.
func (OS) RenameNew(from, to string) error { return pathError("rename", to, renameNew(from, to)) }

// Exchange implements FS.
func (OS) Exchange(a, b string) error { return pathError("exchange", b, exchange(a, b)) }

// Remove implements FS.
func (OS) Remove(path string) error { return os.Remove(path) }

// Sync implements FS.
func (OS) Sync(path string) error { return withFile("sync", path, unix.O_RDONLY, 0, flush) }

// SyncVolume implements FS.
func (OS) SyncVolume(path string) error {
	return withFile("sync", path, unix.O_RDONLY, 0, flushVolume)
}

// Lock implements FS.
func (OS) Lock(ctx context.Context, path string, mode LockMode) (Unlock, error) {
	lock := flock.New(path)
	try, wait, block := lock.TryRLock, lock.TryRLockContext, lock.RLock
	if mode == Exclusive {
		try, wait, block = lock.TryLock, lock.TryLockContext, lock.Lock
	}
	held, err := try()
	if err == nil && !held && ctx.Done() == nil {
		// Polling would keep missing the short gaps between a busy supervisor's passes.
		err = block()
		held = err == nil
	} else if err == nil && !held {
		held, err = wait(ctx, lockRetry)
	}
	switch {
	case held:
		return func() { _ = lock.Close() }, nil
	case err == nil || errors.Is(err, ctx.Err()):
		return nil, pathError("lock", path, ErrLocked)
	}
	return nil, err
}
