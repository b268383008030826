package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/usage"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

const (
	// predecessorWait lets a driver that is being replaced finish.
	predecessorWait = 10 * time.Second
	maxLogBytes     = 1 << 20
)

// home is a task's private, host-local folder. One driver holds it at a time.
type home struct {
	// short leads to dir while this process lives, and fits a socket address.
	dir, short string
	log        *log.Logger
	undo       []func()
	meter      *usage.Meter
	budgets    *usage.Tally
}

func homeDir(s scope.Scope, task spec.RuntimeID) string {
	return filepath.Join(s.SupervisorDir(), "harnesses", "task-"+url.PathEscape(string(task)))
}

func openHome(c Config) (h *home, err error) {
	h = &home{dir: homeDir(c.Scope, c.Task)}
	if err := os.MkdirAll(h.dir, 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), predecessorWait)
	defer cancel()
	unlock, err := fsys.OS{}.Lock(ctx, filepath.Join(h.dir, "lock"), fsys.Exclusive)
	if errors.Is(err, fsys.ErrLocked) {
		return nil, fmt.Errorf("another driver is running task %s", c.Task)
	}
	if err != nil {
		return nil, err
	}
	var forget func()
	if h.short, forget, err = shortName(h.dir); err != nil {
		unlock()
		return nil, err
	}
	h.undo, h.log = []func(){forget, unlock}, log.New(io.Discard, "", log.LstdFlags)
	// A full disk must not keep the harness from starting.
	if file, err := os.OpenFile(filepath.Join(h.dir, "driver.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		h.log.SetOutput(cappedFile{file})
		h.undo = append(h.undo, func() { _ = file.Close() })
	}
	store := usage.Open(bus.Real(), c.Scope)
	if h.meter, err = store.Meter(c.Agent); err != nil {
		h.log.Print(err)
	}
	h.budgets = store.Tally()
	return h, nil
}

func (h *home) close() {
	for _, undo := range h.undo {
		undo()
	}
}

// cappedFile starts again when it is full.
type cappedFile struct{ file *os.File }

func (f cappedFile) Write(line []byte) (int, error) {
	if info, err := f.file.Stat(); err == nil && info.Size() > maxLogBytes {
		_ = f.file.Truncate(0)
	}
	return f.file.Write(line)
}
