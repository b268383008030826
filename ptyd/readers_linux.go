package ptyd

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/ptyd/draft"
)

const (
	queuedInput  = unix.TIOCINQ
	maxLineBytes = 4095
	// These bound one look. Past them, nothing is known.
	maxThreads, maxWatched = 512, 1024
)

// readers says whether a process in the foreground waits for input, and names them all.
func (t *terminal) readers() (draft.Reading, []string) {
	look := readerLook{group: t.foreground(), reading: draft.NotReading}
	_ = unix.Fstat(t.slave, &look.terminal)
	switch canonical, _ := t.lineMode(); {
	case !canonical:
		look.reading = draft.MaybeReading // Only a whole line is at risk in the queue.
	case t.unread():
	default:
		// A blocked read holds a lock, on which even a read of nothing fails. With
		// input queued, our own hold on it could make the program miss that input.
		if _, err := unix.Read(t.probe, nil); errors.Is(err, unix.EAGAIN) {
			look.reading = draft.IsReading
		}
	}
	look.visit(os.Getpid())
	if look.names == nil {
		look.doubt()
	}
	return look.reading, look.names
}

// readerLook walks down from the holder, and so costs the same on any machine.
type readerLook struct {
	group    int
	terminal unix.Stat_t
	threads  int
	reading  draft.Reading
	names    []string
}

func (l *readerLook) doubt() {
	if l.reading == draft.NotReading {
		l.reading = draft.MaybeReading
	}
}

// text reads a file of /proc. Only one that has gone with its process leaves no doubt.
func (l *readerLook) text(dir, name string) string {
	data, err := fsys.OS{}.ReadHead(dir+"/"+name, 16<<10)
	if err != nil && unix.Access(dir, unix.F_OK) == nil {
		l.doubt()
	}
	return strings.TrimSpace(string(data))
}

func (l *readerLook) visit(pid int) {
	dir := "/proc/" + strconv.Itoa(pid)
	group, _ := unix.Getpgid(pid)
	threads, _ := os.ReadDir(dir + "/task")
	if l.threads += len(threads); l.threads > maxThreads {
		l.doubt()
		return
	}
	// A program's helpers share its group, but read and write pipes.
	if group == l.group && (l.isTerminal(dir, 0) || l.isTerminal(dir, 1)) {
		l.names = append(l.names, l.text(dir, "comm"))
	}
	for _, thread := range threads {
		task := dir + "/task/" + thread.Name()
		if group == l.group && l.reading == draft.NotReading && l.waits(task) {
			l.reading = draft.IsReading
		}
		for child := range strings.FieldsSeq(l.text(task, "children")) {
			if pid, err := strconv.Atoi(child); err == nil {
				l.visit(pid)
			}
		}
	}
}

// waits reports a thread that is blocked in a system call which input would end.
func (l *readerLook) waits(task string) bool {
	var call int
	var first, second int64
	if _, err := fmt.Sscanf(l.text(task, "syscall"), "%d %v %v", &call, &first, &second); err != nil {
		return false // It is running.
	}
	if runtime.GOARCH == "amd64" { // Its older forms of poll, select and epoll_wait begin with the same arguments.
		if same, ok := map[int]int{7: unix.SYS_PPOLL, 23: unix.SYS_PSELECT6, 232: unix.SYS_EPOLL_PWAIT}[call]; ok {
			call = same
		}
	}
	switch call {
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_SPLICE:
		return l.isTerminal(task, int(first))
	case unix.SYS_PSELECT6:
		set := l.memory(task, second, (min(first, maxWatched)+7)/8)
		for fd := range 8 * len(set) {
			if set[fd/8]>>(fd%8)&1 != 0 && l.isTerminal(task, fd) {
				return true
			}
		}
	case unix.SYS_PPOLL:
		for list := l.memory(task, first, min(second, maxWatched)*8); len(list) >= 8; list = list[8:] {
			if binary.NativeEndian.Uint16(list[4:])&unix.POLLIN != 0 && l.isTerminal(task, int(binary.NativeEndian.Uint32(list))) {
				return true
			}
		}
	case unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2:
		for line := range strings.Lines(l.text(task, fmt.Sprint("fdinfo/", first))) {
			var fd, events int
			if _, err := fmt.Sscanf(line, "tfd: %d events: %x", &fd, &events); err == nil && events&unix.EPOLLIN != 0 && l.isTerminal(task, fd) {
				return true
			}
		}
	case unix.SYS_IO_URING_ENTER:
		l.doubt()
	}
	return false
}

// memory reads the list of descriptors that a system call was given.
func (l *readerLook) memory(task string, address, size int64) []byte {
	if address == 0 || size <= 0 {
		return nil
	}
	data := make([]byte, size)
	fd, err := unix.Open(task+"/mem", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		_, err = unix.Pread(fd, data, address)
		_ = unix.Close(fd)
	}
	if err != nil {
		l.doubt()
		return nil
	}
	return data
}

// isTerminal knows the terminal also as /dev/tty. A process that hides its descriptors is taken to have it.
func (l *readerLook) isTerminal(dir string, fd int) bool {
	var file unix.Stat_t
	err := unix.Stat(dir+"/fd/"+strconv.Itoa(fd), &file)
	return errors.Is(err, unix.EACCES) ||
		err == nil && file.Mode&unix.S_IFMT == unix.S_IFCHR && (file.Rdev == l.terminal.Rdev || file.Rdev == unix.Mkdev(5, 0))
}
