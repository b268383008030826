package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

const (
	// supervisorLogBytes is the size at which the log replaces its one predecessor.
	supervisorLogBytes = 4 << 20
	// readyFD is the pipe on which a detached supervisor says that it has made its first pass.
	readyFD = 3
)

func supervisorLog(sc scope.Scope) string { return filepath.Join(sc.SupervisorDir(), "up.log") }

// DetachRequest is a resident supervisor in the background.
type DetachRequest struct {
	Place
	// Argv runs it: a program that calls Supervise, and reports to a Background.
	Argv []string
}

// Detached is a supervisor that has made its first pass.
type Detached struct {
	Catalog string    `json:"catalog"`
	Host    spec.Host `json:"host"`
	PID     int       `json:"pid"`
	Log     string    `json:"log"`
	// Output is what it has logged so far.
	Output string `json:"output"`
}

// Detach starts a supervisor in a session of its own, and waits for its first pass. If ctx ends first, it goes on.
func Detach(ctx context.Context, r DetachRequest) (Detached, error) {
	o, _, err := r.options(false)
	if err := cmp.Or(err, catalog.Require(fsys.OS{}, o.Scope.Catalog)); err != nil {
		return Detached{}, err
	}
	d := Detached{Catalog: o.Scope.Catalog, Host: o.Scope.Host, Log: supervisorLog(o.Scope)}
	if err := os.MkdirAll(filepath.Dir(d.Log), 0o700); err != nil {
		return d, fmt.Errorf("cannot make a folder for the log: %w", err)
	}
	log, err := os.OpenFile(d.Log, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return d, fmt.Errorf("cannot open the log: %w", err)
	}
	defer log.Close()
	before, _ := log.Seek(0, io.SeekEnd) // From the start, the output is only longer.
	ready, readyEnd, err := os.Pipe()
	if err != nil {
		return d, err
	}
	defer ready.Close()
	child := exec.Command(r.Argv[0], r.Argv[1:]...)
	child.Stdout, child.Stderr, child.ExtraFiles = log, log, []*os.File{readyEnd}
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(child.Start(), readyEnd.Close()); err != nil {
		return d, fmt.Errorf("cannot start the supervisor: %w", err)
	}
	d.PID = child.Process.Pid
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	defer context.AfterFunc(ctx, func() { _ = ready.Close() })()
	_, err = ready.Read(make([]byte, 1))
	if err != nil && ctx.Err() != nil {
		return d, fmt.Errorf("stopped waiting; the supervisor goes on as PID %d, and its log is %s", d.PID, d.Log)
	}
	if err != nil {
		err = cmp.Or(<-ended, errors.New("it was stopped before its first pass"))
	}
	output, _ := io.ReadAll(io.NewSectionReader(log, before, supervisorLogBytes)) // The log is named either way.
	if d.Output = string(output); err != nil {
		said := strings.TrimPrefix(strings.TrimSpace(d.Output), "Error: ")
		return d, fmt.Errorf("cannot start the supervisor: %s", cmp.Or(said, err.Error()))
	}
	return d, nil
}

// Background is a detached supervisor's side of Detach.
type Background struct {
	log   string
	ready *os.File
}

// EnterBackground must come before the first launch, which would inherit the pipe.
func EnterBackground(sc scope.Scope) *Background {
	syscall.CloseOnExec(readyFD)
	return &Background{supervisorLog(sc), os.NewFile(readyFD, "ready")}
}

// Logged follows the logging of each pass. The first that is whole ends Detach's wait.
func (b *Background) Logged(r messages.Report) {
	if b.ready != nil && (r.Full || r.Skipped != "") {
		_, _ = b.ready.Write([]byte{0}) // Nobody may be waiting any more.
		_ = b.ready.Close()
		b.ready = nil
	}
}

// MakeRoom comes before the logging of each pass, and keeps the log within its cap.
func (b *Background) MakeRoom() error {
	if b.ready != nil { // Detach is still reading this file.
		return nil
	}
	switch info, err := os.Stat(b.log); {
	case err != nil: // It was moved or deleted, so there is a new one to begin.
	case info.Size() < supervisorLogBytes:
		return nil
	default:
		if err := os.Rename(b.log, b.log+".1"); err != nil {
			return fmt.Errorf("cannot shorten the log: %w", err)
		}
	}
	log, err := proc.OpenLog(b.log)
	if err != nil {
		return err
	}
	defer log.Close()
	return errors.Join(unix.Dup2(int(log.Fd()), syscall.Stdout), unix.Dup2(int(log.Fd()), syscall.Stderr))
}
