package proc

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
)

// Exit is how a child ended. The zero value means that other code collected it.
type Exit struct {
	Known        bool
	Code, Signal int
}

// Err is nil for status 0.
func (e Exit) Err() error {
	switch {
	case !e.Known:
		return errors.New("ended with an unknown status")
	case e.Signal != 0:
		return fmt.Errorf("killed by signal %d", e.Signal)
	case e.Code != 0:
		return fmt.Errorf("exit status %d", e.Code)
	}
	return nil
}

// reaper collects this package's children, and leaves those of os/exec alone.
type reaper struct {
	wake chan os.Signal

	sync.Mutex
	children map[int]func(Exit)
	// stranger is set while a zombie that is not in children may be waiting.
	stranger bool
}

// theReaper must be running before the first child starts.
var theReaper = sync.OnceValue(func() *reaper {
	r := &reaper{wake: make(chan os.Signal, 1), children: map[int]func(Exit){}}
	signal.Notify(r.wake, syscall.SIGCHLD)
	go func() {
		for range r.wake {
			for r.reapNext() {
				runtime.Gosched() // The exit is acted on before the next search, which visits every child.
			}
		}
	}()
	return r
})

// adopt identifies a new child, which cannot vanish before it is registered.
func (r *reaper) adopt(pid int, exited func(Exit)) (ID, error) {
	id, err := Identify(pid)
	if err != nil {
		_, exited = syscall.Kill(pid, syscall.SIGKILL), nil
	}
	r.Lock()
	defer r.Unlock()
	r.children[pid] = exited
	if r.stranger {
		r.collect(pid)
	}
	return id, err
}

func (r *reaper) reapNext() (more bool) {
	pid, found := peekZombie()
	r.Lock()
	defer r.Unlock()
	if _, ours := r.children[pid]; ours && r.collect(pid) {
		return true
	}
	// Somebody else's zombie hides those behind it, so ask for each by name.
	if r.stranger = found; found {
		for pid := range r.children {
			r.collect(pid)
		}
	}
	return false
}

func (r *reaper) collect(pid int) bool {
	var status syscall.WaitStatus
	got, err := syscall.Wait4(pid, &status, syscall.WNOHANG, nil)
	var exit Exit
	switch {
	case got == pid && status.Signaled():
		exit = Exit{Known: true, Signal: int(status.Signal())}
	case got == pid && status.Exited():
		exit = Exit{Known: true, Code: status.ExitStatus()}
	case !errors.Is(err, syscall.ECHILD):
		return false
	}
	if exited := r.children[pid]; exited != nil {
		go exited(exit)
	}
	delete(r.children, pid)
	return true
}
