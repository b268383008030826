package proc

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Companion is the program beside st2 that runs DING, the drivers and the hooks.
const Companion = "st2-companion"

// Member is a live process that we may signal, with all that tells whose it is.
type Member struct {
	ID             ID
	Name           string
	Session, Group int
	// Piped means that its input is known to be a pipe or socket. Hook means that it is `st2 hook`.
	Piped, Hook bool
	// Mark is its own, or else that of its nearest ancestor who has one.
	Mark Mark
	// Parent is its parent's PID, and Held means that this is a holder.
	Parent int
	Held   bool
	// Unit is the task's scope that it is in.
	Unit Unit
	// Stamp is read only where there is no Mark.
	Stamp Stamp
}

// Members lists the other processes, but for those that the caller knows.
// Each of these costs one system call, so a large fleet adds little.
func Members(known func(pid, session int) bool) ([]Member, error) {
	var members []Member
	seen, index := map[int]bool{os.Getpid(): true}, map[int]int{}
	// The second round finds the child of a process that forked and died during the first.
	for range 2 {
		pids, err := listPIDs()
		if err != nil {
			return nil, fmt.Errorf("cannot list the processes: %w", err)
		}
		for _, pid := range pids {
			if seen[pid] {
				continue
			}
			seen[pid] = true
			session, err := unix.Getsid(pid)
			if err != nil || known(pid, session) {
				continue
			}
			if id, s, ok := signallable(pid); ok && !s.kernel {
				index[pid] = len(members)
				input := openPath(pid, syscall.Stdin)
				members = append(members, Member{
					ID: id, Name: s.name, Session: session, Group: s.group, Parent: s.parent, Mark: markOf(pid), Unit: unitOf(pid),
					Piped: strings.HasPrefix(input, "pipe:") || strings.HasPrefix(input, "socket:"),
					Hook:  (s.name == "st2" || s.name == Companion) && bytes.Contains(startArgs(pid), []byte(s.name+"\x00hook\x00")),
				})
			}
		}
	}
	for i := range members {
		m := &members[i]
		m.Held = m.Mark.Generation != "" && isHolder(startArgs(m.Parent))
		for below := m; m.Mark == (Mark{}); {
			// A parent is never younger, which rules out a reused number.
			up, listed := index[below.Parent]
			if !listed || members[up].ID.Start > below.ID.Start {
				break
			}
			below = &members[up]
			m.Mark = below.Mark
		}
		if m.Mark == (Mark{}) {
			m.Stamp = stampOf(m.ID.PID)
		}
	}
	return members, nil
}

func signallable(pid int) (ID, status, bool) {
	if syscall.Kill(pid, 0) != nil {
		return ID{}, status{}, false
	}
	s, err := readStatus(pid)
	return ID{Boot: BootID(), PID: pid, Start: s.start}, s, err == nil && !s.dead
}

// Descendants lists the live processes below this one that come from a
// terminal's generation. It leaves out each other launch, with all below that.
func Descendants(generation string) []ID {
	var found []ID
	seen := map[int]bool{}
	// A process that dies during the walk hands its children to us, so we look again.
	for before := -1; before < len(seen); {
		before = len(seen)
		for todo := children(os.Getpid()); len(todo) > 0; todo = todo[1:] {
			pid := todo[0]
			if seen[pid] {
				continue
			}
			seen[pid] = true
			id, _, ok := signallable(pid)
			if mark := markOf(pid); ok && (mark.Generation == generation || mark == Mark{} && !writesTaskLog(pid)) {
				found, todo = append(found, id), append(todo, children(pid)...)
			}
		}
		if len(found) > 0 {
			break // The caller comes back until there is none.
		}
	}
	return found
}

// writesTaskLog tells an exec task that has cleared or overwritten its environment.
func writesTaskLog(pid int) bool {
	logs := filepath.Dir(openPath(pid, syscall.Stdout))
	return filepath.Base(logs) == "logs" && isFolder(filepath.Join(filepath.Dir(logs), ".st2"))
}
