package index

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"github.com/st2/st2/internal/sys/dirlog"
	"github.com/st2/st2/internal/sys/fanout"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages/bus"
)

const (
	// A folder of up to fewMessages is as quick to read as an index, and gets none.
	fewMessages = 16
	// From manyMessages on, a listing costs more than asking the supervisor.
	manyMessages = 512
	// settleAfter spans a tick of the coarsest filesystem's timestamps.
	settleAfter = 2 * time.Second
)

// Folder is a collection with its index. Every answer is oldest first.
type Folder struct {
	bus.Collection
	stem string
	head
	table table
	// stored is the head's file as it was found. resolved means that each unread header has been tried.
	stored   []byte
	resolved bool
}

// Since lists the messages that were sent later than a time.
func (f *Folder) Since(t bus.Millis) ([]bus.Name, error) {
	const lastTime = 9_999_999_999_999
	return f.find(query{key: anyMessage, from: bus.Name(fmt.Sprintf("%013d~", min(max(t, 0), lastTime)))})
}

// First lists the oldest message, if there is any.
func (f *Folder) First() ([]bus.Name, error) { return f.find(query{key: anyMessage, most: 1}) }

// WithID lists the messages that have a short ID.
func (f *Folder) WithID(id string) ([]bus.Name, error) { return f.find(query{key: idKey(id)}) }

// Replies lists the messages that answer one.
func (f *Folder) Replies(to bus.Name) ([]bus.Name, error) { return f.find(query{key: key(to)}) }

func (f *Folder) find(q query) ([]bus.Name, error) {
	found, err := f.search(q)
	if errors.Is(err, errDamaged) {
		f.dropTable()
		if err = f.list(); err == nil {
			found, err = f.search(q)
		}
	}
	return found, err
}

func (f *Folder) search(q query) ([]bus.Name, error) {
	if !f.resolved && bus.IsName(string(q.key)) {
		if err := f.resolve(); err != nil {
			return nil, err
		}
	}
	found, err := f.table.find(q)
	for _, e := range f.recent {
		if e.has(q.key) && e.name >= q.from {
			found = append(found, e.name)
		}
	}
	if slices.Sort(found); q.most > 0 {
		found = found[:min(len(found), q.most)]
	}
	return found, err
}

// resolve reads the headers that no earlier question has needed.
func (f *Folder) resolve() error {
	names, err := f.table.find(query{key: unread})
	if err == nil && slices.ContainsFunc(names, func(name bus.Name) bool { return f.parentOf(name) != unread }) {
		err = f.unpack()
	}
	if err != nil {
		return err
	}
	var missing []*entry
	for i := range f.recent {
		if f.recent[i].parent == unread {
			missing = append(missing, &f.recent[i])
		}
	}
	fanout.Each(len(missing), func(i int) { missing[i].parent = f.parentOf(missing[i].name) })
	f.resolved = true
	return nil
}

// parentOf leaves unread a file that shows no header: somebody may still be writing it in place.
func (f *Folder) parentOf(name bus.Name) key {
	switch m, err := f.Header(name); {
	case err == nil && bus.IsName(string(m.InReplyTo)):
		return key(m.InReplyTo)
	case err == nil && m.From != "":
		return noParent
	}
	return unread
}

func (f *Folder) size() int { return int(f.table.Messages) + len(f.recent) }

// refresh loads the index, and makes it hold what the folder does. now was read before the stamp.
func (f *Folder) refresh(stamp fsys.Info, now time.Time, arrivals func(string, dirlog.Cursor) dirlog.Changes) (err error) {
	f.head, f.stored = readHead(f.stem + headSuffix)
	if f.table, err = openTable(f.stem+tableSuffix, f.Table); err != nil || f.folder != f.Folder() {
		f.dropTable()
		f.head = head{folder: f.Folder()}
	}
	if stamp == f.Stamp {
		return nil
	}
	var arrived dirlog.Changes
	if f.size() >= manyMessages {
		arrived = arrivals(f.folder, f.Cursor)
	}
	if f.Stamp, f.Cursor = stamp, arrived.Next; now.Sub(time.Unix(0, stamp.Changed)) < settleAfter {
		f.Stamp = fsys.Info{}
	}
	if arrived.Whole && f.add(arrived.Names) {
		return nil
	}
	return f.list()
}

// add takes in the files that have arrived, and reports whether that is all that has happened.
func (f *Folder) add(files []string) bool {
	for _, file := range files {
		name, ok := f.NameOf(file)
		if !ok {
			continue
		}
		known, err := f.search(query{key: idKey(name.ID())})
		if there, _ := f.Holds(name); !there || err != nil {
			return false
		}
		if !slices.Contains(known, name) {
			f.recent = append(f.recent, entry{name, unread})
		}
	}
	return true
}

// list compares the index with a listing, and keeps the headers that it knows.
func (f *Folder) list() error {
	names, err := f.Names()
	if err != nil {
		f.head = head{} // It is not to be kept.
		return err
	}
	known := make([]bool, len(names))
	gone := func(name bus.Name) bool {
		i, found := slices.BinarySearch(names, name)
		if found {
			known[i] = true
		}
		return !found
	}
	if old, err := f.table.find(query{key: anyMessage}); err != nil || slices.ContainsFunc(old, gone) {
		_ = f.unpack() // What a damaged table held is added below.
		clear(known)
	}
	f.recent, f.resolved = slices.DeleteFunc(f.recent, func(e entry) bool { return gone(e.name) }), false
	for i, name := range names {
		if !known[i] {
			f.recent = append(f.recent, entry{name, unread})
		}
	}
	return nil
}

// unpack moves the table's messages among the recent ones, where they can change.
func (f *Folder) unpack() error {
	entries, err := f.table.entries()
	f.recent = append(entries, f.recent...)
	f.dropTable()
	return err
}

func (f *Folder) dropTable() {
	if file, ok := f.table.file.(io.Closer); ok {
		_ = file.Close() // It was only read.
	}
	f.table = table{}
}

// save writes what has changed, and reports a new table. The table is rewritten
// ever more rarely as it grows, and the head stays small.
func (f *Folder) save() (grown bool) {
	headPath, tablePath := f.stem+headSuffix, f.stem+tableSuffix
	forget := f.size() <= fewMessages || f.folder == ""
	if f.Table = f.table.shape; !forget && (f.Table.Rows == 0 || len(f.recent) > fewMessages+int(math.Sqrt(float64(f.size())))) {
		forget = f.unpack() != nil || put(tablePath, func() (data []byte) {
			f.Table, data = encodeTable(f.recent)
			return data
		}) != nil
		f.recent, grown = nil, !forget
	}
	if forget && f.stored != nil {
		_, _ = os.Remove(headPath), os.Remove(tablePath) // Or it is compared with the folder again.
	} else if data := f.encode(); !forget && !bytes.Equal(data, f.stored) {
		_ = put(headPath, func() []byte { return data }) // The one before is still true of its time.
	}
	return grown
}
