//go:build linux

package soak

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// procID outlasts the reuse of a PID. Its zero value is no process.
type procID struct{ pid, start int }

// process is one row of /proc. It is read here, and not through the package
// that st2 uses, so that the two cannot share a mistake.
type process struct {
	procID
	name   string
	parent int
	zombie bool
	argv   []string
}

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func readProcess(pid int) (p process, found bool) {
	data, _ := os.ReadFile(procFile(pid, "stat"))
	opening, closing := bytes.IndexByte(data, '('), bytes.LastIndexByte(data, ')')
	if closing < 0 {
		return p, false
	}
	fields := strings.Fields(string(data[closing+1:]))
	p.pid, p.name, p.zombie = pid, string(data[opening+1:closing]), fields[0] == "Z" || fields[0] == "X"
	p.parent, _ = strconv.Atoi(fields[1])
	p.start, _ = strconv.Atoi(fields[19])
	return p, true
}

func (id procID) alive() bool {
	p, found := readProcess(id.pid)
	return found && p.procID == id && !p.zombie
}

func (id procID) signal(sig syscall.Signal) {
	// The handle is taken before the check, so it cannot name a later process.
	if handle, err := os.FindProcess(id.pid); err == nil {
		if id.alive() {
			_ = handle.Signal(sig)
		}
		_ = handle.Release()
	}
}

func (p process) String() string {
	return fmt.Sprintf("%d (%s, parent %d, zombie %t) %q", p.pid, p.name, p.parent, p.zombie, p.argv)
}

// procTable follows the descendants of root.
type procTable struct {
	root  int
	known map[int]process
}

func (t *procTable) scan() map[int]process {
	entries, _ := os.ReadDir("/proc")
	children := map[int][]process{}
	for _, e := range entries {
		if pid, err := strconv.Atoi(e.Name()); err == nil {
			if p, found := readProcess(pid); found {
				children[p.parent] = append(children[p.parent], p)
			}
		}
	}
	known := map[int]process{}
	for queue := children[t.root]; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		if old := t.known[p.pid]; old.procID == p.procID && old.name == p.name && len(old.argv) > 1 && old.argv[1] != "up" {
			p.argv = old.argv // A child of the supervisor has its arguments until it runs its own program.
		} else {
			data, _ := os.ReadFile(procFile(p.pid, "cmdline"))
			p.argv = strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
		}
		known[p.pid] = p
		queue = append(queue, children[p.pid]...)
	}
	t.known = known
	return known
}

// statusField reads one number from a process's status, or 0.
func statusField(pid int, name string) (n int) {
	data, _ := os.ReadFile(procFile(pid, "status"))
	_, rest, _ := strings.Cut(string(data), "\n"+name+":")
	_, _ = fmt.Sscan(rest, &n)
	return n
}
