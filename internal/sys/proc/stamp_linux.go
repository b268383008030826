package proc

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A stamp is the soft limit on file locks, which Linux passes on, shows to all
// and has not enforced since 2.4.25.

// stamp sets or removes that of a process. Under a hard limit it has none.
func stamp(pid int, s Stamp) {
	limit := unix.Rlimit{Cur: uint64(s), Max: unix.RLIM_INFINITY}
	if s == 0 {
		if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) != nil || limit.Cur < stampFloor || limit.Cur == limit.Max {
			return
		}
		limit.Cur = limit.Max
	}
	_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, &limit, nil)
}

// stampOf reads /proc, since prlimit refuses a program that has changed its group.
func stampOf(pid int) Stamp {
	limits, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/limits")
	_, row, _ := strings.Cut(string(limits), "Max file locks")
	soft, _, _ := strings.Cut(strings.TrimSpace(row), " ")
	if n, _ := strconv.ParseUint(soft, 10, 63); n >= stampFloor {
		return Stamp(n)
	}
	return 0
}
