//go:build linux

package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// children waits for every child, the orphans of daemons included. All that
// the benchmark starts therefore stays below it, and can be found and ended.
type children struct {
	mu      sync.Mutex
	waiting map[int]chan<- exit
}

type exit struct {
	at     time.Time
	status syscall.WaitStatus
}

func adoptOrphans() (*children, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("cannot adopt orphans: %w", err)
	}
	c := &children{waiting: map[int]chan<- exit{}}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	go func() {
		for range ended {
			for c.reap() {
			}
		}
	}()
	return c, nil
}

func (c *children) reap() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	var status syscall.WaitStatus
	pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
	if done, ok := c.waiting[pid]; ok {
		done <- exit{time.Now(), status}
		delete(c.waiting, pid)
	}
	return pid > 0
}

func (c *children) start(argv []string, attr *syscall.ProcAttr) (int, <-chan exit, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	pid, err := syscall.ForkExec(argv[0], argv, attr)
	if err != nil {
		return 0, nil, fmt.Errorf("cannot start %s: %w", argv[0], err)
	}
	done := make(chan exit, 1)
	c.waiting[pid] = done
	return pid, done, nil
}

// descendants lists the processes below this one, parents first.
func descendants() []int {
	below := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, e := range entries {
		if pid, err := strconv.Atoi(e.Name()); err == nil {
			stat, _ := os.ReadFile("/proc/" + e.Name() + "/stat")
			if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 {
				parent, _ := strconv.Atoi(string(fields[1]))
				below[parent] = append(below[parent], pid)
			}
		}
	}
	all := slices.Clone(below[os.Getpid()])
	for i := 0; i < len(all); i++ {
		all = append(all, below[all[i]]...)
	}
	return all
}

// killDescendants ends parents first, so that no supervisor restarts a task.
func killDescendants() {
	for pids := descendants(); len(pids) > 0; pids = descendants() {
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// pss returns the processes' proportional share of memory, in MiB.
func pss(pids []int) float64 {
	var kib float64
	for _, pid := range pids {
		rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		_, rest, _ := strings.Cut(string(rollup), "\nPss:")
		var own float64
		_, _ = fmt.Sscan(rest, &own) // One that has ended holds nothing.
		kib += own
	}
	return kib / 1024
}

// activity is how long threads have run, and how often they were scheduled.
type activity struct {
	cpu     time.Duration
	wakeUps int
}

func activityOf(pids []int) activity {
	var sum activity
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		for _, path := range threads {
			var ran, queued, turns int
			data, _ := os.ReadFile(path)
			_, _ = fmt.Sscan(string(data), &ran, &queued, &turns)
			sum.cpu += time.Duration(ran)
			sum.wakeUps += turns
		}
	}
	return sum
}
