package directory

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

// Folders makes an agent's mail and state follow its ID when its declaration
// moves without them, as it does when Git renames a folder. It remembers, on
// this machine, where each agent was last seen.
type Folders struct {
	Scope scope.Scope
	Bus   bus.Bus
}

// folder is where an agent was. The inode tells a folder that was moved whole,
// with its mail, from another that has since taken its name.
type folder struct {
	Path  string `json:"path"`
	Inode uint64 `json:"inode"`
}

func hashed(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

func (f Folders) dir() string {
	return filepath.Join(f.Scope.State, "folders", hashed(f.Scope.Catalog))
}

func (f Folders) path(a *spec.Agent) string { return f.dir() + "/" + hashed(string(a.ID)) }

func (f Folders) at(path string) folder {
	info, _ := f.Bus.FS.Stat(path)
	return folder{path, info.Inode}
}

// last is zero for an agent that has not been seen.
func (f Folders) last(a *spec.Agent) (was folder) {
	data, _ := f.Bus.FS.ReadFile(f.path(a), 16<<10)
	_ = json.Unmarshal(data, &was)
	return was
}

func (f Folders) remember(a *spec.Agent) error {
	data, _ := json.Marshal(f.at(a.Source.Dir))
	return fsys.Replace(f.Bus.FS, f.path(a), data, fsys.Write{Perm: 0o600})
}

// Follow brings everything in place if one of the agents is not where it was.
// Only then does it ask for the fleet.
func (f Folders) Follow(agents []*spec.Agent, fleet func() (*spec.Fleet, error)) error {
	var fresh []*spec.Agent
	moved := false
	for _, a := range agents {
		switch was := f.last(a); {
		case was == f.at(a.Source.Dir):
		case was.Path == "" && !f.Bus.Agent(a.Source.Dir).HasState():
			fresh = append(fresh, a)
		default: // A new agent too may have come to a folder that holds another's mail.
			moved = true
		}
	}
	// Between hosts, mail is copied by the rules of custody.
	if !moved && fresh == nil || hosts.Open(f.Bus.FS, f.Scope.Catalog).Synced() {
		return nil
	}
	// A sandbox may keep a command from writing here. The supervisor then does.
	if fsys.MkdirAll(f.Bus.FS, f.dir(), 0o700, false) != nil {
		return nil
	}
	for _, a := range fresh {
		_ = f.remember(a)
	}
	if !moved {
		return nil
	}
	unlock, err := f.Bus.FS.Lock(context.Background(), f.dir()+"/lock", fsys.Exclusive)
	if err != nil {
		return nil //nolint:nilerr // As above.
	}
	defer unlock()
	all, err := fleet()
	if err != nil {
		return err
	}
	return f.rehouse(all.Agents())
}

// rehouse packs every former folder before it fills any, since two agents may
// have swapped. Each step can be repeated after a crash.
func (f Folders) rehouse(agents []*spec.Agent) error {
	// A folder is kept while an agent that was seen in it is still there. A copy of that agent takes nothing.
	was, kept, stays := make([]folder, len(agents)), map[folder]bool{}, map[spec.AgentID]string{}
	for i, a := range agents {
		if was[i] = f.last(a); was[i].Inode == f.at(a.Source.Dir).Inode {
			kept[was[i]], stays[a.ID] = true, a.Source.Dir
		}
	}
	parcels := make([]*bus.Box, len(agents))
	for i, a := range agents {
		if was[i].Path == "" || kept[was[i]] || f.at(was[i].Path) != was[i] {
			continue
		}
		parcel, err := f.Bus.Agent(was[i].Path).Pack(hashed(string(a.ID)))
		if err != nil {
			return fmt.Errorf("cannot move the mail of %s out of %s: %w", a.BusIdentity(), was[i].Path, err)
		}
		parcels[i] = &parcel
	}
	for i, a := range agents {
		if parcels[i] != nil {
			if err := f.Bus.Agent(a.Source.Dir).Unpack(*parcels[i]); err != nil {
				return fmt.Errorf("cannot move the mail of %s from %s: %w", a.BusIdentity(), parcels[i].Dir(), err)
			}
		}
		if dir, found := stays[a.ID]; was[i] == f.at(a.Source.Dir) || found && dir != a.Source.Dir {
			continue
		}
		if f.remember(a) == nil && parcels[i] != nil {
			_ = f.Bus.FS.Remove(parcels[i].Dir())
			_ = f.Bus.FS.Remove(was[i].Path) // Unless something else is in it.
		}
	}
	return nil
}

// open is Of for an agent whose box is about to be used.
func (d *Directory) open(a *spec.Agent) (Mailbox, error) {
	return d.Of(a), Folders{d.Scope, d.Bus}.Follow([]*spec.Agent{a}, func() (*spec.Fleet, error) {
		snapshot, err := d.Snapshot()
		if err != nil {
			return nil, err
		}
		return snapshot.Fleet, nil
	})
}
