package proc

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// The launch failures that callers tell apart.
var (
	ErrNoProgram = errors.New("no such program")
	ErrNoFolder  = errors.New("no such folder")
)

// Command is a process to start.
type Command struct {
	// Argv[0] is looked up on the PATH in Env, from Dir.
	Argv []string
	// Env is the whole environment. Nil means ours.
	Env []string
	// Dir defaults to our folder.
	Dir string
	// Wrapper goes before Argv, as a scope's does. Its first word is a path.
	Wrapper []string
	// A nil stream is the null device. The caller closes its own copies.
	Stdin, Stdout, Stderr *os.File
}

// launch is a Command with everything looked up.
type launch struct {
	path, dir string
	argv, env []string
	stdio     [3]*os.File
}

var nullDevice = sync.OnceValues(func() (*os.File, error) { return os.OpenFile(os.DevNull, os.O_RDWR, 0) })

func (c Command) resolve() (launch, error) {
	null, err := nullDevice()
	if err != nil {
		return launch{}, err
	}
	l := launch{dir: c.Dir, argv: c.Argv, env: c.Env}
	l.stdio = [3]*os.File{cmp.Or(c.Stdin, null), cmp.Or(c.Stdout, null), cmp.Or(c.Stderr, null)}
	if l.env == nil {
		l.env = os.Environ()
	}
	hasNUL := func(s string) bool { return strings.Contains(s, "\x00") }
	switch {
	case len(c.Argv) == 0:
		return l, errors.New("cannot run an empty command")
	case slices.ContainsFunc(l.argv, hasNUL) || slices.ContainsFunc(l.env, hasNUL):
		return l, fmt.Errorf("cannot run %q: an argument or a variable holds a NUL byte", c.Argv[0])
	case c.Dir != "" && !isFolder(c.Dir):
		return l, fmt.Errorf("cannot run %q in %s: %w", c.Argv[0], c.Dir, ErrNoFolder)
	}
	if l.path, err = LookPath(c.Argv[0], c.Dir, l.env); len(c.Wrapper) > 0 {
		var restore []string
		l.env, restore = lendBus(l.env, c.Argv[0])
		l.path, l.argv = c.Wrapper[0], slices.Concat(c.Wrapper, restore, c.Argv)
	}
	return l, err
}

func (l launch) failed(err error) error {
	if errors.Is(err, syscall.ENOENT) {
		return fmt.Errorf("cannot run %s: %w (check the interpreter on its first line, and for CRLF line ends)", l.path, err)
	}
	return fmt.Errorf("cannot run %s: %w", l.path, err)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// LookPath finds a program as a child would: on the PATH in env, and from the
// folder dir. It fails with ErrNoProgram.
func LookPath(program, dir string, env []string) (string, error) {
	search := "/usr/local/bin:/usr/bin:/bin"
	if i := slices.IndexFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") }); i >= 0 {
		search = cmp.Or(env[i][len("PATH="):], search)
	}
	if strings.Contains(program, "/") {
		search = ""
	}
	hint := ""
	for folder := range strings.SplitSeq(search, ":") {
		path := filepath.Join(folder, program)
		if !filepath.IsAbs(path) {
			path, _ = filepath.Abs(filepath.Join(dir, path)) // An empty path is not found.
		}
		switch err := unix.Access(path, unix.X_OK); {
		case err == nil && !isFolder(path):
			return path, nil
		case errors.Is(err, unix.EACCES):
			hint = " (" + path + " is not executable)"
		}
	}
	return "", fmt.Errorf("cannot run %q: %w%s", program, ErrNoProgram, hint)
}

// Spawn starts a session leader that outlives this process. exited, which may
// be nil, is called on its own goroutine, possibly before Spawn returns.
func Spawn(c Command, exited func(Exit)) (ID, error) {
	l, err := c.resolve()
	if err != nil {
		return ID{}, err
	}
	if start, ok := fastGate(); ok {
		gate, err := hold(l, start, exited)
		if err != nil {
			return ID{}, err
		}
		return gate.ID, gate.Open()
	}
	children := theReaper()
	pid, err := l.forkExec()
	if err != nil {
		return ID{}, l.failed(err)
	}
	return children.adopt(pid, exited)
}

func (l launch) forkExec(extra ...uintptr) (int, error) {
	files := append([]uintptr{l.stdio[0].Fd(), l.stdio[1].Fd(), l.stdio[2].Fd()}, extra...)
	return syscall.ForkExec(l.path, l.argv, &syscall.ProcAttr{Dir: l.dir, Env: l.env, Files: files, Sys: &syscall.SysProcAttr{Setsid: true}})
}
