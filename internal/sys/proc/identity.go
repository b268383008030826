// Package proc starts, identifies, watches and ends processes. Every process
// that it starts leads its own session, and is a durable task (Hold, Spawn), a
// bounded helper (Run) or a group that ends with its parent (Bind).
package proc

import (
	"errors"
	"fmt"
	"syscall"
	"time"
)

// ID names one process for ever. An empty Boot means the present one.
type ID struct {
	Boot string
	PID  int
	// Start is the kernel's start token: ticks since boot, or microseconds on macOS.
	Start uint64
}

// Presence is the kernel's answer about an ID.
type Presence int

// A zombie is Gone, and so is everything from an earlier boot.
const (
	Gone Presence = iota
	Present
	// Reused means that the PID now belongs to another process.
	Reused
	// Unknown always comes with an error.
	Unknown
)

// ErrGone reports a PID that no live process has.
var ErrGone = errors.New("no such process")

// status is what the kernel says of a PID.
type status struct {
	name          string
	parent, group int
	start         uint64
	dead, halted  bool
	// kernel marks a thread of the kernel's own.
	kernel bool
}

// examine is readStatus, with ErrGone only when that is proved.
func examine(pid int) (status, error) {
	if pid <= 0 {
		return status{}, ErrGone
	}
	s, err := readStatus(pid)
	if err == nil {
		return s, nil
	}
	if errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return s, ErrGone
	}
	return s, fmt.Errorf("cannot examine process %d: %w", pid, err)
}

// Halted reports a process that a signal has stopped, and that answers nothing until it is continued.
func Halted(pid int) bool {
	s, err := examine(pid)
	return err == nil && s.halted
}

// Identify names the process that has a PID now, which may be a zombie.
func Identify(pid int) (ID, error) {
	s, err := examine(pid)
	return ID{Boot: BootID(), PID: pid, Start: s.start}, err
}

// Lineage returns a process's short name and its parent's PID.
func Lineage(pid int) (name string, parent int, err error) {
	s, err := examine(pid)
	return s.name, s.parent, err
}

func (id ID) earlierBoot() bool { return id.Boot != "" && BootID() != "" && id.Boot != BootID() }

// Probe says whether the process still runs.
func (id ID) Probe() (Presence, error) {
	if id.earlierBoot() {
		return Gone, nil
	}
	switch s, err := examine(id.PID); {
	case errors.Is(err, ErrGone):
		return Gone, nil
	case err != nil:
		return Unknown, err
	case s.start != id.Start && namesThread(id.PID):
		return Gone, nil
	case s.start != id.Start:
		return Reused, nil
	case s.dead:
		return Gone, nil
	}
	return Present, nil
}

// StartedAt is when the process started, by the wall clock as it is set now.
func (id ID) StartedAt() time.Time { return startTime(id.Start) }

// Signal signals the process if it still runs, and otherwise nothing.
func (id ID) Signal(sig syscall.Signal) error {
	if presence, err := id.Probe(); presence != Present {
		return err
	}
	return kill(id.PID, sig)
}

func kill(target int, sig syscall.Signal) error {
	if err := syscall.Kill(target, sig); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("cannot signal process %d: %w", max(target, -target), err)
	}
	return nil
}
