// Package bus is the durable side of coordination: inboxes, receipts, presence,
// activity, context and links, kept as files beside an agent's declaration.
//
// The files may travel by folder sync, so they arrive late, singly, in any
// order and sometimes after being deleted. Messages, receipts and keys are
// therefore never changed, a name in the archive outranks the same name in the
// inbox, and each file that does change has one writing host: its agent's.
package bus

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"

	"github.com/st2/st2/internal/sys/fsys"
)

// Bus is the world that mailboxes live in.
type Bus struct {
	FS     fsys.FS
	Now    func() time.Time
	Random func() uint64
}

// Real returns the bus on this machine's filesystem and clock.
func Real() Bus { return Bus{FS: fsys.OS{}, Now: time.Now, Random: rand.Uint64} }

// Box is one mailbox and the state kept with it. Making one touches no file.
type Box struct {
	bus Bus
	// dir is the declaration's folder or the flat box; state holds its folders.
	dir, state string
}

// Agent returns the box of the agent declared in dir. No write recreates dir.
func (b Bus) Agent(dir string) Box { return Box{bus: b, dir: dir, state: dir + "/resources"} }

// SignOf names the declaration's folder for a path by which an agent shows how it
// is doing: its presence, reports and inbox. The mark of its sleep is the supervisor's.
func SignOf(path string) (dir string, ok bool) {
	parent, name := filepath.Dir(path), filepath.Base(path)
	if dir, ok := strings.CutSuffix(strings.TrimSuffix(parent, "/"+string(Inbox)), "/resources"); ok {
		return dir, name != sleepName
	}
	return parent, name == "status" || name == "resources" || strings.HasPrefix(name, liveStyle.temp)
}

// Flat returns the box <root>/<name>, which its first message creates.
func (b Bus) Flat(root, name string) (Box, error) {
	if name == "" || name[0] == '.' || strings.ContainsAny(name, "/\x00\r\n") {
		return Box{}, fmt.Errorf("cannot use %q as a mailbox: give one folder name that does not start with a dot", name)
	}
	dir := filepath.Join(root, name)
	return Box{bus: b, dir: dir, state: dir}, nil
}

// Dir is the declaration's folder, or the flat box.
func (b Box) Dir() string { return b.dir }

// IsFlat tells a bare mailbox from a declared agent's.
func (b Box) IsFlat() bool { return b.dir == b.state }

// KeepPrivate closes the box to other users. Git, a sync or an earlier
// release may have left it open.
func (b Box) KeepPrivate() error { return fsys.KeepPrivate(b.bus.FS, b.state) }

// ErrGone reports a write to an agent whose folder was moved or deleted.
var ErrGone = errors.New("the agent's folder is gone")

const (
	filePerm   = 0o600
	folderPerm = 0o700
	// recordLimit bounds the small files: presence, receipts, keys and the like.
	recordLimit = 256 << 10
	// recordVersion is written into every JSON record that has no schema name.
	recordVersion = 1
)

func (b Box) path(parts ...string) string { return b.state + "/" + strings.Join(parts, "/") }

// makeFolder creates a folder inside the box, but never the box itself.
func (b Box) makeFolder(path string) error {
	if path == b.dir {
		return fmt.Errorf("%w: %s", ErrGone, b.dir)
	}
	f, parent := b.bus.FS, filepath.Dir(path)
	err := f.Mkdir(path, folderPerm)
	if errors.Is(err, fs.ErrNotExist) {
		if err := b.makeFolder(parent); err != nil {
			return err
		}
		err = f.Mkdir(path, folderPerm)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return f.Sync(parent)
}

// inFolder runs a write, making its folder only if it turns out to be missing.
func (b Box) inFolder(folder string, write func() error) error {
	err := write()
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := b.makeFolder(folder); err != nil {
		return err
	}
	return write()
}

// style is how one kind of file is written.
type style struct {
	temp    string
	durable bool
}

var (
	messageStyle = style{temp: ".message.tmp-", durable: true}
	contextStyle = style{temp: ".ctx.tmp-", durable: true}
	// What only describes a live process need not outlast a power cut.
	liveStyle = style{temp: ".status.tmp-"}
)

type placer func(fsys.FS, string, []byte, fsys.Write) error

// put writes a whole file with fsys.Replace or fsys.Publish.
func (b Box) put(place placer, path string, data []byte, s style) error {
	folder := filepath.Dir(path)
	if s.durable {
		_ = b.KeepPrivate() // The file itself is private either way.
	}
	return b.inFolder(folder, func() error {
		return place(b.bus.FS, path, data, fsys.Write{Perm: filePerm, Durable: s.durable, TempPrefix: folder + "/" + s.temp})
	})
}

// putOnce writes a file that never changes, unless it is already there.
func (b Box) putOnce(path string, data []byte, s style) error {
	err := b.put(fsys.Publish, path, data, s)
	switch {
	case !errors.Is(err, fs.ErrExist):
		return err
	case s.durable: // The first writer may have died before its sync.
		return b.bus.FS.Sync(filepath.Dir(path))
	}
	return nil
}

func encodeRecord[T any](record T) []byte {
	data, err := json.Marshal(record)
	if err != nil {
		panic(err) // Records hold only strings and numbers.
	}
	return append(data, '\n')
}

func readRecord[T any](b Box, path string) (T, error) {
	var record T
	data, err := b.bus.FS.ReadFile(path, recordLimit)
	if err != nil {
		return record, err
	}
	if err := json.Unmarshal(data, &record); err != nil {
		return record, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return record, nil
}

// names lists the files in folder that are a message name plus suffix. That
// leaves out every temporary, and a sync tool's conflict copies. It also
// clears away what killed senders left.
func (b Box) names(folder, suffix string) ([]Name, error) {
	entries, err := b.bus.FS.ReadDir(folder)
	names := make([]Name, 0, len(entries))
	for _, e := range entries {
		if stem, ok := strings.CutSuffix(e.Name, suffix); ok && IsName(stem) && e.Type.IsRegular() {
			names = append(names, Name(stem))
		} else if strings.HasPrefix(e.Name, messageStyle.temp) {
			b.dropIfAbandoned(folder + "/" + e.Name)
		}
	}
	return names, fsys.IgnoreMissing(err)
}

// abandonedAfter is the age at which a temporary's writer is taken for dead.
// One that was only asleep finds its file missing, and writes it again.
const abandonedAfter = time.Hour

func (b Box) dropIfAbandoned(temp string) {
	if info, err := b.bus.FS.Lstat(temp); err == nil && b.bus.Now().Sub(info.ModTime()) > abandonedAfter {
		_ = b.bus.FS.Remove(temp) // Or the next listing does.
	}
}

// Millis is a wall-clock time in Unix milliseconds.
type Millis int64

// Time converts m.
func (m Millis) Time() time.Time { return time.UnixMilli(int64(m)) }

func (b Box) now() Millis { return Millis(b.bus.Now().UnixMilli()) }

const (
	// RenewEvery is how often the owner of a live session restamps its records.
	RenewEvery = 5 * time.Minute
	// StaleAfter is the age at which such a record is no longer believed.
	StaleAfter = 15 * time.Minute
	// clockSkew is how far ahead another host's clock may run.
	clockSkew = time.Minute
)

func (b Box) fresh(stamp Millis) bool {
	age := b.bus.Now().Sub(stamp.Time())
	return age < StaleAfter && age >= -clockSkew
}
