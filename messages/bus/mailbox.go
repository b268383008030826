package bus

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/st2/st2/internal/sys/fsys"
)

// Place is where a message is.
type Place string

// A message is unread in the inbox and handled in the archive.
const (
	Nowhere Place = ""
	Inbox   Place = "inbox"
	Archive Place = "archive"
)

// ErrNoMessage reports a name that is not where it was looked for.
var ErrNoMessage = errors.New("no such message")

// Folder is the path of the inbox or the archive.
func (b Box) Folder(p Place) string { return b.state + "/" + string(p) }

func (b Box) file(p Place, name Name) string { return b.state + "/" + string(p) + "/" + string(name) }

// Deliver puts m in the inbox under m.Name, durably. Repeating it changes
// nothing, even once the message has been archived.
func (b Box) Deliver(m Message) error {
	data, err := m.Encode()
	if err == nil {
		err = b.deliver(m.Name, data)
	}
	if err != nil {
		return fmt.Errorf("cannot deliver the message: %w", err)
	}
	return nil
}

func (b Box) deliver(name Name, data []byte) error {
	if _, err := ParseName(string(name)); err != nil {
		return err
	}
	// If it is archived just after this look, the copy made below is hidden.
	if archived, err := fsys.Exists(b.bus.FS, b.file(Archive, name)); archived || err != nil {
		return err
	}
	if err := b.open(); err != nil {
		return err
	}
	return b.putOnce(b.file(Inbox, name), data, messageStyle)
}

// open creates a flat box, which has no declaration to do so.
func (b Box) open() error {
	if !b.IsFlat() {
		return nil
	}
	return fsys.MkdirAll(b.bus.FS, b.dir, folderPerm, true)
}

// Where finds a message.
func (b Box) Where(name Name) (Place, error) {
	// The inbox goes first, so that a message being archived is not missed.
	unread, inboxErr := fsys.Exists(b.bus.FS, b.file(Inbox, name))
	archived, err := fsys.Exists(b.bus.FS, b.file(Archive, name))
	switch {
	case archived:
		return Archive, nil
	case unread && err == nil:
		return Inbox, nil
	}
	return Nowhere, errors.Join(inboxErr, err)
}

// Names lists the inbox or the archive, oldest first. Listing the inbox hides
// and deletes any copy of an archived message.
func (b Box) Names(p Place) ([]Name, error) {
	names, err := b.names(b.Folder(p), "")
	if err == nil && p == Inbox && len(names) > 0 {
		names, err = b.withoutArchived(names)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list the %s: %w", p, err)
	}
	return names, nil
}

func (b Box) withoutArchived(names []Name) ([]Name, error) {
	f := b.bus.FS
	if exists, err := fsys.Exists(f, b.Folder(Archive)); !exists {
		return names, err
	}
	var failure error
	names = slices.DeleteFunc(names, func(name Name) bool {
		archived, err := fsys.Exists(f, b.file(Archive, name))
		if err != nil {
			failure = err
		}
		if archived {
			_ = f.Remove(b.file(Inbox, name)) // A copy that stays is still hidden.
		}
		return archived
	})
	return names, failure
}

// Read returns one message, or fails with ErrNoMessage.
func (b Box) Read(p Place, name Name, part Part) (Message, error) {
	fields, body, err := b.readFile(b.file(p, name), part)
	return messageOf(name, fields, body), readFailure(p, name, err)
}

// ReadRaw returns a message file's bytes.
func (b Box) ReadRaw(p Place, name Name) ([]byte, error) {
	data, err := b.bus.FS.ReadFile(b.file(p, name), maxFileBytes)
	return data, readFailure(p, name, err)
}

func readFailure(p Place, name Name, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("cannot read %s from the %s: %w", name, p, ErrNoMessage)
	case err != nil:
		return fmt.Errorf("cannot read the message: %w", err)
	}
	return nil
}

// List reads the inbox or the archive, oldest first.
func (b Box) List(p Place, part Part) ([]Message, error) {
	names, err := b.Names(p)
	if err != nil {
		return nil, err
	}
	return b.ReadEach(p, names, part)
}

// ReadEach reads the named messages, leaving out any that has moved meanwhile.
func (b Box) ReadEach(p Place, names []Name, part Part) ([]Message, error) {
	list := make([]Message, 0, len(names))
	for _, name := range names {
		switch m, err := b.Read(p, name, part); {
		case err == nil:
			list = append(list, m)
		case !errors.Is(err, ErrNoMessage):
			return nil, err
		}
	}
	return list, nil
}

// Archive marks a message as handled. It can be repeated, and never replaces
// archived bytes. A name in neither folder fails with ErrNoMessage.
func (b Box) Archive(name Name) error {
	err := b.moveToArchive(name)
	if err == nil {
		err = b.bus.FS.Sync(b.Folder(Archive))
	}
	if err != nil {
		return fmt.Errorf("cannot archive %s: %w", name, err)
	}
	return nil
}

func (b Box) moveToArchive(name Name) error {
	switch place, err := b.Where(name); {
	case err != nil:
		return err
	case place == Nowhere:
		return ErrNoMessage
	case place == Inbox:
		err := b.inFolder(b.Folder(Archive), func() error {
			return b.bus.FS.RenameNew(b.file(Inbox, name), b.file(Archive, name))
		})
		if err == nil {
			return nil
		}
		if now, _ := b.Where(name); now != Archive { // Else another process was quicker.
			return err
		}
	}
	return fsys.Discard(b.bus.FS, b.file(Inbox, name))
}

// Settle archives the whole inbox of a retired agent, and says how many
// messages that was. Each is first marked, so that its sender can tell.
func (b Box) Settle() (int, error) {
	names, err := b.Names(Inbox)
	if err != nil || len(names) == 0 {
		return 0, err
	}
	for _, name := range names {
		if err := b.putOnce(b.unreadPath(name), nil, style{temp: messageStyle.temp}); err != nil {
			return 0, fmt.Errorf("cannot mark %s as unread: %w", name, err)
		}
	}
	if err := b.bus.FS.Sync(b.path("receipts")); err != nil {
		return 0, err
	}
	for i, name := range names {
		if err := b.moveToArchive(name); err != nil && !errors.Is(err, ErrNoMessage) {
			return i, fmt.Errorf("cannot archive %s: %w", name, err)
		}
	}
	return len(names), b.bus.FS.Sync(b.Folder(Archive))
}

// Changed returns when a file last entered or left the inbox or the archive,
// or zero.
func (b Box) Changed() Millis {
	var newest Millis
	for _, p := range []Place{Inbox, Archive} {
		if info, err := b.bus.FS.Stat(b.Folder(p)); err == nil {
			newest = max(newest, Millis(info.ModTime().UnixMilli()))
		}
	}
	return newest
}
