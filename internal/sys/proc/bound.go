package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// The first arguments of a re-executed program.
const (
	gateMode     = "--proc-gate"
	guardianMode = "--proc-guardian"
)

const (
	// boundGrace separates SIGTERM from SIGKILL for a parent-bound group.
	boundGrace = time.Second
	// teardownLimit keeps a guardian from living for ever.
	teardownLimit = 2 * time.Minute
)

var mainCalled bool

// Main must come first in the main (or TestMain) of a program that calls Hold,
// Bind or Guard. It does not return in a copy that they started.
func Main() {
	mainCalled = true
	switch args := os.Args; {
	case len(args) > 3 && args[1] == gateMode:
		runGate(args[2], args[3:])
		os.Exit(127)
	case len(args) > 3 && args[1] == guardianMode:
		runGuardian(args[2], args[3], args[4:])
		os.Exit(0)
	}
}

func reexec(mode string, args []string) ([]string, error) {
	if !mainCalled {
		return nil, errors.New("this program has not called proc.Main")
	}
	self, err := ownProgram()
	return append([]string{self, mode}, args...), err
}

// Guardian is a process that cleans up if this one dies, however that happens.
type Guardian struct {
	// pipe is a bare descriptor, since a finalizer that closed it would look like our death.
	pipe    int
	dismiss sync.Once
	gone    chan Exit
}

// Guard starts a guardian. At our death it ends leader's group, and then runs
// teardown. Either may be zero.
func Guard(leader ID, teardown Command) (*Guardian, error) {
	argv, err := reexec(guardianMode, append([]string{strconv.Itoa(leader.PID), strconv.FormatUint(leader.Start, 10)}, teardown.Argv...))
	if err != nil {
		return nil, fmt.Errorf("cannot start a guardian: %w", err)
	}
	ends, err := socketPair()
	if err != nil {
		return nil, fmt.Errorf("cannot start a guardian: %w", err)
	}
	g := &Guardian{pipe: ends[0], gone: make(chan Exit, 1)}
	teardown.Argv, teardown.Stdin = argv, os.NewFile(uintptr(ends[1]), "guardian")
	defer teardown.Stdin.Close()
	if teardown.Env == nil {
		teardown.Env = os.Environ()
	}
	teardown.Env = Disowned(teardown.Env) // The stop of the task that we run in must not cut its work short.
	if _, err := Spawn(teardown, func(exit Exit) { g.gone <- exit }); err != nil {
		_ = syscall.Close(g.pipe)
		return nil, err
	}
	return g, nil
}

// Dismiss makes the guardian exit and do nothing.
func (g *Guardian) Dismiss() {
	g.dismiss.Do(func() {
		_, _ = syscall.Write(g.pipe, []byte{1}) // Fails only if it has gone already.
		_ = syscall.Close(g.pipe)
		select {
		case <-g.gone:
		case <-time.After(CleanupLimit):
		}
	})
}

func runGuardian(pid, start string, teardown []string) {
	if _, dismissed := readByte(syscall.Stdin); dismissed {
		return
	}
	var leader ID
	leader.PID, _ = strconv.Atoi(pid)
	leader.Start, _ = strconv.ParseUint(start, 10, 64)
	err := leader.EndGroup(syscall.SIGTERM, boundGrace)
	if len(teardown) > 0 {
		_, failure := Helper{Argv: teardown, Limit: teardownLimit}.Run(context.Background())
		err = errors.Join(err, failure)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
	}
}

// Bound is a process group that ends with its leader, with Close, or with us.
type Bound struct {
	ID ID

	exit   Exit
	exited chan struct{}
	end    func() error
}

// Bind starts a parent-bound group. Its guardian is in place before its program runs.
func Bind(c Command) (*Bound, error) {
	b := &Bound{exited: make(chan struct{})}
	gate, err := Hold(c, func(exit Exit) {
		b.exit = exit
		close(b.exited)
	})
	if err != nil {
		return nil, err
	}
	guardian, err := Guard(gate.ID, Command{Dir: "/"})
	if err != nil {
		gate.Abandon()
		return nil, err
	}
	if err := gate.Open(); err != nil {
		guardian.Dismiss()
		return nil, err
	}
	b.ID = gate.ID
	b.end = sync.OnceValue(func() error {
		defer guardian.Dismiss()
		return b.ID.EndGroup(syscall.SIGTERM, boundGrace)
	})
	go func() {
		<-b.exited
		_ = b.end() // Now, while the group's number is still its own. Close reports the error.
	}()
	return b, nil
}

// Done is closed when the leader has ended.
func (b *Bound) Done() <-chan struct{} { return b.exited }

// Wait returns how the leader ended.
func (b *Bound) Wait() Exit {
	<-b.exited
	return b.exit
}

// Close ends the whole group, within a few seconds. It may be called again.
func (b *Bound) Close() error { return b.end() }
