package store

import "golang.org/x/sys/unix"

// These locks belong to an open file, so goroutines exclude each other too.
const (
	setLock = unix.F_OFD_SETLK
	getLock = unix.F_OFD_GETLK
)

// replace renames from over to. It exchanges them where it can, because ext4
// answers a rename over a file by writing the new one out, which a record
// does not need.
func replace(from, to string) error {
	if unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_EXCHANGE) == nil {
		return unix.Unlink(from)
	}
	return unix.Rename(from, to)
}
