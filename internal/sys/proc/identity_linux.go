package proc

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// tick is the unit of /proc, whatever the kernel's own rate.
const tick = 10 * time.Millisecond

var bootID = sync.OnceValue(func() string {
	data, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(data))
})

// BootID names this boot, or is empty if the kernel will not say.
func BootID() string { return bootID() }

// ownProgram still works after an upgrade has replaced the file.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func readStatus(pid int) (status, error) {
	fd, err := unix.Open(procFile(pid, "stat"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return status{}, err
	}
	defer unix.Close(fd)
	var buf [1024]byte
	n, err := unix.Read(fd, buf[:])
	if err != nil {
		return status{}, err
	}
	return parseStatus(buf[:n])
}

func parseStatus(stat []byte) (status, error) {
	// Positions after the name, which can itself hold spaces and brackets.
	const state, parent, group, flags, threads, start = 0, 1, 2, 6, 17, 19
	const kernelThread = 0x200000 // PF_KTHREAD.
	open, end := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
	fields := strings.SplitN(strings.TrimSpace(string(stat[end+1:])), " ", start+2)
	if open < 0 || end < open || len(fields) <= start {
		return status{}, errors.New("its stat file is malformed")
	}
	s := status{name: string(stat[open+1 : end]), halted: fields[state] == "T"}
	// A process shows as a zombie once its first thread has ended, though others run.
	s.dead = fields[state] == "X" || fields[state] == "Z" && (fields[threads] == "1" || fields[threads] == "0")
	bits, _ := strconv.ParseUint(fields[flags], 10, 64)
	s.kernel = bits&kernelThread != 0
	var errs [3]error
	s.parent, errs[0] = strconv.Atoi(fields[parent])
	s.group, errs[1] = strconv.Atoi(fields[group])
	s.start, errs[2] = strconv.ParseUint(fields[start], 10, 64)
	return s, errors.Join(errs[:]...)
}

func startTime(token uint64) time.Time {
	var up unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &up) // Fails only for a bad clock or pointer.
	return time.Now().Add(time.Duration(token)*tick - time.Duration(up.Nano())).Round(0)
}

// namesThread reports a number that no process has, though /proc answers for
// it: threads draw theirs from the same pool.
func namesThread(pid int) bool { return errors.Is(unix.Tgkill(pid, pid, 0), unix.ESRCH) }

func listPIDs() ([]int, error) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	return numbers(names), err
}

// StartEnv is the environment that a process was started with, if it can be read.
func StartEnv(pid int) []string {
	data, _ := os.ReadFile(procFile(pid, "environ"))
	return strings.Split(string(data), "\x00")
}

// Cgroup returns a process's cgroup v2 path. Probe afterwards to be sure whose it was.
func Cgroup(pid int) (string, error) {
	data, err := os.ReadFile(procFile(pid, "cgroup"))
	if err != nil {
		return "", err
	}
	unified := slices.DeleteFunc(strings.Split(string(data), "\n"), func(line string) bool { return !strings.HasPrefix(line, "0::") })
	if len(unified) == 1 {
		if group := unified[0][len("0::"):]; path.IsAbs(group) && path.Clean(group) == group {
			return group, nil
		}
	}
	return "", fmt.Errorf("cannot place process %d: %w", pid, ErrNoCgroup)
}

// openPath names the file behind a process's descriptor, or is empty.
func openPath(pid, fd int) string {
	path, _ := os.Readlink(procFile(pid, "fd/"+strconv.Itoa(fd)))
	return path
}

// startArgs is a process's arguments, each with a NUL after it.
func startArgs(pid int) []byte {
	data, _ := os.ReadFile(procFile(pid, "cmdline"))
	return data
}

// children lists a process's children. The kernel keeps a list for each thread.
func children(pid int) (pids []int) {
	threads, _ := os.ReadDir(procFile(pid, "task"))
	for _, thread := range threads {
		data, _ := os.ReadFile(procFile(pid, "task/"+thread.Name()+"/children"))
		pids = append(pids, numbers(strings.Fields(string(data)))...)
	}
	return pids
}

func unitOf(pid int) Unit {
	data, _ := os.ReadFile(procFile(pid, "cgroup"))
	return unitIn(string(data))
}
