// Package index finds old mail by time, short ID or the message that it answers,
// without listing or reading the rest.
//
// An index is a cache of one folder, in this host's state. Each use compares it
// with the folder: by one stat, else by what a resident supervisor has seen
// arrive, else by a listing. Every byte has a checksum, and what is missing or
// damaged is made again from the mail.
package index

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/sys/dirlog"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

const (
	// askPatience keeps a frozen supervisor from holding up a command that can do without it.
	askPatience = 100 * time.Millisecond

	headSuffix, tableSuffix = ".head", ".table"
)

// Index is one command's look at some folders. It is not safe for concurrent use.
type Index struct {
	scope scope.Scope
	now   func() time.Time
	open  []*Folder
	// declined means that the supervisor gave no answer.
	declined bool
}

// Open touches no file.
func Open(s scope.Scope, b bus.Bus) *Index { return &Index{scope: s, now: b.Now} }

// Dir holds the indexes of every catalog, so that those of a deleted one go too.
func Dir(s scope.Scope) string { return filepath.Join(s.State, "mail-index") }

// Of returns the collections that exist, as they are now.
func (x *Index) Of(collections ...bus.Collection) (folders []*Folder, _ error) {
	for _, c := range collections {
		now := x.now()
		stamp, err := fsys.OS{}.Stat(c.Folder())
		if fsys.IsAbsent(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		sum := sha256.Sum256([]byte(c.Folder()))
		f := &Folder{Collection: c, stem: filepath.Join(Dir(x.scope), hex.EncodeToString(sum[:16]))}
		if err := f.refresh(stamp, now, x.arrivals); err != nil {
			f.dropTable()
			return nil, err
		}
		x.open, folders = append(x.open, f), append(folders, f)
	}
	return folders, nil
}

func (x *Index) arrivals(folder string, from dirlog.Cursor) dirlog.Changes {
	if x.declined {
		return dirlog.Changes{}
	}
	reply, err := control.Ask(x.scope, control.Request{Op: control.Arrivals, Folder: folder, From: from}, askPatience)
	x.declined = err != nil
	return reply.Arrived
}

// Close keeps what has been learnt, if the state folder can be written.
func (x *Index) Close() {
	grown := false
	for _, f := range x.open {
		grown = f.save() || grown
		f.dropTable()
	}
	if x.open = nil; grown {
		sweep(Dir(x.scope))
	}
}

// sweep removes all but the indexes of folders that exist. A writer whose file goes with them only loses its work.
func sweep(dir string) {
	entries, _ := os.ReadDir(dir) // Or the next sweep does it.
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		h, _ := readHead(strings.TrimSuffix(strings.TrimSuffix(path, headSuffix), tableSuffix) + headSuffix)
		if _, err := (fsys.OS{}).Stat(h.folder); fsys.IsAbsent(err) {
			_ = os.Remove(path)
		}
	}
}

// put replaces a file, unsynced. It calls content only where it can write, which a sandbox may forbid.
func put(path string, content func() []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".tmp-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	defer temp.Close()
	if _, err := temp.Write(content()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
