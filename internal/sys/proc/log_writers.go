package proc

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// LogWriter is a process whose standard output or error is a task's log.
type LogWriter struct {
	// Log is the file's name in its folder.
	Log string
	// Leader leads its session. If that process has gone, only the PID is known.
	Leader ID
	// Env is the environment that the writer was started with.
	Env   []string
	start uint64
}

// LogWriters finds the processes that write to the logs in dir, oldest first.
func LogWriters(dir string) ([]LogWriter, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	pids, err := listPIDs()
	if err != nil {
		return nil, fmt.Errorf("cannot list the processes: %w", err)
	}
	var writers []LogWriter
	for _, pid := range pids {
		outputs := []string{openPath(pid, syscall.Stdout), openPath(pid, syscall.Stderr)}
		i := slices.IndexFunc(outputs, func(path string) bool { return filepath.Dir(path) == dir })
		if i < 0 {
			continue
		}
		w, err := logWriter(pid, filepath.Base(outputs[i]))
		if err == nil {
			writers = append(writers, w)
		} else if !errors.Is(err, ErrGone) && !errors.Is(err, syscall.ESRCH) {
			return nil, err
		}
	}
	slices.SortStableFunc(writers, func(a, b LogWriter) int { return cmp.Compare(a.start, b.start) })
	return writers, nil
}

func logWriter(pid int, log string) (LogWriter, error) {
	self, err := Identify(pid)
	if err != nil {
		return LogWriter{}, err
	}
	session, err := unix.Getsid(pid)
	if err != nil {
		return LogWriter{}, err
	}
	// A session's number is not reused while it has members.
	leader, err := Identify(session)
	if errors.Is(err, ErrGone) {
		err = nil
	}
	return LogWriter{Log: log, Leader: leader, Env: StartEnv(pid), start: self.Start}, err
}
