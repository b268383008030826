package disk

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/st2/st2/internal/sys/fsys"
)

// Process is one program's use of the disk. It owns the locks that it takes.
type Process struct {
	Name   string
	disk   *Disk
	boot   int
	killed bool
}

var _ fsys.FS = (*Process)(nil)

// Process starts a process. The name only helps a hook or a transcript.
func (d *Disk) Process(name string) *Process {
	d.mu.Lock()
	defer d.mu.Unlock()
	return &Process{Name: name, disk: d, boot: d.boot}
}

// Kill frees the process's locks and fails all its later steps with ErrKilled,
// so the code that it runs unwinds without cleaning anything up.
func (p *Process) Kill() {
	p.disk.mu.Lock()
	defer p.disk.mu.Unlock()
	p.kill()
}

func (p *Process) kill() {
	p.killed = true
	p.disk.release(func(h *hold) bool { return h.owner == p })
}

// Dead reports whether the process was killed or lost power.
func (p *Process) Dead() bool {
	p.disk.mu.Lock()
	defer p.disk.mu.Unlock()
	return p.dead()
}

func (p *Process) dead() bool { return p.killed || p.boot != p.disk.boot }

// call is a step under way. It holds the disk's mutex from begin to end.
type call struct {
	Step
	change Change
}

// begin asks the hook whether the step may go ahead.
func (p *Process) begin(op Op, path, to string) (call, error) {
	d, c := p.disk, call{Step: Step{p, op, path, to}}
	d.mu.Lock()
	var err error
	if hook := d.hook; hook != nil && !p.dead() {
		d.mu.Unlock()
		err = hook(c.Step)
		d.mu.Lock()
	}
	if p.dead() {
		return c, ErrKilled
	}
	if err != nil && errors.Is(err, ErrKilled) {
		p.kill()
	}
	return c, err
}

func (c *call) changed(op Op, path, to string) { c.change = Change{c.Process, op, path, to} }

func (c *call) end(err error) error {
	d := c.Process.disk
	notify := d.notify
	d.mu.Unlock()
	if notify != nil && c.change.Op != "" {
		notify(c.change)
	}
	if err != nil {
		return &fs.PathError{Op: string(c.Op), Path: c.Path, Err: err}
	}
	return nil
}

// hold is a lock on an inode, as with flock: it follows a rename, and two holds
// of one process exclude each other.
type hold struct {
	owner *Process
	node  *node
	mode  fsys.LockMode
}

func (d *Disk) release(gone func(*hold) bool) {
	d.holds = slices.DeleteFunc(d.holds, gone)
	if d.released != nil {
		close(d.released)
		d.released = nil
	}
}

// Lock implements fsys.FS. A single-threaded caller passes fsys.NoWait.
func (p *Process) Lock(ctx context.Context, path string, mode fsys.LockMode) (fsys.Unlock, error) {
	d := p.disk
	c, err := p.begin(Lock, path, "")
	if err != nil {
		return nil, c.end(err)
	}
	at, err := d.locate(path, follow)
	if err != nil {
		return nil, c.end(err)
	}
	if at.node == nil {
		at.node = d.add(at, 0o600)
		c.changed(Create, at.path, "")
	}
	want := &hold{p, at.node, mode}
	if err := c.end(d.acquire(ctx, want)); err != nil {
		return nil, err
	}
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.release(func(h *hold) bool { return h == want })
	}, nil
}

func (d *Disk) acquire(ctx context.Context, want *hold) error {
	blocks := func(h *hold) bool {
		return h.node == want.node && (h.mode == fsys.Exclusive || want.mode == fsys.Exclusive)
	}
	for slices.ContainsFunc(d.holds, blocks) {
		if ctx.Err() != nil {
			return fsys.ErrLocked
		}
		if d.released == nil {
			d.released = make(chan struct{})
		}
		released := d.released
		d.mu.Unlock()
		select {
		case <-released:
		case <-ctx.Done():
		}
		d.mu.Lock()
		if want.owner.dead() {
			return ErrKilled
		}
	}
	d.holds = append(d.holds, want)
	return nil
}
