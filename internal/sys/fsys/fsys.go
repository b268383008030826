// Package fsys is the one filesystem interface under the catalog, the bus and
// the process records. Each method is a single step, so a fake can fail, or
// lose power, between any two of them.
package fsys

import (
	"context"
	"errors"
	"io/fs"
	"time"
)

// FS is a filesystem addressed by absolute paths. Errors match the io/fs
// sentinels and syscall errors under errors.Is.
type FS interface {
	// ReadFile fails with ErrTooLarge when the file holds more than limit bytes.
	ReadFile(path string, limit int) ([]byte, error)
	// ReadHead returns at most the first n bytes.
	ReadHead(path string, n int) ([]byte, error)
	// ReadDir lists a folder in name order.
	ReadDir(path string) ([]Entry, error)
	Stat(path string) (Info, error)
	Lstat(path string) (Info, error)
	// Resolve follows every symlink in an existing path.
	Resolve(path string) (string, error)

	// Create writes a new file and fails if the name is taken. A crash can
	// leave it short, so shared names go through Replace or Publish.
	Create(path string, data []byte, perm fs.FileMode) error
	// Append adds to a file in one write, creating it with mode 0600, and
	// returns its new size. A failure can leave part of data there.
	Append(path string, data []byte) (size int64, err error)
	// TempName returns prefix plus a suffix that no other writer will pick.
	TempName(prefix string) string
	Chmod(path string, perm fs.FileMode) error
	Mkdir(path string, perm fs.FileMode) error
	Rename(from, to string) error
	// RenameNew is Rename that fails with fs.ErrExist rather than replace.
	RenameNew(from, to string) error
	// Exchange swaps two existing names in one step. A filesystem that cannot
	// fails with EINVAL or errors.ErrUnsupported.
	Exchange(a, b string) error
	// Remove deletes a file or an empty folder.
	Remove(path string) error
	// Sync makes a file's bytes, or a folder's names, survive a power cut.
	Sync(path string) error
	// SyncVolume is Sync of everything on the filesystem that holds path.
	SyncVolume(path string) error

	// Lock takes a BSD lock on path, creating it with mode 0600. It waits
	// until ctx ends and then fails with ErrLocked; one attempt is always made.
	Lock(ctx context.Context, path string, mode LockMode) (Unlock, error)
}

var (
	// ErrTooLarge reports a file past the reader's limit.
	ErrTooLarge = errors.New("file is too large")
	// ErrLocked reports a lock that another process still holds.
	ErrLocked = errors.New("locked by another process")
)

// Entry is one name in a folder. Type holds only the fs.ModeType bits.
type Entry struct {
	Name string
	Type fs.FileMode
}

// Info describes a file. Two equal values mean that it has not changed.
type Info struct {
	Mode          fs.FileMode
	Size          int64
	Device, Inode uint64
	Links         uint64
	// Modified and Changed are mtime and ctime in Unix nanoseconds.
	Modified, Changed int64
}

// ModTime is Modified as a time.
func (i Info) ModTime() time.Time { return time.Unix(0, i.Modified) }

// LockMode says whether others may hold the lock too.
type LockMode int

// Readers share a lock; a writer holds it alone.
const (
	Shared LockMode = iota
	Exclusive
)

// Unlock releases a lock.
type Unlock func()

// NoWait returns a context under which Lock makes only its first attempt.
func NoWait() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}
