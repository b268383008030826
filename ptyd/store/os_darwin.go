package store

import "golang.org/x/sys/unix"

// F_OFD_SETLK and F_OFD_GETLK, which package unix lacks for macOS.
const (
	setLock = 90
	getLock = 92
)

func replace(from, to string) error { return unix.Rename(from, to) }
