package proc

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// peekZombie names a child that has ended, without collecting it.
func peekZombie() (pid int, found bool) {
	var info unix.Siginfo
	if unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != nil {
		return 0, false
	}
	// unix.Siginfo hides the union, which starts with the PID.
	child := (*struct {
		_   [3]int32
		_   [0]uintptr
		pid int32
	})(unsafe.Pointer(&info))
	return int(child.pid), child.pid != 0
}

func openQueue() (int, error) { return unix.EpollCreate1(unix.EPOLL_CLOEXEC) }

func subscribe(queue, pid int) (key int, err error) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0, err
	}
	event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT, Fd: int32(fd)}
	if err = unix.EpollCtl(queue, unix.EPOLL_CTL_ADD, fd, &event); err != nil {
		release(fd)
	}
	return fd, err
}

func release(key int) { _ = unix.Close(key) }

func awaitExits(queue int) (keys []int) {
	var events [64]unix.EpollEvent
	n, _ := unix.EpollWait(queue, events[:], -1) // Only a signal makes it fail.
	for i := range n {
		keys = append(keys, int(events[i].Fd))
	}
	return keys
}
