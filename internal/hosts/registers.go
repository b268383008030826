package hosts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"time"

	"github.com/st2/st2/actors/custody"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fsys"
	"github.com/st2/st2/internal/place"
	"github.com/st2/st2/messages"
)

const (
	// RegisterSuffix ends the name of a host's register.
	RegisterSuffix = ".custody"
	registerBytes  = 64 << 20
	lockPatience   = 10 * time.Second
)

type registerFile struct {
	Version int               `json:"version"`
	Agents  messages.Register `json:"agents"`
}

// Registry reads every host's register and writes this host's. That one is also
// kept in the state folder, where no sync can take back a release. It is not
// safe for concurrent use.
type Registry struct {
	Folder
	host spec.Host
	// private is the copy in the state folder.
	private string

	// stamps describes the files from which latest was read.
	stamps map[string]fsys.Info
	latest *messages.Registers
	// unpublished means that the two copies differ.
	unpublished bool
}

// NewRegistry touches no file.
func NewRegistry(f fsys.FS, scope place.Scope) *Registry {
	return &Registry{Folder: Open(f, scope.Catalog), host: scope.Host, private: filepath.Join(scope.SupervisorDir(), "custody.json")}
}

// Read returns nil for a catalog that is not synced, and the same pointer as
// last time while no file has changed.
func (r *Registry) Read() (*messages.Registers, error) {
	writers, err := r.Writers(RegisterSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot list the hosts' registers: %w", err)
	}
	stamps := map[string]fsys.Info{}
	stamps[r.private], _ = r.fs.Stat(r.private) // Reading tells what is wrong.
	for _, host := range writers {
		path := r.Path(host, RegisterSuffix)
		stamps[path], _ = r.fs.Stat(path)
	}
	if r.latest != nil && r.latest.Damaged == "" && maps.Equal(stamps, r.stamps) {
		return r.latest, nil
	}
	own, err := r.own()
	if err != nil {
		return nil, err
	}
	next := &messages.Registers{Of: map[spec.Host]messages.Register{r.host: own}}
	if r.latest != nil { // A register that has gone missing has not been taken back.
		next.Of = maps.Clone(r.latest.Of)
		next.Of[r.host] = own
	}
	for _, host := range writers {
		if host == r.host {
			continue
		}
		register, err := r.load(r.Path(host, RegisterSuffix))
		if next.Of[host] = merged(next.Of[host], register); err != nil {
			next.Damaged = err.Error()
		}
	}
	r.latest, r.stamps = next, stamps
	return next, nil
}

// Unpublished reports whether the last Read found the catalog's copy of this
// host's register missing or behind.
func (r *Registry) Unpublished() bool { return r.unpublished }

func (r *Registry) load(path string) (messages.Register, error) {
	var file registerFile
	data, err := r.fs.ReadFile(path, registerBytes)
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if fsys.IgnoreMissing(err) != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return file.Agents, nil
}

// own joins the two copies, so that a new state folder forgets nothing.
func (r *Registry) own() (messages.Register, error) {
	private, err := r.load(r.private)
	published, _ := r.load(r.Path(r.host, RegisterSuffix)) // It is written again.
	own := merged(published, private)
	r.unpublished = !reflect.DeepEqual(own, published) || !reflect.DeepEqual(own, private)
	return own, err
}

// merged lays the entries of next over those of base, unless they are older.
func merged(base, next messages.Register) messages.Register {
	all := make(messages.Register, len(base))
	maps.Copy(all, base)
	for key, e := range next {
		if e.Turn >= all[key].Turn {
			all[key] = e
		}
	}
	return all
}

// Record adds entries to this host's register, and publishes it.
func (r *Registry) Record(entries messages.Register) error {
	if err := r.record(entries); err != nil {
		return fmt.Errorf("cannot record which agents this host holds: %w", err)
	}
	return nil
}

func (r *Registry) record(entries messages.Register) error {
	if err := fsys.MkdirAll(r.fs, filepath.Dir(r.private), 0o700, true); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	unlock, err := r.fs.Lock(ctx, r.private+".lock", fsys.Exclusive)
	if err != nil {
		return err
	}
	defer unlock()
	own, err := r.own()
	if err != nil {
		return err
	}
	r.stamps = nil
	data, _ := json.Marshal(registerFile{version, merged(own, entries)}) // Plain data always encodes.
	if err := fsys.Replace(r.fs, r.private, data, fsys.Write{Perm: 0o600, Durable: true}); err != nil {
		return err
	}
	return fsys.Replace(r.fs, r.Path(r.host, RegisterSuffix), data, fsys.Write{Perm: 0o644, Durable: true})
}

// Join claims the agents that are declared here and that nobody holds, since
// they may be running already.
func (r *Registry) Join(fleet *spec.Fleet) error {
	registers, err := r.Read()
	if err != nil {
		return err
	}
	return r.Record(custody.NewJudge(filepath.Dir(r.dir), r.host, registers).Opening(fleet))
}
