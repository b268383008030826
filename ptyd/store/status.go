package store

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/ptyd/wire"
)

// Status is derived from the record and the kernel each time, never stored.
type Status string

// Only Exited and Vanished prove that the holder no longer runs a program.
const (
	Running Status = "running"
	Exited  Status = "exited"
	// Vanished means that the holder is gone and recorded no exit.
	Vanished Status = "vanished"
	Unknown  Status = "unknown"
)

// Dead reports whether the session has provably ended.
func (s Status) Dead() bool { return s == Exited || s == Vanished }

// Session is a record with its status.
type Session struct {
	ID     ID
	Status Status
	// PID is the holder's while it has the ID, as it does for a moment after
	// the exit. Otherwise it is 0.
	PID int
	// Problem says why the status is Unknown.
	Problem string
	Record
}

// Get examines one session. Its only error is ErrNotFound: any other trouble
// gives the status Unknown.
func (r Root) Get(id ID) (Session, error) {
	s, err := r.examine(id)
	for err == nil && s.Status == Vanished {
		// The holder may have recorded its exit and left since the record was read.
		earlier := s.Generation
		if s, err = r.examine(id); s.Generation == earlier {
			break
		}
	}
	if err != nil && !errors.Is(err, ErrNotFound) {
		s.Status, s.Problem, err = Unknown, err.Error(), nil
	}
	return s, err
}

func (r Root) examine(id ID) (Session, error) {
	rec, err := r.Read(id)
	s := Session{ID: id, Record: rec}
	if err != nil {
		return s, err
	}
	alive, err := r.holderAlive(id, rec)
	if alive {
		s.PID = rec.DaemonPID
	}
	switch {
	case rec.ExitCode != nil:
		s.Status, err = Exited, nil
	case alive:
		s.Status = Running
	default:
		s.Status = Vanished
	}
	return s, err
}

func (r Root) holderAlive(id ID, rec Record) (bool, error) {
	if rec.Protocol == 0 {
		return r.lockFreeHolderAlive(id, rec)
	}
	if held, err := r.held(id, rec.DaemonPID); held || err != nil || rec.ExitCode != nil {
		return held, err
	}
	// Someone may have deleted the lock's file from under a live holder.
	presence, err := rec.Holder().Probe()
	if presence == proc.Present && rec.Folder != "" && rec.Folder != r.Identity() {
		return false, errors.New("its record is a copy, and its holder serves another folder")
	}
	return presence == proc.Present, err
}

// Identity names the root's folder. A move keeps it, and a copy has another.
func (r Root) Identity() string {
	info, err := fsys.OS{}.Stat(string(r))
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Device, ":", info.Inode)
}

// lockFreeHolderAlive judges a record from a program that takes no lock.
func (r Root) lockFreeHolderAlive(id ID, rec Record) (bool, error) {
	conn, err := wire.Dial(fsys.NoWait(), r.Socket(id))
	switch {
	case err == nil:
		return true, conn.Close()
	case !wire.NobodyListens(err):
		return false, err
	case rec.DaemonPID > 0 && unix.Kill(rec.DaemonPID, 0) == nil:
		return false, errors.New("its socket is dead, but a process has its holder's PID")
	}
	return false, nil
}
