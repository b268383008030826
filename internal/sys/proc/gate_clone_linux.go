//go:build amd64 || arm64

package proc

import (
	"math"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Go can neither fork nor pause between its vfork and exec, and starting a
// second Go program costs more than the task's own start. So the waiting
// process shares our memory, as after vfork, but does not suspend us. It runs
// no Go code and uses no stack: a loop in assembly makes a prepared list of
// system calls.

// call is one system call. The assembly knows this layout.
type call struct {
	number uintptr
	args   [4]uintptr
	// least is the lowest result that lets the list go on.
	least int64
}

// script is all the memory that a waiting process touches.
type script struct {
	// result is that of the call that ended the list.
	result int64
	calls  []call

	path, dir *byte
	argv, env []*byte
	files     unix.Rlimit
	// zeros serves as the default signal action and as the empty signal set.
	zeros    [4]uint64
	received byte
}

const (
	lastSignal     = 64
	signalSetBytes = 8
)

// cloneAndRun blocks every signal around a clone(CLONE_VM), so that no Go
// handler runs in the child. The child makes the calls until one fails, stores
// that result and exits. It returns the PID or a negated errno.
func cloneAndRun(calls *call, result *int64) int64

var fastGate = sync.OnceValues(func() (gateStarter, bool) {
	files, err := originalFileLimit()
	if err != nil || unix.CloseRange(math.MaxInt32, math.MaxInt32, 0) != nil { // New in Linux 5.9.
		return nil, false
	}
	return func(l launch, socket int) (int, func() syscall.Errno, error) {
		s := newScript(l, socket, files)
		// The child closes every descriptor but its own, so syscall.ForkLock is not needed.
		pid := cloneAndRun(&s.calls[0], &s.result)
		if errno := syscall.Errno(-pid); errno == unix.EINVAL || errno == unix.ENOSYS || errno == unix.EPERM {
			return startPortableGate(l, socket) // Emulators and sandboxes refuse a bare CLONE_VM.
		} else if pid < 0 {
			return 0, nil, syscall.Errno(-pid)
		}
		return int(pid), func() syscall.Errno { return syscall.Errno(-s.result) }, nil
	}, true
})

// originalFileLimit is the limit that we were started with. Go raises its own
// to one under the maximum and tells only its children the old one.
func originalFileLimit() (limit unix.Rlimit, err error) {
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil || limit.Cur != limit.Max-1 {
		return limit, err
	}
	pid, err := syscall.ForkExec("/bin/sh", []string{"sh", "-c", ""}, nil)
	if err != nil {
		return limit, err
	}
	err = unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &limit)
	_, _ = theReaper().adopt(pid, nil)
	return limit, err
}

// newScript is not inlined, which puts the script on the heap, where nothing moves.
//
//go:noinline
func newScript(l launch, socket int, files unix.Rlimit) *script {
	s := &script{files: files, calls: make([]call, 0, lastSignal+16)}
	// resolve has refused NUL bytes, which are all that these can fail on.
	s.path, _ = syscall.BytePtrFromString(l.path)
	s.dir, _ = syscall.BytePtrFromString(l.dir)
	s.argv, _ = syscall.SlicePtrFromStrings(l.argv)
	s.env, _ = syscall.SlicePtrFromStrings(l.env)

	s.add(0, unix.SYS_SETSID)
	// By way of high numbers, in case a stream is itself one of 0, 1 and 2.
	spare := max(l.stdio[0].Fd(), l.stdio[1].Fd(), l.stdio[2].Fd(), uintptr(socket), gateFD) + 1
	sources := [...]uintptr{l.stdio[0].Fd(), l.stdio[1].Fd(), l.stdio[2].Fd(), uintptr(socket)}
	for i, fd := range sources {
		if fd <= gateFD {
			s.add(0, unix.SYS_DUP3, fd, spare)
			sources[i], spare = spare, spare+1
		}
	}
	for i, fd := range sources[:gateFD] {
		s.add(0, unix.SYS_DUP3, fd, uintptr(i))
	}
	s.add(0, unix.SYS_DUP3, sources[gateFD], gateFD, unix.O_CLOEXEC)
	s.add(0, unix.SYS_CLOSE_RANGE, gateFD+1, math.MaxUint32)
	if l.dir != "" {
		s.add(0, unix.SYS_CHDIR, address(s.dir))
	}
	s.add(math.MinInt64, unix.SYS_PRLIMIT64, 0, unix.RLIMIT_NOFILE, address(&s.files))
	for sig := range uintptr(lastSignal) {
		s.add(math.MinInt64, unix.SYS_RT_SIGACTION, sig+1, address(&s.zeros), 0, signalSetBytes)
	}
	s.add(0, unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, address(&s.zeros), 0, signalSetBytes)
	s.add(1, unix.SYS_READ, gateFD, address(&s.received), 1)
	s.add(0, unix.SYS_EXECVE, address(s.path), address(&s.argv[0]), address(&s.env[0]))
	return s
}

func (s *script) add(least int64, number uintptr, args ...uintptr) {
	c := call{number: number, least: least}
	copy(c.args[:], args)
	s.calls = append(s.calls, c)
}

func address[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }
