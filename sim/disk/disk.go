// Package disk is an in-memory filesystem that can fail any step, kill its
// caller there, or lose power. Used from one goroutine, it repeats exactly.
//
// Modes are kept but not enforced; a Hook can answer EACCES instead.
package disk

import (
	"errors"
	"slices"
	"sync"
	"time"
)

// Disk holds the files. They are reached through a Process.
type Disk struct {
	mu       sync.Mutex
	now      func() time.Time
	root     *node
	inodes   uint64
	temps    uint64
	boot     int
	unsynced []move
	holds    []*hold
	released chan struct{} // Made by a waiter, closed when any lock is freed.
	hook     Hook
	notify   func(Change)
}

// New returns an empty disk whose files take their times from now.
func New(now func() time.Time) *Disk {
	d := &Disk{now: now}
	d.root = d.newNode(dirMode)
	return d
}

// Op names a kind of step.
type Op string

// The steps. Those from Create on change the disk.
const (
	Read    Op = "read"
	ReadDir Op = "readdir"
	Stat    Op = "stat"
	Lock    Op = "lock"
	Create  Op = "create"
	Write   Op = "write"
	Mkdir   Op = "mkdir"
	Chmod   Op = "chmod"
	Rename  Op = "rename"
	Remove  Op = "remove"
	Sync    Op = "sync"
)

// Writes reports whether the step changes the disk, or what a power cut leaves of it.
func (o Op) Writes() bool { return o != Read && o != ReadDir && o != Stat && o != Lock }

// Step is one call that a process is about to make. To is a rename's new name.
type Step struct {
	Process  *Process
	Op       Op
	Path, To string
}

// Hook runs before every step and may itself use the disk. An error, such as
// syscall.ENOSPC or syscall.EIO, fails the step; ErrKilled also kills the
// process. A failed step changes nothing unless the error comes from Torn.
type Hook func(Step) error

// ErrKilled is the result of every step of a dead process.
var ErrKilled = errors.New("process was killed")

// Torn fails a Create with err after its first n bytes are written. Any other
// step just fails.
func Torn(n int, err error) error { return tornError{n, err} }

type tornError struct {
	kept int
	err  error
}

func (e tornError) Error() string { return e.err.Error() }
func (e tornError) Unwrap() error { return e.err }

// Change is a finished Create, Write, Mkdir, Chmod, Rename or Remove. Its paths
// hold no symlinks.
type Change Step

// SetHook replaces the hook; nil removes it.
func (d *Disk) SetHook(hook Hook) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hook = hook
}

// OnChange replaces the function that hears of each change. It runs on the
// writer's goroutine and may use the disk. A power cut is not reported.
func (d *Disk) OnChange(notify func(Change)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.notify = notify
}

// Clone copies the files and what is unsynced about them. The copy shares the
// clock, and has no processes, locks, hook or listener.
func (d *Disk) Clone() *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	copies := cloner{}
	c := &Disk{now: d.now, root: copies.of(d.root), inodes: d.inodes, temps: d.temps}
	for _, m := range d.unsynced {
		m.from.dir, m.to.dir = copies.of(m.from.dir), copies.of(m.to.dir)
		m.node, m.replaced = copies.of(m.node), copies.of(m.replaced)
		c.unsynced = append(c.unsynced, m)
	}
	return c
}

type cloner map[*node]*node

func (c cloner) of(n *node) *node {
	if n == nil || c[n] != nil {
		return c[n]
	}
	twin := *n // Content is never changed in place, so the twins share it.
	twin.data, twin.saved.data = slices.Clip(n.data), slices.Clip(n.saved.data)
	c[n] = &twin
	twin.children = make([]child, len(n.children))
	for i, e := range n.children {
		twin.children[i] = child{e.name, c.of(e.node)}
	}
	return &twin
}
