package proc

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/st2/st2/internal/sys/environ"
)

const (
	// CleanupLimit bounds the wait for a group that has been killed.
	CleanupLimit = 2 * time.Second
	// Scans this close together mean that many groups are ending at once.
	burstGap = 20 * time.Millisecond
	// A census is dropped long before its group numbers can come round again.
	censusLife = 500 * time.Millisecond
)

// SignalGroup signals the group that the process leads or led, unless its PID
// has gone to another process. A group's number is not reused while it has
// members, but is afterwards: stop calling this once the group was seen empty.
func (id ID) SignalGroup(sig syscall.Signal) error {
	if id.PID <= 1 || id.earlierBoot() {
		return nil
	}
	if presence, err := id.Probe(); err != nil || presence == Reused {
		return err
	}
	return kill(-id.PID, sig)
}

// GroupRemains reports whether a live process is in the group that the process
// leads or led. It costs one system call when not even a zombie is left.
func (id ID) GroupRemains() (bool, error) {
	members, err := id.members()
	return len(members) > 0, err
}

// GroupInherits reports whether a member of the group has all these environment entries.
func (id ID) GroupInherits(entries []string) bool {
	members, _ := id.members()
	return slices.ContainsFunc(members, func(pid int) bool { return environ.Holds(StartEnv(pid), entries) })
}

// EndGroup returns once the group is empty. It sends first, and SIGKILL after grace.
func (id ID) EndGroup(first syscall.Signal, grace time.Duration) error {
	if id.SignalGroup(first) == nil && id.awaitEmpty(grace) {
		return nil
	}
	err := id.SignalGroup(syscall.SIGKILL)
	if id.awaitEmpty(CleanupLimit) {
		return nil
	}
	return errors.Join(fmt.Errorf("cannot end process group %d within %s", id.PID, CleanupLimit), err)
}

// awaitEmpty polls, since the kernel has no event for an empty group.
func (id ID) awaitEmpty(limit time.Duration) bool {
	deadline := time.Now().Add(limit)
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 2*burstGap) {
		if left, err := id.GroupRemains(); err == nil && !left {
			return true
		}
		if time.Until(deadline) <= 0 {
			return false
		}
		time.Sleep(min(pause, time.Until(deadline)))
	}
}

// members lists some of the group's live processes: none only if there are none.
func (id ID) members() ([]int, error) {
	if id.PID <= 1 || errors.Is(syscall.Kill(-id.PID, 0), syscall.ESRCH) || id.earlierBoot() {
		return nil, nil
	}
	switch presence, err := id.Probe(); presence {
	case Present:
		return []int{id.PID}, nil
	case Gone:
		return latest.members(id.PID)
	default:
		return nil, err
	}
}

// census shares scans of the process table, so that ending n groups at once
// does not take n scans.
type census struct {
	sync.Mutex
	taken time.Time
	// live has an empty entry for a group of zombies, which can never refill.
	live map[int][]int
}

var latest census

func (c *census) members(group int) ([]int, error) {
	c.Lock()
	defer c.Unlock()
	age := time.Since(c.taken)
	if pids, seen := c.live[group]; seen && age < censusLife {
		if len(pids) == 0 || slices.ContainsFunc(pids, func(pid int) bool {
			s, err := readStatus(pid)
			return err == nil && !s.dead && s.group == group
		}) {
			return pids, nil
		}
	}
	live, err := scanGroups(func(other int) bool { return other == group || age < burstGap })
	if err != nil {
		return nil, fmt.Errorf("cannot list the processes: %w", err)
	}
	c.live, c.taken = live, time.Now()
	return live[group], nil
}

func scanGroups(wanted func(group int) bool) (map[int][]int, error) {
	live, seen := map[int][]int{}, map[int]bool{}
	// The second round finds the child of a member that forked and died during the first.
	for range 2 {
		pids, err := listPIDs()
		if err != nil {
			return nil, err
		}
		for _, pid := range pids {
			if seen[pid] {
				continue
			}
			seen[pid] = true
			group, err := syscall.Getpgid(pid)
			if err != nil || !wanted(group) {
				continue
			}
			members := live[group]
			if s, err := examine(pid); !s.dead && !errors.Is(err, ErrGone) {
				members = append(members, pid)
			}
			live[group] = members
		}
	}
	return live, nil
}

// numbers keeps the words that are numbers.
func numbers(words []string) []int {
	var list []int
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			list = append(list, n)
		}
	}
	return list
}
