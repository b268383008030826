package proc

import (
	"errors"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// gateFD is the waiting process's end of its socket. It closes on exec.
const gateFD = 3

// Gate is a process that has its ID but has not run its program. If we die,
// it exits instead. Call exactly one of Open and Abandon.
type Gate struct {
	ID ID

	socket  int
	program string
	failure func() syscall.Errno
	// ran receives whether the program was executed.
	ran chan bool
}

// gateStarter starts a process that waits for one byte on socket. Once that
// has closed, failure gives any error that was not written to it.
type gateStarter func(l launch, socket int) (pid int, failure func() syscall.Errno, err error)

// Hold is Spawn in two steps, so that the process can be recorded between
// them. exited is called only if Open succeeds.
func Hold(c Command, exited func(Exit)) (*Gate, error) {
	l, err := c.resolve()
	if err != nil {
		return nil, err
	}
	start, ok := fastGate()
	if !ok {
		start = startPortableGate
	}
	return hold(l, start, exited)
}

func hold(l launch, start gateStarter, exited func(Exit)) (*Gate, error) {
	children := theReaper()
	ends, err := socketPair()
	if err != nil {
		return nil, l.failed(err)
	}
	pid, failure, err := start(l, ends[1])
	runtime.KeepAlive(l.stdio)
	_ = unix.Close(ends[1])
	g := &Gate{socket: ends[0], program: l.path, failure: failure, ran: make(chan bool, 1)}
	if err != nil {
		_ = unix.Close(g.socket)
		return nil, l.failed(err)
	}
	// Through g, the reaper keeps alive the memory that a waiting process reads.
	g.ID, err = children.adopt(pid, func(exit Exit) {
		if <-g.ran && exited != nil {
			exited(exit)
		}
	})
	if err != nil {
		g.Abandon()
		return nil, err
	}
	stamp(pid, StampFor(MarkIn(l.env).Launch))
	return g, nil
}

// Open returns once the program has been executed, or says why it was not.
func (g *Gate) Open() error {
	_, writeErr := unix.Write(g.socket, []byte{1})
	var err error
	if errno := g.finish(); errno != 0 {
		err = launch{path: g.program}.failed(errno)
	} else if writeErr != nil {
		err = launch{path: g.program}.failed(errors.New("its process was killed before it could start"))
	}
	g.ran <- err == nil
	return err
}

// Abandon makes the process exit without running its program.
func (g *Gate) Abandon() {
	_ = unix.Shutdown(g.socket, unix.SHUT_WR) // Fails only if it has gone already.
	_ = g.finish()
	g.ran <- false
}

// finish waits until the process has executed its program or ended.
func (g *Gate) finish() syscall.Errno {
	said, _ := readByte(g.socket)
	_ = unix.Close(g.socket)
	errno := max(syscall.Errno(said), g.failure())
	g.failure = nil
	return errno
}

func readByte(fd int) (b byte, ok bool) {
	for {
		var buf [1]byte
		if n, err := unix.Read(fd, buf[:]); !errors.Is(err, unix.EINTR) {
			return buf[0], n == 1
		}
	}
}

// startPortableGate waits in a second copy of this program, which costs milliseconds.
func startPortableGate(l launch, socket int) (int, func() syscall.Errno, error) {
	argv, err := reexec(gateMode, append([]string{l.path}, l.argv...))
	if err != nil {
		return 0, nil, err
	}
	l.path, l.argv = argv[0], argv
	pid, err := l.forkExec(uintptr(socket))
	return pid, func() syscall.Errno { return 0 }, err
}

func runGate(path string, argv []string) {
	if dir, err := os.Open("/dev/fd"); err == nil {
		names, _ := dir.Readdirnames(0)
		for _, fd := range numbers(names) {
			if fd > gateFD {
				unix.CloseOnExec(fd)
			}
		}
	}
	unix.CloseOnExec(gateFD)
	if _, open := readByte(gateFD); !open {
		return
	}
	// An ignored signal stays ignored after an exec, but a handled one is reset.
	signal.Notify(make(chan os.Signal, 1))
	errno, _ := errors.AsType[syscall.Errno](syscall.Exec(path, argv, os.Environ()))
	_, _ = unix.Write(gateFD, []byte{byte(errno)})
}
