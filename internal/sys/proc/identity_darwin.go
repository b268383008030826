package proc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const halted, zombie = 4, 5 // SSTOP and SZOMB in sys/proc.h.

var bootID = sync.OnceValue(func() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
})

// BootID names this boot, or is empty if the kernel will not say.
func BootID() string { return bootID() }

func ownProgram() (string, error) { return os.Executable() }

func readStatus(pid int) (status, error) {
	list, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil {
		return status{}, err
	}
	if len(list) == 0 {
		return status{}, unix.ESRCH
	}
	p := &list[0]
	return status{
		name: unix.ByteSliceToString(p.Proc.P_comm[:]), parent: int(p.Eproc.Ppid), group: int(p.Eproc.Pgid),
		start: uint64(p.Proc.P_starttime.Nano() / int64(time.Microsecond)), dead: p.Proc.P_stat == zombie, halted: p.Proc.P_stat == halted,
	}, nil
}

func startTime(token uint64) time.Time { return time.UnixMicro(int64(token)) }

func namesThread(int) bool { return false }

func listPIDs() ([]int, error) {
	list, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	pids := make([]int, len(list))
	for i := range list {
		pids[i] = int(list[i].Proc.P_pid)
	}
	return pids, err
}

// StartEnv also holds the arguments, which the kernel gives in the same block.
func StartEnv(pid int) []string {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	return strings.Split(string(data), "\x00")
}

// Cgroup fails with errors.ErrUnsupported.
func Cgroup(int) (string, error) { return "", errors.ErrUnsupported }

// openPath is always empty: only libproc tells.
func openPath(int, int) string { return "" }

// startArgs is a process's arguments, each with a NUL after it. The kernel
// gives their number, the program's path, padding, and then the arguments.
func startArgs(pid int) []byte {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	if len(data) < 4 {
		return nil
	}
	_, rest, _ := bytes.Cut(data[4:], []byte{0})
	words := bytes.SplitAfter(bytes.TrimLeft(rest, "\x00"), []byte{0})
	return bytes.Join(words[:min(int(binary.NativeEndian.Uint32(data)), len(words))], nil)
}

// children is always empty: orphans go to launchd, so only their marks tell whose they are.
func children(int) []int { return nil }

func unitOf(int) Unit { return "" }
