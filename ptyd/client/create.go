package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

const (
	createLimit   = 30 * time.Second
	maxReplyBytes = wire.MaxPayload
)

// Options describe a new session.
type Options struct {
	// ID defaults to 8 random characters.
	ID store.ID
	// Definition needs only Program. Create works out Command and
	// DisplayCommand, and defaults Cwd to ours and the size to 24 by 80.
	store.Definition
	// Inherit is the environment that Definition's rules start from. Nil means ours.
	Inherit []string
	// Replace, if set, names a dead generation of this ID to take the place of,
	// in one step. A holder that still lingers gives way at once.
	Replace *store.Generation
	Holder  Holder
}

// Holder says how the holder process comes to be.
type Holder struct {
	// Path is the pty binary. The default is this program.
	Path string
	// Wrapper goes before it in the argv, as systemd-run does.
	Wrapper []string
	// Spawn starts the process, which its caller must reap in time. The default
	// does that in a goroutine.
	Spawn func(Process) error
}

// Process is a holder for Spawn to start: as the leader of a new session, in
// the folder "/", with Stdio as its descriptors 0, 1 and 2. Create closes Stdio.
type Process struct {
	// Path is Argv[0], looked up.
	Path      string
	Argv, Env []string
	Stdio     *os.File
}

// Create returns once the session is listed and reachable; its program may
// have exited already. The failures that prove that nothing was started are
// store.ErrInUse, ErrNoProgram, ErrNoFolder, ErrPathTooLong and ErrInvalid.
// After any other, look with Get.
func (c Client) Create(ctx context.Context, o Options) (store.Session, error) {
	if o.Inherit == nil {
		o.Inherit = os.Environ()
	}
	request, err := c.request(o)
	if err != nil {
		return store.Session{}, err
	}
	if err := os.MkdirAll(string(request.Root), 0o700); err != nil {
		return store.Session{}, fmt.Errorf("cannot create the session folder: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, createLimit)
	defer cancel()
	if o.Replace != nil {
		if s, err := c.Get(request.ID); err == nil && s.Generation == *o.Replace && s.Status == store.Exited && s.PID != 0 {
			_ = c.requestStop(ctx, s) // The new holder waits for the name, and reports if it stays taken.
		}
	}
	rec, err := launch(ctx, o, request)
	if err != nil {
		return store.Session{}, err
	}
	return store.Session{ID: request.ID, Status: store.Running, PID: rec.DaemonPID, Record: rec}, nil
}

func (c Client) request(o Options) (store.Request, error) {
	root, err := filepath.Abs(string(c.Root))
	if err != nil {
		return store.Request{}, fmt.Errorf("cannot resolve the session folder: %w", err)
	}
	r := store.Request{Root: store.Root(root), ID: cmp.Or(o.ID, randomID()), Replace: o.Replace}
	if err := r.Root.CheckID(r.ID); err != nil {
		return r, err
	}
	d, env, err := Prepare(o.Definition, o.Inherit)
	d.Seal()
	r.Definition, r.Env = d, store.Pack(env)
	return r, err
}

func randomID() store.ID {
	const letters = "abcdefghjkmnpqrstuvwxyz23456789"
	id := make([]byte, 8)
	for i := range id {
		id[i] = letters[rand.IntN(len(letters))]
	}
	return string(id)
}

// holderTuning suits a process that has one loop and is mostly idle. The
// child's environment travels in the request, so it sees none of this.
var holderTuning = []string{"GOMAXPROCS=1", "GOGC=off", "GOMEMLIMIT=off", "GODEBUG=disablethp=1,asyncpreemptoff=1"}

func (h Holder) start(inherit []string, stdio *os.File) (err error) {
	if h.Path == "" {
		if h.Path, err = os.Executable(); err != nil {
			return err
		}
	}
	p := Process{Argv: slices.Concat(h.Wrapper, []string{h.Path, store.HolderArg}), Stdio: stdio}
	if p.Path, err = exec.LookPath(p.Argv[0]); err != nil {
		return err
	}
	p.Env = environ.Overlay(inherit, nil, holderTuning)
	if h.Spawn != nil {
		return h.Spawn(p)
	}
	fd := stdio.Fd()
	pid, err := syscall.ForkExec(p.Path, p.Argv, &syscall.ProcAttr{
		Dir: "/", Env: p.Env, Files: []uintptr{fd, fd, fd}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err == nil {
		go func() { _, _ = syscall.Wait4(pid, nil, 0, nil) }()
	}
	return err
}

func launch(ctx context.Context, o Options, request store.Request) (store.Record, error) {
	ours, theirs, err := wire.Pair()
	if err == nil {
		defer ours.Close()
		err = o.Holder.start(o.Inherit, theirs)
		_ = theirs.Close()
	}
	if err != nil {
		// The cause is flattened, so that a missing holder never reads as a missing file of the caller's.
		return store.Record{}, fmt.Errorf("cannot start the holder of session %q: %s", request.ID, err.Error())
	}
	defer interruptOn(ctx, ours)()
	// If this fails, what the holder or its wrapper printed says more than the error would.
	_ = wire.Write(ours, wire.JSON(wire.Launch, request))
	said, reply, err := readReply(ours)
	switch {
	case reply.Failure != nil:
		return store.Record{}, reply.Failure
	case reply.Record != nil:
		reply.Record.Unseal()
		return *reply.Record, nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case len(said) > 0:
		return store.Record{}, fmt.Errorf("cannot start session %q: %s", request.ID, strings.TrimSpace(said))
	}
	return store.Record{}, fmt.Errorf("cannot start session %q: its holder did not answer: %w", request.ID, err)
}

// readReply separates the holder's reply, which follows a NUL, from whatever a
// wrapper printed before it.
func readReply(from io.Reader) (said string, reply store.Reply, err error) {
	var data []byte
	for chunk := make([]byte, 4<<10); len(data) < maxReplyBytes && err == nil; {
		var n int
		n, err = from.Read(chunk)
		data = append(data, chunk[:n]...)
		_, rest, _ := bytes.Cut(data, []byte{0})
		if f, size, _ := wire.Cut(rest); size > 0 && f.Type == wire.Launched {
			return "", reply, json.Unmarshal(f.Payload, &reply)
		}
	}
	return string(data), reply, err
}

// Restart starts a dead session's definition again, as a new generation. It
// first ends a program that has outlived its holder.
func (c Client) Restart(ctx context.Context, s store.Session) (store.Session, error) {
	if err := EndSurvivors(s); err != nil {
		return store.Session{}, err
	}
	inherit := os.Environ()
	if IsTask(s) {
		inherit = environ.ForTask(string(c.Root))
	}
	// These say who the caller is. The session's own are in its definition.
	inherit = environ.Overlay(inherit, []string{"ST_AGENT", "ST_ROOT"}, nil)
	return c.Create(ctx, Options{ID: s.ID, Definition: s.Definition, Inherit: inherit, Replace: &s.Generation})
}
