package ptyd

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/st2/st2/ptyd/screen"
	"github.com/st2/st2/ptyd/store"
)

const (
	// Past maxInputBacklog, senders are made to wait. Nothing typed is dropped.
	maxInputBacklog = 64 << 10
	// Past maxReplyBacklog, a program that asks without reading gets no replies.
	maxReplyBacklog = 256 << 10
	// A read at least this long suggests that more output is ready.
	fullRead = 1 << 10
)

// terminal is the kernel's side: a PTY, and the input that it has not yet taken.
type terminal struct {
	// The slave stays open to show whether input has been read. It also means
	// that only the child's exit ends a session, whoever holds the terminal.
	master, slave int
	input         []byte
	// probe is the slave opened a second time, not to block. The program shares the first one's flags.
	probe int
	// packets: each read of the master begins with a status. flushed: one has told of discarded input.
	packets, flushed bool
}

func openTerminal(s *screen.Screen) (t terminal, err error) {
	master, slave, err := pty.Open()
	if err != nil {
		return t, fmt.Errorf("cannot open a terminal: %w", err)
	}
	// Bare copies keep the runtime's poller from waking at each byte.
	defer master.Close()
	defer slave.Close()
	bare := func(f *os.File, nonBlocking bool) (int, error) {
		fd, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 3)
		if err != nil {
			return -1, fmt.Errorf("cannot open a terminal: %w", err)
		}
		return fd, unix.SetNonblock(fd, nonBlocking)
	}
	if t.master, err = bare(master, true); err != nil {
		return t, err
	}
	if t.slave, err = bare(slave, false); err != nil {
		return t, err
	}
	if t.probe, err = unix.Open(slave.Name(), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0); err != nil {
		return t, fmt.Errorf("cannot open a terminal: %w", err)
	}
	t.resize(s)
	modes, err := unix.IoctlGetTermios(t.slave, getTermios)
	if err != nil {
		return t, err
	}
	modes.Iflag |= unix.IUTF8 // Backspace erases a whole character.
	return t, unix.IoctlSetTermios(t.slave, setTermios, modes)
}

func (t *terminal) spawn(d store.Definition, env []string) (int, error) {
	fd := uintptr(t.slave)
	attr := &syscall.ProcAttr{
		Dir: d.Cwd, Env: env, Files: []uintptr{fd, fd, fd},
		Sys: &syscall.SysProcAttr{Setsid: true, Setctty: true},
	}
	pid, err := syscall.ForkExec(d.Command, append([]string{d.Program}, d.Args...), attr)
	if errors.Is(err, unix.ENOEXEC) { // A script without #!, which shells run.
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", d.Command}, d.Args...), attr)
	}
	switch {
	case err == nil:
		return pid, nil
	case unix.Access(d.Cwd, unix.X_OK) != nil:
		return 0, store.Fail(store.ErrNoFolder, "cannot enter the working directory %s: %v", d.Cwd, err)
	case errors.Is(err, unix.ENOENT):
		return 0, store.Fail(store.ErrNoProgram, "Command not found: %s, or the interpreter that it names", d.Command)
	}
	return 0, fmt.Errorf("cannot run %s: %w", d.Command, err)
}

func (t *terminal) resize(s *screen.Screen) {
	rows, cols := s.Size()
	height, width := s.Pixels()
	_ = unix.IoctlSetWinsize(t.master, unix.TIOCSWINSZ, &unix.Winsize{Row: uint16(rows), Col: uint16(cols), Ypixel: uint16(height), Xpixel: uint16(width)})
}

// read gathers what is ready: the kernel hands over at most 4 KiB at a time.
func (t *terminal) read(buffer []byte) []byte {
	total := 0
	for len(buffer)-total >= fullRead {
		n, _ := unix.Read(t.master, buffer[total:])
		if t.packets && n > 0 {
			t.flushed = t.flushed || buffer[total]&unix.TIOCPKT_FLUSHREAD != 0
			n = copy(buffer[total:], buffer[total+1:total+n])
		}
		total += max(n, 0)
		if n < fullRead {
			break
		}
	}
	return buffer[:total]
}

func (t *terminal) write(data []byte) { t.input = append(t.input, data...) }

func (t *terminal) congested(limit int) bool { return len(t.input) > limit }

func (t *terminal) flush() {
	if len(t.input) == 0 {
		return
	}
	n, err := unix.Write(t.master, t.input)
	switch {
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
	case err != nil, n == len(t.input) && cap(t.input) > fullRead:
		t.input = nil
	case len(t.input)-n > fullRead:
		t.input = t.input[n:] // The kernel takes a few KiB at a time, and moving the rest each time would be quadratic.
	default:
		t.input = t.input[:copy(t.input, t.input[n:])]
	}
}

// lineMode reads how the kernel treats input. It fails only once the terminal is closed.
func (t *terminal) lineMode() (canonical, echo bool) {
	modes, err := unix.IoctlGetTermios(t.master, getTermios)
	if err != nil {
		return true, false
	}
	return modes.Lflag&unix.ICANON != 0, modes.Lflag&unix.ECHO != 0
}

// foreground is the process group that reads the terminal, or 0.
func (t *terminal) foreground() int {
	group, _ := unix.IoctlGetInt(t.master, unix.TIOCGPGRP)
	return group
}

// unread reports whether input waits for the program. Polling the slave, unlike
// asking for its count, first lets the kernel move along what was just written.
func (t *terminal) unread() bool {
	if len(t.input) > 0 {
		return true
	}
	slave := []unix.PollFd{{Fd: int32(t.slave), Events: unix.POLLIN}}
	_, err := unix.Poll(slave, 0)
	return err != nil || slave[0].Revents&(unix.POLLIN|unix.POLLHUP) == unix.POLLIN
}

func (t *terminal) close() {
	_ = unix.Close(t.slave)
	_ = unix.Close(t.probe)
	_ = unix.Close(t.master)
	*t = terminal{master: -1, slave: -1, probe: -1}
}
