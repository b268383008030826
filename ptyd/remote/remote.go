// Package remote reaches the sessions of another machine. One line of JSON
// each way picks a session, and then the connection is that session's socket.
// Some other program carries the bytes and decides who may connect.
package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/ptyd/client"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

const (
	dialLimit    = 10 * time.Second
	maxLineBytes = 64 << 10
	maxPathBytes = 4 << 10
	// complaintBytes is how much of the end of ssh's errors is kept.
	complaintBytes = 2 << 10
	sshPrefix      = "ssh://"
)

var errNoAnswer = errors.New("no answer within 10 s")

type request struct {
	Op   string `json:"op"`
	Name string `json:"name,omitempty"`
}

type reply struct {
	OK       bool         `json:"ok,omitempty"`
	Error    string       `json:"error,omitempty"`
	Sessions []client.Row `json:"sessions,omitzero"`
}

// readLine reads a byte at a time, to leave the frames that follow.
func readLine[T any](r io.Reader, v *T) error {
	var line []byte
	for b := make([]byte, 1); len(line) < maxLineBytes; line = append(line, b[0]) {
		if _, err := io.ReadFull(r, b); err != nil {
			return err
		}
		if b[0] == '\n' {
			return json.Unmarshal(line, v)
		}
	}
	return errors.New("the line is longer than 64 KiB")
}

// afterGreeting skips what the peer's shell printed before it ran the command.
func afterGreeting(r io.Reader) io.Reader {
	for b := make([]byte, 1); b[0] != '{'; {
		if _, err := io.ReadFull(r, b); err != nil {
			return r // The next read fails alike.
		}
	}
	return io.MultiReader(strings.NewReader("{"), r)
}

// Peer is another machine: ssh://[user@]host[:port], or a name that the fabric program knows.
type Peer string

// Route connects to a session of the peer. A refusal is store.ErrNotRunning.
func (p Peer) Route(ctx context.Context, ref string) (*client.Conn, error) {
	var r reply
	socket, err := p.ask(ctx, request{Op: "route", Name: ref}, func(from io.Reader) error { return readLine(from, &r) })
	if err != nil {
		return nil, err
	}
	if !r.OK {
		_ = socket.Close()
		return nil, store.Fail(store.ErrNotRunning, "cannot reach session %q on %s: %s", ref, p, r.Error)
	}
	return client.NewConn(socket, ref), nil
}

// List returns the peer's sessions.
func (p Peer) List(ctx context.Context) ([]client.Row, error) {
	var r reply
	socket, err := p.ask(ctx, request{Op: "list"}, func(from io.Reader) error { return json.NewDecoder(from).Decode(&r) })
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	if r.Error != "" {
		return nil, fmt.Errorf("cannot list the sessions on %s: %s", p, r.Error)
	}
	return append([]client.Row{}, r.Sessions...), nil
}

func (p Peer) ask(ctx context.Context, r request, read func(io.Reader) error) (*os.File, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, dialLimit, errNoAnswer)
	defer cancel()
	dial, answer := p.dialFabric, read
	if strings.HasPrefix(string(p), sshPrefix) {
		dial, answer = p.dialSSH, func(from io.Reader) error { return read(afterGreeting(from)) }
	}
	socket, abandon, err := dial(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w", p, err)
	}
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	if err = json.NewEncoder(socket).Encode(r); err == nil {
		err = answer(socket)
	}
	if !stop() {
		err = errNoAnswer
	}
	if err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("cannot reach %s: %s", p, cmp.Or(abandon(), err.Error()))
	}
	return socket, nil
}

// A dial also returns a function that gives up on the carrier and returns what it said.
func (p Peer) dialFabric(ctx context.Context) (*os.File, func() string, error) {
	// The program gets a group of its own, which the terminal's signals do not reach.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	program := cmp.Or(os.Getenv("PTY_FABRIC_BIN"), "fabric")
	said, err := proc.Helper{Argv: []string{program, "dial", string(p), "pty-remote"}}.Run(ctx)
	switch {
	case errors.Is(err, proc.ErrNoProgram):
		return nil, nil, fmt.Errorf("%w; to go over ssh, write %s%s", err, sshPrefix, p)
	case err != nil:
		return nil, nil, fmt.Errorf("%s: %w", program, err)
	case len(said.Stdout.Bytes) > maxPathBytes:
		return nil, nil, fmt.Errorf("%s printed more than the path of a socket", program)
	}
	socket, err := wire.Dial(ctx, strings.TrimSpace(string(said.Stdout.Bytes)))
	return socket, func() string { return "" }, err
}

func (p Peer) dialSSH(context.Context) (*os.File, func() string, error) {
	ours, theirs, err := wire.Pair()
	if err != nil {
		return nil, nil, err
	}
	defer theirs.Close()
	// ssh cannot prompt, as the terminal is the session's. Its keep-alives turn a dead link into a closed one.
	// The command and the forwarded ports of an alias are meant for logins.
	ssh := exec.Command("ssh", "-T", "-o", "BatchMode=yes", "-o", "ServerAliveInterval=5", "-o", "ServerAliveCountMax=3",
		"-o", "RemoteCommand=none", "-o", "ClearAllForwardings=yes",
		"--", string(p), cmp.Or(os.Getenv("PTY_REMOTE_COMMAND"), "pty")+" remote-serve --stdio")
	said := proc.Tail{Keep: complaintBytes}
	ssh.Stdin, ssh.Stdout, ssh.Stderr, ssh.WaitDelay = theirs, theirs, &said, 100*time.Millisecond
	if err := ssh.Start(); err != nil {
		_ = ours.Close()
		return nil, nil, err
	}
	ended := make(chan struct{})
	go func() {
		_ = ssh.Wait() // What it said tells more.
		close(ended)
	}()
	return ours, func() string {
		_ = ssh.Process.Signal(syscall.SIGKILL)
		<-ended
		return strings.TrimSpace(said.End().String())
	}, nil
}
