package bus

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
)

// Belongings measures the box, so that another host can tell when its copy is as complete.
func (b Box) Belongings() (messages.Belongings, error) {
	receipts, receiptsErr := b.lasting(b, "receipts", ".json")
	archived, archiveErr := b.lasting(b, string(Archive), "")
	context, err := b.bus.FS.Stat(b.ContextPath())
	has := messages.Belongings{Receipts: len(receipts), Archived: len(archived), Context: context.ModTime().UnixMilli()}
	var streamsErr error
	has.Streams, streamsErr = b.streamWrites()
	return has, cmp.Or(receiptsErr, archiveErr, streamsErr, fsys.IgnoreMissing(err))
}

// MakeInbox creates the inbox, so that it can be watched.
func (b Box) MakeInbox() error { return b.makeFolder(b.Folder(Inbox)) }

// Gather copies what this box lacks from the agent's former one, to which a
// host that had not seen the move went on writing. It deletes nothing there,
// because a sync may be about to delete the copy here.
func (b Box) Gather(former Box, contextSince Millis) (copied int, err error) {
	streamsErr := b.gatherStreams(former) // First, since they say which slots are forgotten.
	// In this order, no message shows as new that is not.
	for _, part := range []struct{ folder, suffix string }{{"receipts", ".json"}, {"receipts", unreadSuffix}, {string(Archive), ""}, {string(Inbox), ""}} {
		names, err := b.lasting(former, part.folder, part.suffix)
		if err != nil {
			return copied, err
		}
		for _, name := range names {
			rel := filepath.Join(part.folder, string(name)+part.suffix)
			present, err := fsys.Exists(b.bus.FS, b.path(rel))
			if !present && err == nil && part.folder == string(Inbox) {
				present, err = fsys.Exists(b.bus.FS, b.file(Archive, name))
			}
			if !present && err == nil {
				copied++
				err = b.copyFrom(former, rel)
			}
			if err != nil {
				return copied, err
			}
		}
	}
	return copied, errors.Join(b.gatherContext(former, contextSince), streamsErr)
}

func (b Box) copyFrom(former Box, rel string) error {
	data, err := b.bus.FS.ReadFile(former.path(rel), maxFileBytes)
	if err != nil {
		return fsys.IgnoreMissing(err)
	}
	return b.putOnce(b.path(rel), data, messageStyle)
}

// gatherContext takes a working state that was written after the folder was copied.
func (b Box) gatherContext(former Box, since Millis) error {
	theirs, err := b.bus.FS.Stat(former.ContextPath())
	if err != nil || theirs.ModTime().Before(since.Time()) {
		return fsys.IgnoreMissing(err)
	}
	ours, err := b.bus.FS.Stat(b.ContextPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) || ours.Modified >= theirs.Modified {
		return err
	}
	data, err := b.bus.FS.ReadFile(former.ContextPath(), maxFileBytes)
	if err != nil {
		return fsys.IgnoreMissing(err)
	}
	return b.WriteContext(data)
}
