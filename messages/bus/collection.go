package bus

import (
	"fmt"
	"strings"

	"github.com/st2/st2/internal/sys/fsys"
)

// Collection is one of the folders in which a box's mail piles up for good.
type Collection struct {
	box            Box
	folder, suffix string
}

// Archived is the archive.
func (b Box) Archived() Collection { return Collection{b, b.Folder(Archive), ""} }

// SentCollections are the two parts of the history: the copies and the journal.
func (b Box) SentCollections() []Collection {
	return []Collection{{b, b.SentFolder(), sentSuffix}, {b, b.journalFolder(), journalSuffix}}
}

// Folder is its path.
func (c Collection) Folder() string { return c.folder }

// Names lists it, oldest first.
func (c Collection) Names() ([]Name, error) {
	names, err := c.box.names(c.folder, c.suffix)
	if err != nil {
		return nil, fmt.Errorf("cannot list the mail: %w", err)
	}
	return names, nil
}

// NameOf returns the message that a file of that name would be.
func (c Collection) NameOf(file string) (Name, bool) {
	stem, ok := strings.CutSuffix(file, c.suffix)
	return Name(stem), ok && IsName(stem)
}

func (c Collection) path(name Name) string { return c.folder + "/" + string(name) + c.suffix }

// Holds reports whether Names would list a message.
func (c Collection) Holds(name Name) (bool, error) {
	info, err := c.box.bus.FS.Lstat(c.path(name))
	return err == nil && info.Mode.IsRegular(), fsys.IgnoreMissing(err)
}

// Header reads a message, perhaps without its body.
func (c Collection) Header(name Name) (Message, error) {
	if c.suffix == journalSuffix {
		row, err := c.box.readRow(name)
		return row.Message, err
	}
	fields, err := c.box.readFields(c.path(name))
	return messageOf(name, fields, ""), err
}
