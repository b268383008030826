package bus

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/st2/st2/internal/sys/fsys"
)

// HasState reports whether anything has been kept for the agent.
func (b Box) HasState() bool {
	found, _ := fsys.Exists(b.bus.FS, b.state)
	return found
}

// Pack sets the box's contents aside under a label, for an agent that has left
// the folder. Repeating it takes nothing more once the parcel is sealed.
func (b Box) Pack(label string) (parcel Box, err error) {
	f, open := b.bus.FS, b.bus.Agent(b.dir+"/.packing-"+label)
	parcel = b.bus.Agent(b.dir + "/.moving-" + label)
	if sealed, err := fsys.Exists(f, parcel.dir); sealed || err != nil {
		return parcel, err
	}
	if err = fsys.MkdirAll(f, open.dir, folderPerm, false); err == nil {
		err = open.Unpack(b)
	}
	if err == nil {
		err = f.Rename(open.dir, parcel.dir)
	}
	return parcel, err
}

// Unpack moves another box's contents into this one.
func (b Box) Unpack(from Box) error {
	return errors.Join(b.merge(from.state, b.state), b.merge(from.statusPath(), b.statusPath()))
}

// merge moves a file or a tree. Of two files with one name, the later stays.
func (b Box) merge(from, to string) error {
	f := b.bus.FS
	theirs, err := f.Lstat(from)
	if err != nil {
		return fsys.IgnoreMissing(err)
	}
	if err = f.RenameNew(from, to); err == nil {
		return f.Sync(filepath.Dir(to))
	}
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if !theirs.Mode.IsDir() {
		if ours, err := f.Lstat(to); err == nil && ours.Modified >= theirs.Modified {
			return f.Remove(from)
		}
		return f.Rename(from, to)
	}
	entries, err := f.ReadDir(from)
	for _, e := range entries {
		err = errors.Join(err, b.merge(from+"/"+e.Name, to+"/"+e.Name))
	}
	if err != nil {
		return err
	}
	return f.Remove(from)
}
