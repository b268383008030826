// Package archive reads the catalog's archive: the folders of retired agents
// that were moved aside, and the tombstones that keep their IDs taken.
package archive

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

const (
	// Dir is the archive, relative to the catalog.
	Dir = ".st2/archive"
	// TombstoneSchema versions Tombstone.
	TombstoneSchema = "st2.catalog-archive-tombstone.v1"
	// TombstoneSuffix follows the identity in a tombstone's name.
	TombstoneSuffix = ".tombstone.json"

	maxTombstoneBytes = 64 << 10
)

// Tombstone records one archived agent.
type Tombstone struct {
	Schema      string        `json:"schema"`
	BusIdentity string        `json:"id"`
	Host        spec.Host     `json:"host"`
	Identity    spec.Identity `json:"identity"`
	// ArchivedAt is in Unix milliseconds.
	ArchivedAt int64   `json:"archivedAt"`
	Reason     *string `json:"reason"`
	// Folder is where the bundle now is, relative to the catalog.
	Folder     string       `json:"archiveRoot"`
	ExplicitID spec.AgentID `json:"agentId,omitempty"`
}

// AgentID is the ID that the archived agent keeps.
func (t Tombstone) AgentID() spec.AgentID { return cmp.Or(t.ExplicitID, spec.AgentID(t.BusIdentity)) }

// Slot names a folder in a host's archive. An identity's first is the identity
// itself, and later agents of that name get "<identity>~2" and so on.
type Slot string

// NthSlot counts from one.
func NthSlot(identity spec.Identity, n int) Slot {
	if n == 1 {
		return Slot(identity)
	}
	return Slot(fmt.Sprintf("%s~%d", identity, n))
}

// Slot is where the bundle lies in its host's archive.
func (t Tombstone) Slot() Slot { return Slot(path.Base(t.Folder)) }

// Folder is an archived bundle's place, relative to the catalog.
func Folder(host spec.Host, slot Slot) string { return path.Join(Dir, string(host), string(slot)) }

// Index is what the archive holds, by host and identity.
type Index struct {
	Entries     []Tombstone
	Unexplained []Problem
}

// Problem is something in the archive that is not a bundle with its tombstone.
type Problem struct {
	// Path is relative to the catalog.
	Path, Message string
}

// Read lists the archive of the catalog at root, which may have none.
func Read(f fsys.FS, root string) Index {
	var index Index
	for _, host := range index.list(f, root, Dir) {
		if !host.Type.IsDir() {
			index.report(path.Join(Dir, host.Name), "this is not a host's folder: move it out of the archive")
			continue
		}
		index.readHost(f, root, spec.Host(host.Name))
	}
	return index
}

func (x *Index) report(path, message string) {
	x.Unexplained = append(x.Unexplained, Problem{path, message})
}

func (x *Index) list(f fsys.FS, root, dir string) []fsys.Entry {
	entries, err := f.ReadDir(path.Join(root, dir))
	if fsys.IgnoreMissing(err) != nil {
		x.report(dir, "cannot list the archive: "+err.Error())
	}
	return entries
}

func (x *Index) readHost(f fsys.FS, root string, host spec.Host) {
	dir := path.Join(Dir, string(host))
	entries := x.list(f, root, dir)
	present := make(map[fsys.Entry]bool, len(entries))
	for _, e := range entries {
		present[e] = true
	}
	for _, e := range entries {
		identity, named := strings.CutSuffix(e.Name, TombstoneSuffix)
		at := path.Join(dir, e.Name)
		switch {
		case e.Type.IsDir() && !present[fsys.Entry{Name: e.Name + TombstoneSuffix}]:
			x.report(at, "this archived folder has no tombstone: run `st2 catalog unarchive "+e.Name+"`, then archive it again")
		case e.Type.IsDir():
			tombstone, err := ReadTombstone(f, root, host, Slot(e.Name))
			if err != nil {
				x.report(at+TombstoneSuffix, err.Error())
				continue
			}
			x.Entries = append(x.Entries, tombstone)
		case !named || !e.Type.IsRegular():
			x.report(at, "this is neither an archived folder nor a tombstone: move it out of the archive")
		case !present[fsys.Entry{Name: identity, Type: fs.ModeDir}]:
			x.report(at, "this tombstone has no archived folder: restore the folder or delete the tombstone")
		}
	}
}

// ReadTombstone reads one agent's tombstone.
func ReadTombstone(f fsys.FS, root string, host spec.Host, slot Slot) (Tombstone, error) {
	var t Tombstone
	data, err := f.ReadFile(path.Join(root, Folder(host, slot))+TombstoneSuffix, maxTombstoneBytes)
	if err == nil {
		err = json.Unmarshal(data, &t)
	}
	switch {
	case err != nil:
	case t.Schema != TombstoneSchema:
		err = fmt.Errorf("its schema %q is unknown", t.Schema)
	case t.Host != host || Slot(t.Identity) != slot && !strings.HasPrefix(string(slot), string(t.Identity)+"~"):
		err = fmt.Errorf("it describes %s.%s", t.Host, t.Identity)
	}
	if err != nil {
		return Tombstone{}, fmt.Errorf("cannot read the tombstone: %w", err)
	}
	t.Folder = Folder(host, slot)
	return t, nil
}
