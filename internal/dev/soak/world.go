//go:build linux

package soak

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
)

const (
	companion   = "st2-companion"
	diskOptions = "size=96m,mode=700"
	// commandLimit is spent only by a command that hangs.
	commandLimit = 3 * time.Minute
)

// world is the machine as st2 sees it. Its catalog, state and terminals share one small disk.
type world struct {
	options
	self, disk string
	scope      scope.Scope
	log        *os.File
	// canFill and canLimit are false where namespaces are not allowed.
	canFill, canLimit bool
	full              bool

	supervisor procID
	exited     chan error
}

func newWorld(o options) (*world, error) {
	w := &world{options: o, disk: filepath.Join(o.dir, "disk")}
	var err error
	if w.self, err = os.Executable(); err != nil {
		return nil, err
	}
	for _, sub := range []string{"disk", "bin", "marks"} {
		if err := os.Mkdir(filepath.Join(o.dir, sub), 0o700); err != nil {
			return nil, err
		}
	}
	if w.canFill = o.isolated && syscall.Mount("tmpfs", w.disk, "tmpfs", 0, diskOptions) == nil; !w.canFill {
		fmt.Println("skipped: the full filesystem, because no tmpfs can be mounted here")
	}
	if w.canLimit = o.isolated && limitInotify(8, 1024) == nil; !w.canLimit {
		fmt.Println("skipped: the inotify limits, because there is no user namespace to set them in")
	}
	w.scope = scope.Scope{Catalog: filepath.Join(w.disk, "cat"), Host: host, State: filepath.Join(w.disk, "st2")}
	w.log, err = os.OpenFile(filepath.Join(o.dir, "st2.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return w, err
}

// limitInotify sets the limits of the caller's user namespace, and of no other.
func limitInotify(instances, watches int) error {
	return errors.Join(
		os.WriteFile("/proc/sys/user/max_inotify_instances", []byte(strconv.Itoa(instances)), 0),
		os.WriteFile("/proc/sys/user/max_inotify_watches", []byte(strconv.Itoa(watches)), 0))
}

// note puts what the soak does among the supervisor's own lines.
func (w *world) note(format string, args ...any) {
	fmt.Fprintf(w.log, "--- %s %s\n", time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

// install replaces the binaries as a package manager does, under whatever runs them.
func (w *world) install(from string) error {
	for _, name := range []string{"pty", companion, "st2"} {
		data, err := os.ReadFile(filepath.Join(from, name))
		if name == companion && errors.Is(err, fs.ErrNotExist) {
			continue // The first release has none.
		} else if err != nil {
			return err
		}
		path := filepath.Join(w.dir, "bin", name)
		if err := errors.Join(os.WriteFile(path+".new", data, 0o755), os.Rename(path+".new", path)); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = w.dir
	cmd.Env = []string{
		"PATH=" + filepath.Join(w.dir, "bin") + ":/usr/bin:/bin",
		"HOME=" + w.disk, "XDG_STATE_HOME=" + w.disk, "CATALOG=" + w.scope.Catalog,
	}
	return cmd
}

// run runs st2 or pty to its end.
func (w *world) run(program string, args ...string) error {
	_, err := w.output(program, args...)
	return err
}

func (w *world) output(program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandLimit)
	defer cancel()
	var stderr bytes.Buffer
	cmd := w.command(ctx, filepath.Join(w.dir, "bin", program), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %q: %w: %s", program, args, err, bytes.TrimSpace(append(out, stderr.Bytes()...)))
		w.note("%v", err)
	}
	return out, err
}

// teamwork is false in an upgrade, since the first release has no sleep, schedules, jobs, inbox or page.
func (w *world) teamwork() bool { return w.first == "" }

// try runs an st2 command that may fail, but only on a full disk.
func (w *world) try(args ...string) error {
	if err := w.run("st2", args...); !w.full {
		return err
	}
	return nil
}

func (w *world) startSupervisor(descriptors int) error {
	w.note("start the supervisor with %d descriptors", descriptors)
	cmd := w.command(context.Background(), "/bin/sh", "-c",
		fmt.Sprintf("ulimit -n %d && exec st2 up --host %s --interval 10", descriptors, host))
	cmd.Stdout, cmd.Stderr = w.log, w.log
	if err := cmd.Start(); err != nil {
		return err
	}
	p, _ := readProcess(cmd.Process.Pid)
	exited := make(chan error, 1)
	w.supervisor, w.exited = p.procID, exited
	go func() { exited <- cmd.Wait() }()
	return nil
}

func (w *world) stopSupervisor(sig syscall.Signal) error {
	w.supervisor.signal(sig)
	w.supervisor = procID{}
	select {
	case status := <-w.exited:
		w.note("the supervisor has ended: %v", status)
		return nil
	case <-time.After(commandLimit):
		return fmt.Errorf("the supervisor outlived the signal %q", sig)
	}
}

// fair reports whether st2 can be expected to put things right.
func (w *world) fair() bool { return !w.full && w.supervisor != procID{} }

// fill takes all the space there is, including what has been freed since the last call.
func (w *world) fill() error {
	w.full = true
	f, err := os.OpenFile(filepath.Join(w.disk, "ballast"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = f.Write(block)
	}
	if errors.Is(err, syscall.ENOSPC) {
		return nil
	}
	return err
}

func (w *world) free() error {
	w.full = false
	return fsys.Discard(fsys.OS{}, filepath.Join(w.disk, "ballast"))
}

func (w *world) folder(a *agent) string {
	return filepath.Join(w.scope.Catalog, "agents", host, a.name)
}

func (w *world) file(a *agent) string { return filepath.Join(w.folder(a), "agent.kdl") }

// keepEvidence copies the disk, which ends with the namespace.
func (w *world) keepEvidence() {
	_ = w.free()
	_ = filepath.WalkDir(w.disk, func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			to := w.disk + ".kept" + path[len(w.disk):]
			_, _ = os.MkdirAll(filepath.Dir(to), 0o700), os.WriteFile(to, data, 0o600)
		}
		return nil
	})
}
