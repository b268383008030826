package proc

import "golang.org/x/sys/unix"

// peekZombie cannot tell which child has ended, so each one is asked.
func peekZombie() (pid int, found bool) { return 0, true }

func openQueue() (int, error) { return unix.Kqueue() }

func subscribe(queue, pid int) (key int, err error) {
	change := unix.Kevent_t{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD | unix.EV_ONESHOT, Fflags: unix.NOTE_EXIT}
	_, err = unix.Kevent(queue, []unix.Kevent_t{change}, nil, nil)
	return pid, err
}

func release(int) {}

func awaitExits(queue int) (keys []int) {
	var events [64]unix.Kevent_t
	n, _ := unix.Kevent(queue, nil, events[:], nil) // Only a signal makes it fail.
	for i := range n {
		keys = append(keys, int(events[i].Ident))
	}
	return keys
}
