package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
)

const (
	// lockPatience is how long to wait for another run that is not resident.
	lockPatience = 2 * time.Minute
	chargeRetry  = 2 * time.Millisecond
	// dyingGrace lets a resident that has just been killed finish dying.
	dyingGrace = 250 * time.Millisecond
	// residentGrace is the time between asking a resident to end and killing it.
	residentGrace = 3 * time.Second
)

// owner is the content of the supervisor's lock: the last resident to hold it.
type owner struct {
	Boot  string `json:"bootId"`
	PID   int    `json:"pid"`
	Start uint64 `json:"startTimeTicks"`
}

func (o owner) lives() bool {
	presence, _ := proc.ID(o).Probe()
	return o.PID > 0 && presence == proc.Present
}

func supervisorLock(s scope.Scope) string { return filepath.Join(s.SupervisorDir(), "supervisor.lock") }

func lastResident(s scope.Scope) (o owner) {
	data, _ := os.ReadFile(supervisorLock(s))
	_ = json.Unmarshal(data, &o) // An empty or torn one names nobody.
	return o
}

// HostLock is the plain file by which other programs know of a supervisor.
type HostLock struct {
	Exists bool
	PID    int
	// Live is false for a stale lock.
	Live bool
}

// ReadHostLock examines the host lock. Any live process with its PID is its
// owner, unless the PID was our own dead supervisor's.
func ReadHostLock(s scope.Scope) HostLock {
	data, err := os.ReadFile(records.HostLock(s))
	lock := HostLock{Exists: !errors.Is(err, fs.ErrNotExist)}
	if lock.PID, _ = strconv.Atoi(string(bytes.TrimSpace(data))); lock.PID <= 0 {
		return lock
	}
	if ours := lastResident(s); ours.PID == lock.PID {
		lock.Live = ours.lives()
	} else if id, err := proc.Identify(lock.PID); err == nil {
		lock.Live = owner(id).lives()
	} else {
		lock.Live = !errors.Is(syscall.Kill(lock.PID, 0), syscall.ESRCH)
	}
	return lock
}

func alreadySupervising(s scope.Scope, pid int) error {
	return fmt.Errorf("another st2 is already supervising %s on host '%s' (PID %d)", s.Catalog, s.Host, pid)
}

// takeOver takes the kernel lock whose holder alone may launch or signal.
func takeOver(ctx context.Context, s scope.Scope, mode actors.Mode) (release func(), err error) {
	if mode != actors.Teardown {
		if err := stranded(s); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(s.SupervisorDir(), 0o700); err != nil {
		return nil, fmt.Errorf("cannot create the supervisor's state folder: %w", err)
	}
	unlock, err := awaitLock(ctx, s, mode)
	if err != nil {
		return nil, err
	}
	lock := ReadHostLock(s)
	switch {
	case mode == actors.Teardown:
		if lock.Exists && !lock.Live && lock.PID == lastResident(s).PID {
			_ = os.Remove(records.HostLock(s)) // A stale one that stays blocks nobody.
		}
	case lock.Live && lock.PID != os.Getpid():
		unlock()
		return nil, alreadySupervising(s, lock.PID)
	case mode == actors.Resident:
		stop, err := announce(s)
		if err != nil {
			unlock()
			return nil, fmt.Errorf("cannot write the supervisor's locks: %w", err)
		}
		return func() {
			stop()
			if ReadHostLock(s).PID == os.Getpid() {
				_ = os.Remove(records.HostLock(s))
			}
			unlock()
		}, nil
	}
	return unlock, nil
}

func awaitLock(ctx context.Context, s scope.Scope, mode actors.Mode) (fsys.Unlock, error) {
	var asked time.Time
	for start := time.Now(); ; time.Sleep(chargeRetry) {
		unlock, err := fsys.OS{}.Lock(fsys.NoWait(), supervisorLock(s), fsys.Exclusive)
		if !errors.Is(err, fsys.ErrLocked) {
			return unlock, err
		}
		switch resident := lastResident(s); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case time.Since(start) > lockPatience:
			return nil, fmt.Errorf("another st2 command has held %s for %s", supervisorLock(s), spec.FormatDuration(lockPatience))
		case !resident.lives():
		case mode != actors.Teardown && time.Since(start) > dyingGrace:
			return nil, alreadySupervising(s, resident.PID)
		case mode != actors.Teardown:
		case asked.IsZero():
			// It would restart whatever a teardown stops.
			asked, err = time.Now(), proc.ID(resident).Signal(syscall.SIGTERM)
		case time.Since(asked) > residentGrace:
			err = proc.ID(resident).Signal(syscall.SIGKILL)
		}
		if err != nil && !errors.Is(err, fsys.ErrLocked) {
			return nil, fmt.Errorf("cannot stop the supervisor: %w", err)
		}
	}
}

func resident(s scope.Scope) records.Resident {
	return records.Resident{FS: fsys.OS{}, Scope: s, PID: os.Getpid(), Sign: func() error { return sign(s) }}
}

// announce writes the host lock, now or once there is room. After stop it no longer will.
func announce(s scope.Scope) (stop func(), err error) {
	var mu sync.Mutex
	stopped := false
	err = resident(s).Announce(func(d time.Duration, retry func()) {
		time.AfterFunc(d, func() {
			mu.Lock()
			defer mu.Unlock()
			if !stopped {
				retry()
			}
		})
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
	}, err
}

// sign writes in place, because the lock is on this very file. Padding instead
// of truncating keeps its block, so that `st2 down` finds us on a full disk.
func sign(s scope.Scope) error {
	data, _ := json.Marshal(owner(self())) // Plain data always encodes.
	file, err := os.OpenFile(supervisorLock(s), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%-255s\n", data)
	return errors.Join(err, file.Close())
}
