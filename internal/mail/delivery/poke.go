package delivery

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
)

// A courier listens on a FIFO, which is named after the agent's ID, so it survives a move.
func fifoPath(scope scope.Scope, agent spec.AgentID) string {
	sum := sha256.Sum256([]byte(scope.Catalog + "\x00" + string(agent)))
	return filepath.Join(scope.State, "couriers", fmt.Sprintf("%x", sum[:16]))
}

const (
	pokeByte  = 'm'
	nudgeByte = 'n'
)

// ErrNoCourier reports an agent that has no courier running on this host.
var ErrNoCourier = errors.New("no courier is running for the agent on this host")

// Poke makes the agent's courier look at its inbox now, and reports whether one
// is running here. It never blocks. A flat box's name stands for its ID.
func Poke(scope scope.Scope, agent spec.AgentID) bool {
	err := signal(scope, agent, pokeByte)
	return err == nil || errors.Is(err, unix.EAGAIN) // A full FIFO is poked already.
}

// Nudge makes the agent's courier lift the holds that a person can cure, such
// as a login or a rate limit, and wake the agent even if it has no mail.
func Nudge(scope scope.Scope, agent spec.AgentID) error {
	return signal(scope, agent, nudgeByte)
}

func signal(scope scope.Scope, agent spec.AgentID, b byte) error {
	fd, err := unix.Open(fifoPath(scope, agent), unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENXIO) || errors.Is(err, fs.ErrNotExist) {
		return ErrNoCourier
	}
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	_, err = unix.Write(fd, []byte{b})
	return err
}

// claim makes this process the agent's only courier, waiting for any other to
// end, and opens its FIFO.
func claim(ctx context.Context, path string, waiting func()) (*os.File, fsys.Unlock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, nil, err
	}
	unlock, err := fsys.OS{}.Lock(fsys.NoWait(), path+".lock", fsys.Exclusive)
	if errors.Is(err, fsys.ErrLocked) {
		waiting()
		unlock, err = awaitLock(ctx, path+".lock")
	}
	if err != nil {
		return nil, nil, err
	}
	if err = unix.Mkfifo(path, 0o600); err == nil || errors.Is(err, fs.ErrExist) {
		var fifo *os.File
		// Holding the writing end too keeps a read from ever seeing the end.
		if fifo, err = os.OpenFile(path, os.O_RDWR, 0); err == nil {
			return fifo, unlock, nil
		}
	}
	unlock()
	return nil, nil, err
}

// awaitLock tries slowly, because the other courier may live for days.
func awaitLock(ctx context.Context, path string) (fsys.Unlock, error) {
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-ticker.C:
		}
		if unlock, err := (fsys.OS{}).Lock(fsys.NoWait(), path, fsys.Exclusive); !errors.Is(err, fsys.ErrLocked) {
			return unlock, err
		}
	}
}
