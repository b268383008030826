package ptyd

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/version"
	"github.com/st2/st2/ptyd/screen"
	"github.com/st2/st2/ptyd/store"
	"github.com/st2/st2/ptyd/wire"
)

const (
	bufferBytes = 32 << 10
	// claimPatience bounds the wait for a holder or a remover that is on its way out.
	claimPatience = 7 * time.Second
	claimRetry    = 200 * time.Microsecond
)

// Main is a holder's whole life. It reads its request from standard input, and
// returns the process's exit status.
func Main() int {
	var request store.Request
	f, err := wire.NewReader(os.Stdin).Next()
	if err == nil {
		err = json.Unmarshal(f.Payload, &request)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot read the launch request:", err)
		return 1
	}
	request.Definition.Unseal()
	proc.Unstamp()
	h, err := start(request)
	var reply store.Reply
	if err == nil {
		reply.Record = &h.record
	} else if !errors.As(err, &reply.Failure) {
		reply.Failure = &store.Failure{Message: err.Error()}
	}
	// A launcher that has died changes nothing: the record speaks for the session.
	_, _ = os.Stdin.Write(wire.JSON(wire.Launched, reply).Append([]byte{0}))
	if err != nil {
		return 1
	}
	if null, err := unix.Open(os.DevNull, unix.O_RDWR, 0); err == nil {
		for fd := range 3 {
			_ = unix.Dup2(null, fd)
		}
		_ = unix.Close(null)
	}
	h.run()
	return 0
}

// closeInherited closes what the launcher left open. Our own descriptors are
// close-on-exec, and no inherited one can be.
func closeInherited() {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		fd, _ := strconv.Atoi(name)
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}

// start takes the name, listens and writes the record before there is a child,
// so that no program ever runs unrecorded or twice.
func start(r store.Request) (*holder, error) {
	closeInherited()
	h := &holder{root: r.Root, id: r.ID, secrets: proc.SecretsIn(store.Unpack(r.Env)), buffer: make([]byte, bufferBytes)}
	var err error
	if h.signals, err = catchSignals(); err != nil {
		return nil, err
	}
	var replaced *store.Record
	if h.name, replaced, err = claim(r); err != nil {
		return nil, err
	}
	h.now = time.Now()
	h.started = h.now
	h.screen = screen.New(int(r.Definition.Rows), int(r.Definition.Cols))
	h.screen.SetTraits(screen.Traits(r.Root.Traits()))
	h.record = store.Record{
		Generation: fmt.Sprintf("%016x%016x", rand.Uint64(), rand.Uint64()), DaemonPID: os.Getpid(),
		Definition: r.Definition, CreatedAt: store.Timestamp(h.now),
		HolderVersion: version.Current().Short(), Protocol: wire.Protocol,
	}
	self, _ := proc.Identify(os.Getpid()) // Without a token, the lock still speaks for us.
	h.record.BootID, h.record.DaemonStart, h.record.Folder = self.Boot, self.Start, r.Root.Identity()
	if err = h.name.Serve(); err == nil {
		h.listener, err = wire.Listen(r.Root.Socket(r.ID))
	}
	if err == nil {
		h.term, err = openTerminal(h.screen)
	}
	if err == nil {
		err = h.recordAndSpawn(store.Unpack(r.Env), replaced)
	}
	if err != nil {
		h.name.Release()
		return nil, fmt.Errorf("cannot start session %q: %w", r.ID, err)
	}
	return h, nil
}

// claim takes the ID, and returns the dead record that the request replaces, if any.
func claim(r store.Request) (*store.Name, *store.Record, error) {
	deadline := time.Now().Add(claimPatience)
	for pause := claimRetry; ; pause = min(2*pause, 100*claimRetry) {
		name, err := r.Root.Claim(r.ID)
		if err != nil && !errors.Is(err, store.ErrInUse) {
			return nil, nil, fmt.Errorf("cannot start session %q: %w", r.ID, err)
		}
		s, missing := r.Root.Get(r.ID)
		replaceable := r.Replace != nil && s.Generation == *r.Replace && s.Status.Dead()
		switch {
		case name != nil && missing != nil:
			return name, nil, nil
		case name != nil && replaceable && s.PID == 0:
			return name, &s.Record, nil
		case name != nil:
			name.Release()
		}
		if missing == nil && !replaceable || time.Now().After(deadline) {
			return nil, nil, store.InUse(r.ID)
		}
		time.Sleep(pause)
	}
}

func (h *holder) recordAndSpawn(env []string, replaced *store.Record) error {
	edit, err := h.root.Edit(h.id, store.EditPatience)
	if err != nil {
		return err
	}
	defer edit.Close()
	// A child that the record does not name cannot be stopped once its holder has died.
	var nameChild func(store.Record) error
	if err = edit.Write(h.record); err == nil {
		nameChild, err = edit.Reserve(h.record)
	}
	if err == nil {
		adoptOrphans()
		h.record.ChildPID, err = h.term.spawn(h.record.Definition, append(env, "PTY_SESSION="+h.id, h.record.Mark()))
	}
	switch {
	case err != nil && replaced != nil:
		_ = edit.Write(*replaced) // Failing that, the new record reads as vanished.
		return err
	case err != nil:
		_ = edit.Erase() // As above.
		return err
	}
	// The program runs now, and a full disk is no reason to end it.
	child, _ := proc.Identify(h.record.ChildPID)
	h.record.ChildStart = child.Start
	_ = nameChild(h.record)
	_ = edit.ClearEvents()
	_ = edit.Log(store.Event{Type: store.SessionStart, Time: h.record.CreatedAt, Tags: h.record.Tags})
	return nil
}
