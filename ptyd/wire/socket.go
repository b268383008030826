package wire

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The sockets are made by hand because package net would add its start-up
// work and its data to every holder.

// MaxSocketPath is the longest socket path that every platform takes.
const MaxSocketPath = 104

const backlogRetry = 2 * time.Millisecond

// newDescriptors keeps a concurrent fork from inheriting what open returns.
func newDescriptors(open func() ([]int, error)) ([]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := open()
	if err != nil {
		return nil, err
	}
	for _, fd := range fds {
		unix.CloseOnExec(fd)
	}
	return fds, nil
}

// nonBlocking opens one descriptor for use with poll.
func nonBlocking(open func() (int, error)) (int, error) {
	fds, err := newDescriptors(func() ([]int, error) {
		fd, err := open()
		return []int{fd}, err
	})
	if err != nil {
		return -1, err
	}
	return fds[0], unix.SetNonblock(fds[0], true)
}

func newSocket() (int, error) { return unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0) }

// Listen returns a non-blocking listener that only its owner can reach.
func Listen(path string) (int, error) {
	fd, err := nonBlocking(newSocket)
	if err != nil {
		return -1, os.NewSyscallError("socket", err)
	}
	// Nobody can connect before listen, so the mode is right in time.
	if err = unix.Bind(fd, &unix.SockaddrUnix{Name: path}); err == nil {
		if err = unix.Chmod(path, 0o600); err == nil {
			err = unix.Listen(fd, unix.SOMAXCONN)
		}
	}
	if err != nil {
		_ = unix.Close(fd)
		return -1, &fs.PathError{Op: "listen", Path: path, Err: err}
	}
	return fd, nil
}

// Accept returns a non-blocking connection, or EAGAIN.
func Accept(listener int) (int, error) {
	return nonBlocking(func() (int, error) {
		fd, _, err := unix.Accept(listener)
		return fd, err
	})
}

// Dial connects to a socket. The file takes deadlines, and closing it ends a
// read in progress. ctx bounds only the wait for room in a full backlog.
func Dial(ctx context.Context, path string) (*os.File, error) {
	fd, err := nonBlocking(newSocket)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	for {
		err = unix.Connect(fd, &unix.SockaddrUnix{Name: path})
		if !errors.Is(err, unix.EAGAIN) || ctx.Err() != nil {
			break
		}
		time.Sleep(backlogRetry)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, &fs.PathError{Op: "connect", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// NobodyListens reports whether a Dial error proves that there is no listener.
func NobodyListens(err error) bool {
	return errors.Is(err, unix.ECONNREFUSED) || errors.Is(err, unix.ENOENT)
}

// Pair returns a connection's two ends: ours takes deadlines, and theirs is
// blocking, as a child process expects.
func Pair() (ours, theirs *os.File, err error) {
	fds, err := newDescriptors(func() ([]int, error) {
		fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		return fds[:], err
	})
	if err == nil {
		err = unix.SetNonblock(fds[0], true)
	}
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), nil
}
