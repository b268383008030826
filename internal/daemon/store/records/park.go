package records

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

const (
	parkSchema = "st2.park.v1"
	parkReason = "crash-looped past its restart{} policy (mode=fail)"
)

// Park says that a supervisor run has given up on a task. It holds only while
// that supervisor's process lives.
type Park struct {
	Schema          string         `json:"schema"`
	RuntimeID       spec.RuntimeID `json:"runtimeId"`
	SupervisorPID   int            `json:"supervisorPid"`
	SupervisorStart uint64         `json:"supervisorStartTimeTicks"`
	ParkedAt        string         `json:"parkedAt"`
	Reason          string         `json:"reason"`
}

// ParkDir is the folder of the park markers.
func (s Store) ParkDir() string { return filepath.Join(s.own, "parked") }

func (s Store) parkPath(id spec.RuntimeID) string {
	return filepath.Join(s.ParkDir(), string(id)+".json")
}

// WritePark publishes a park.
func (s Store) WritePark(p Park) error {
	p.Schema, p.Reason = parkSchema, parkReason
	data, _ := json.Marshal(p) // Plain data always encodes.
	path := s.parkPath(p.RuntimeID)
	return s.inFolder(path, func() error { return fsys.Replace(s.fs, path, data, fsys.Write{Perm: 0o600}) })
}

// RemovePark withdraws a park.
func (s Store) RemovePark(id spec.RuntimeID) error { return fsys.Discard(s.fs, s.parkPath(id)) }

// Park reads a task's park. One that cannot be believed is an error.
func (s Store) Park(id spec.RuntimeID) (p Park, found bool, err error) {
	data, err := s.fs.ReadFile(s.parkPath(id), recordBytes)
	if err != nil {
		return p, false, fsys.IgnoreMissing(err)
	}
	if json.Unmarshal(data, &p) != nil || p.Schema != parkSchema || p.RuntimeID != id || p.SupervisorPID <= 0 {
		return p, false, fmt.Errorf("%s is not a park marker for this task; remove it", s.parkPath(id))
	}
	return p, true, nil
}

// ParkIDs lists the tasks that have a park marker.
func (s Store) ParkIDs() ([]spec.RuntimeID, error) {
	return s.ids(s.ParkDir(), ".json")
}

// RequestUnpark leaves a request for the resident supervisor.
func (s Store) RequestUnpark(id spec.RuntimeID) error {
	err := s.create(filepath.Join(s.own, "unpark", string(id)), nil)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// TakeUnparks consumes the waiting requests. One that cannot be removed stays
// for a later pass, so that none is granted twice.
func (s Store) TakeUnparks() ([]spec.RuntimeID, error) {
	dir := filepath.Join(s.own, "unpark")
	waiting, err := s.ids(dir, "")
	var taken []spec.RuntimeID
	for _, id := range waiting {
		if removeErr := s.fs.Remove(filepath.Join(dir, string(id))); removeErr != nil {
			err = removeErr
			continue
		}
		taken = append(taken, id)
	}
	return taken, err
}
