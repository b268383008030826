package fsys

import "golang.org/x/sys/unix"

func renameNew(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

func exchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

// flush asks for F_FULLFSYNC, because fsync here stops at the drive's cache.
func flush(fd int) error {
	_, err := unix.FcntlInt(uintptr(fd), unix.F_FULLFSYNC, 0)
	return err
}

func flushVolume(fd int) error {
	if err := unix.Sync(); err != nil {
		return err
	}
	return flush(fd)
}
