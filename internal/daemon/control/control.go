// Package control is the socket on which other st2 processes reach the
// resident supervisor: one JSON request and one JSON reply for a connection.
package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/dirlog"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

const (
	socketName   = "control.sock"
	requestBytes = 8 << 20
	// Prompt is the patience for a request that the supervisor answers from memory.
	Prompt = 5 * time.Second
)

// ErrNoSupervisor reports that no resident supervisor is listening.
var ErrNoSupervisor = errors.New("no supervisor is running")

// Op is what a request asks for.
type Op string

// The requests.
const (
	// Wake asks for a pass, which collects unpark requests.
	Wake Op = "wake"
	// Audit asks for a full pass.
	Audit Op = "audit"
	// Faults says that the fault store has changed.
	Faults Op = "faults"
	// Replace is answered when every listed task has been replaced or refused.
	Replace Op = "replace"
	// ReplaceIdle is Replace with WhenIdle, which an older supervisor must refuse and not overlook.
	ReplaceIdle Op = "replace-idle"
	// Stirred says that the turn or prompt of Agent has changed.
	Stirred Op = "stirred"
	// Jobs says that Job has changed.
	Jobs Op = "jobs"
	// Rouse wakes those of the listed tasks that are asleep, and is answered like Status.
	Rouse Op = "rouse"
	// Status asks how the supervisor is doing, and about the listed tasks.
	Status Op = "status"
	// Excerpt asks which declarations bear on Words.
	Excerpt Op = "excerpt"
	// Arrivals asks which names in Folder have come or gone since From.
	Arrivals Op = "arrivals"
	// Changes is answered once the Serial is another than the request's.
	Changes Op = "changes"
)

// Request is one question.
type Request struct {
	Op      Op                 `json:"op"`
	Tasks   []spec.RuntimeID   `json:"tasks,omitempty"`
	Replace []messages.Replace `json:"replace,omitempty"`
	Agent   spec.AgentID       `json:"agent,omitempty"`
	Job     messages.JobID     `json:"job,omitempty"`
	Words   []string           `json:"words,omitempty"`
	Folder  string             `json:"folder,omitempty"`
	From    dirlog.Cursor      `json:"from,omitzero"`
	// PTYRoot fences a Replace: a supervisor with another root refuses it.
	PTYRoot string `json:"ptyRoot,omitempty"`
	// Files are declarations whose latest edit the answer should take in.
	Files []string `json:"files,omitempty"`
	// Live adds Standing.Live to a Status, and Evidence its Launch.
	Live     bool   `json:"live,omitempty"`
	Evidence bool   `json:"evidence,omitempty"`
	Serial   uint64 `json:"serial,omitempty"`
}

// Reply is its answer.
type Reply struct {
	Err      string                   `json:"error,omitempty"`
	Replaced []messages.AnswerReplace `json:"replaced,omitempty"`
	Tasks    []Standing               `json:"tasks,omitempty"`
	Arrived  dirlog.Changes           `json:"arrived,omitzero"`
	// Files answer an Excerpt, if Sure.
	Files []string `json:"files,omitempty"`
	Sure  bool     `json:"sure,omitempty"`
	// SinceAudit is the time since the last complete full pass, or since the start.
	SinceAudit time.Duration `json:"sinceAudit,omitempty"`
	Audit      time.Duration `json:"audit,omitempty"`
	// Blocked says why the last pass could not be made.
	Blocked string `json:"blocked,omitempty"`
	PTYRoot string `json:"ptyRoot,omitempty"`
	// Serial changes with each pass that may have changed a verdict.
	Serial uint64 `json:"serial,omitempty"`
	// Goroutines is the one sign of a leak that cannot be read from outside.
	Goroutines int `json:"goroutines,omitempty"`
}

// Standing is a task actor's own account of itself.
type Standing struct {
	Task         spec.RuntimeID   `json:"task"`
	Verdict      messages.Verdict `json:"verdict"`
	Reason       string           `json:"reason"`
	LaunchesLeft int              `json:"launchesLeft"`
	Live         *Live            `json:"live,omitempty"`
}

// Live is a running task whose exit the supervisor would have heard.
type Live struct {
	Generation messages.Generation `json:"generation"`
	Launch     *spec.Fingerprint   `json:"launch,omitempty"`
}

// Ask sends a request to the scope's resident supervisor.
func Ask(scope scope.Scope, request Request, patience time.Duration) (Reply, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return ask(ctx, scope, request)
}

// Await returns when the supervisor's Serial has changed, it has gone, or ctx ends.
func Await(ctx context.Context, scope scope.Scope, serial uint64) {
	_, _ = ask(ctx, scope, Request{Op: Changes, Serial: serial}) // A failure is a change too.
}

func ask(ctx context.Context, scope scope.Scope, request Request) (Reply, error) {
	var conn net.Conn
	err := inFolder(scope.SupervisorDir(), func(dir string) (err error) {
		conn, err = net.DialTimeout("unix", filepath.Join(dir, socketName), Prompt)
		return err
	})
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return Reply{}, ErrNoSupervisor
	}
	var reply Reply
	if err == nil {
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
		err = json.NewEncoder(conn).Encode(request)
	}
	if err == nil {
		err = json.NewDecoder(conn).Decode(&reply)
	}
	if err != nil {
		return reply, fmt.Errorf("cannot reach the supervisor: %w", err)
	}
	if reply.Err != "" {
		return reply, errors.New(reply.Err)
	}
	return reply, nil
}

// Serve answers requests, each on a goroutine of its own, until stop is called.
// A request's context ends when its asker leaves. The caller must hold the supervisor's lock.
func Serve(scope scope.Scope, answer func(context.Context, Request) Reply) (stop func(), err error) {
	path := filepath.Join(scope.SupervisorDir(), socketName)
	if err := fsys.Discard(fsys.OS{}, path); err != nil {
		return nil, err
	}
	var listener *net.UnixListener
	err = inFolder(scope.SupervisorDir(), func(dir string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(dir, socketName)})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", path, err)
	}
	listener.SetUnlinkOnClose(false) // Its short name no longer leads here.
	go accept(listener, answer)
	return func() {
		_ = listener.Close()
		_ = os.Remove(path)
	}, os.Chmod(path, 0o600)
}

func accept(listener net.Listener, answer func(context.Context, Request) Reply) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(100 * time.Millisecond) // Out of descriptors, for now.
			continue
		}
		go reply(conn, answer)
	}
}

func reply(conn net.Conn, answer func(context.Context, Request) Reply) {
	defer conn.Close()
	var request Request
	_ = conn.SetReadDeadline(time.Now().Add(Prompt))
	if json.NewDecoder(io.LimitReader(conn, requestBytes)).Decode(&request) != nil {
		return
	}
	ctx, left := context.WithCancel(context.Background())
	defer left()
	_ = conn.SetReadDeadline(time.Time{})
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		left()
	}()
	_ = json.NewEncoder(conn).Encode(answer(ctx, request))
}
