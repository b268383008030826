package store

import (
	"errors"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Name is the right to create, replace or delete an ID's files. It is a kernel
// lock on the first byte of <id>.pid, so it ends with its owner.
//
// A holder also locks the byte at the offset of its own PID. That lets readers
// ask about one particular holder without taking anything, in a way that no
// reused PID, zombie, reboot or PID namespace can mislead.
type Name struct {
	root Root
	id   ID
	fd   int
	// serving is set once the pid file is this process's own.
	serving bool
}

func lockByte(fd int, command int, kind int16, offset int) (unix.Flock_t, error) {
	lock := unix.Flock_t{Type: kind, Start: int64(offset), Len: 1}
	err := unix.FcntlFlock(uintptr(fd), command, &lock)
	return lock, err
}

// openLocked opens path and applies lock to it. Owners delete and replace such
// files, so a lock counts only if the path still leads to it.
func openLocked(path string, flags int, lock func(fd int) error) (int, error) {
	for {
		fd, err := unix.Open(path, flags|unix.O_RDWR|unix.O_CREAT|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0o600)
		if err != nil {
			return -1, &fs.PathError{Op: "open", Path: path, Err: err}
		}
		if err = lock(fd); err == nil && leadsTo(path, fd) {
			return fd, nil
		}
		_ = unix.Close(fd)
		if err != nil {
			return -1, &fs.PathError{Op: "lock", Path: path, Err: err}
		}
	}
}

func leadsTo(path string, fd int) bool {
	var named, open unix.Stat_t
	return unix.Stat(path, &named) == nil && unix.Fstat(fd, &open) == nil && named.Ino == open.Ino
}

// Claim takes an ID, or fails at once with ErrInUse.
func (r Root) Claim(id ID) (*Name, error) {
	fd, err := openLocked(r.pidFile(id), 0, func(fd int) error {
		_, err := lockByte(fd, setLock, unix.F_WRLCK, 0)
		return err
	})
	if errors.Is(err, unix.EAGAIN) {
		return nil, InUse(id)
	}
	if err != nil {
		return nil, err
	}
	return &Name{root: r, id: id, fd: fd}, nil
}

// Serve declares this process to be the ID's holder.
func (n *Name) Serve() error {
	n.serving = true
	pid := os.Getpid()
	_, err := lockByte(n.fd, setLock, unix.F_WRLCK, pid)
	if err == nil && n.size() > 0 {
		err = unix.Ftruncate(n.fd, 0)
	}
	if err == nil {
		_, err = unix.Pwrite(n.fd, []byte(strconv.Itoa(pid)), 0)
	}
	if err != nil {
		return &fs.PathError{Op: "write", Path: n.root.pidFile(n.id), Err: err}
	}
	_ = unix.Unlink(n.root.Socket(n.id)) // A dead holder's, if any.
	return nil
}

func (n *Name) size() int64 {
	var st unix.Stat_t
	_ = unix.Fstat(n.fd, &st) // Cannot fail on an open file.
	return st.Size
}

// Erase deletes the record and the events. Release deletes the rest.
func (n *Name) Erase() error {
	n.serving = true
	edit, err := n.root.Edit(n.id, EditPatience)
	if err != nil {
		return err
	}
	defer edit.Close()
	return edit.Erase()
}

// Release gives the ID up. It leaves alone a pid file that another wrote.
func (n *Name) Release() {
	// If the folder was wiped meanwhile, these names may be another session's.
	ours := leadsTo(n.root.pidFile(n.id), n.fd)
	if ours && n.serving {
		_ = unix.Unlink(n.root.Socket(n.id))
	}
	if ours && (n.serving || n.size() == 0) {
		_ = unix.Unlink(n.root.pidFile(n.id))
	}
	_, _ = lockByte(n.fd, setLock, unix.F_UNLCK, 0) // A fork in progress may share the descriptor.
	_ = unix.Close(n.fd)
}

// held reports whether the holder with this PID still has the ID.
func (r Root) held(id ID, pid int) (bool, error) {
	fd, err := unix.Open(r.pidFile(id), unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if errors.Is(err, unix.ENOENT) {
		return false, nil
	}
	if err == nil {
		defer unix.Close(fd)
		var lock unix.Flock_t
		if lock, err = lockByte(fd, getLock, unix.F_RDLCK, pid); err == nil {
			return lock.Type != unix.F_UNLCK, nil
		}
	}
	return false, &fs.PathError{Op: "examine", Path: r.pidFile(id), Err: err}
}
