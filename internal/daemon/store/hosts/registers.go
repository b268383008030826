package hosts

import (
	"cmp"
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
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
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

// memoryFile is every register as this host last saw it, its own included.
type memoryFile struct {
	Version int                             `json:"version"`
	Hosts   map[spec.Host]messages.Register `json:"hosts"`
}

// Registry reads every host's register and writes this host's. It remembers
// them in the state folder, so that no sync can take back a claim or a release.
// It is not safe for concurrent use.
type Registry struct {
	Folder
	host   spec.Host
	memory string

	// stamps describes the files from which latest was read.
	stamps map[string]fsys.Info
	latest reading
}

// reading is the registers joined with the memory of them.
type reading struct {
	*messages.Registers
	// unpublished and unremembered say which of this host's two files lag it.
	unpublished, unremembered bool
}

// NewRegistry touches no file.
func NewRegistry(f fsys.FS, scope scope.Scope) *Registry {
	return &Registry{Folder: Open(f, scope.Catalog), host: scope.Host, memory: filepath.Join(scope.SupervisorDir(), "custody.json")}
}

// Read returns nil for a catalog that is not synced, and the same pointer as
// last time while no file has changed.
func (r *Registry) Read() (*messages.Registers, error) {
	writers, err := r.Writers(RegisterSuffix)
	if errors.Is(err, fs.ErrNotExist) || err != nil && !r.Synced() {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot list the hosts' registers: %w", err)
	}
	stamps := map[string]fsys.Info{}
	stamps[r.memory], _ = r.fs.Stat(r.memory) // Reading tells what is wrong.
	for _, host := range writers {
		path := r.Path(host, RegisterSuffix)
		stamps[path], _ = r.fs.Stat(path)
	}
	if !maps.Equal(stamps, r.stamps) || r.latest.Damaged != "" {
		latest, err := r.read(writers)
		if err != nil {
			return nil, err
		}
		r.latest, r.stamps = latest, stamps
	}
	return r.latest.Registers, nil
}

func (r *Registry) read(writers []spec.Host) (reading, error) {
	memory, err := load[memoryFile](r.fs, r.memory)
	if err != nil {
		return reading{}, err
	}
	next := reading{Registers: &messages.Registers{Of: map[spec.Host]messages.Register{r.host: {}}}, unpublished: true}
	maps.Copy(next.Of, memory.Hosts)
	for _, host := range writers {
		file, err := load[registerFile](r.fs, r.Path(host, RegisterSuffix))
		if host == r.host {
			next.Of[host] = merged(file.Agents, next.Of[host])
			next.unpublished = !reflect.DeepEqual(next.Of[host], file.Agents)
		} else if next.Of[host] = merged(next.Of[host], file.Agents); err != nil {
			next.Damaged = err.Error()
		}
	}
	next.unremembered = !reflect.DeepEqual(next.Of, memory.Hosts)
	return next, nil
}

// Unsaved reports whether the last Read found something that Record would write.
func (r *Registry) Unsaved() bool { return r.latest.unpublished || r.latest.unremembered }

// load takes a missing file for an empty one.
func load[T any](f fsys.FS, path string) (file T, err error) {
	data, err := f.ReadFile(path, registerBytes)
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if fsys.IgnoreMissing(err) != nil {
		return file, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return file, nil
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
	if err := fsys.MkdirAll(r.fs, filepath.Dir(r.memory), 0o700, true); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	unlock, err := r.fs.Lock(ctx, r.memory+".lock", fsys.Exclusive)
	if err != nil {
		return err
	}
	defer unlock()
	registers, err := r.Read()
	if registers == nil {
		return cmp.Or(err, fs.ErrNotExist)
	}
	all := maps.Clone(registers.Of)
	all[r.host], r.stamps = merged(all[r.host], entries), nil
	data, _ := json.Marshal(memoryFile{version, all}) // Plain data always encodes.
	err = fsys.Replace(r.fs, r.memory, data, fsys.Write{Perm: 0o600, Durable: true})
	if err != nil || len(entries) == 0 && !r.latest.unpublished {
		return err
	}
	data, _ = json.Marshal(registerFile{version, all[r.host]})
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
