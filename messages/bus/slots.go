package bus

import (
	"errors"
	"slices"

	"github.com/st2/st2/internal/sys/fsys"
)

// A schedule's message lasts as long as its stream remembers it. Nobody wrote
// it, it cannot be answered, and the cursor keeps its slot from coming again.

// forget deletes a slot's message and receipts, durably, before its record goes.
func (s *openStream) forget(r eventRecord) error {
	if !r.Slot {
		return nil
	}
	b := s.box
	for _, path := range []string{b.file(Inbox, r.Name), b.file(Archive, r.Name), b.receiptPath(r.Name), b.unreadPath(r.Name)} {
		if err := fsys.Discard(b.bus.FS, path); err != nil {
			return err
		}
	}
	return errors.Join(fsys.IgnoreMissing(b.bus.FS.Sync(b.Folder(Archive))), fsys.IgnoreMissing(b.bus.FS.Sync(b.path("receipts"))))
}

// withoutForgotten leaves out of names, which are in a copy of this box, the
// slots that its schedules have forgotten. A sync may not have deleted them
// yet, or may have deleted the message and not its receipt.
func (b Box) withoutForgotten(in Box, names []Name) ([]Name, error) {
	all, err := b.streams()
	full := slices.DeleteFunc(all, func(s openStream) bool {
		return len(s.Events) < rememberedEvents || !s.Events[len(s.Events)-1].Slot
	})
	if len(full) == 0 {
		return names, err
	}
	return slices.DeleteFunc(names, func(name Name) bool {
		place, failure := in.Where(name)
		if err = errors.Join(err, failure); place == Nowhere {
			return true
		}
		m, _ := in.Read(place, name, HeaderOnly) // What cannot be read is no slot.
		return slices.ContainsFunc(full, func(s openStream) bool {
			return m.Event.Stream == s.name && m.Event.Key == string(s.name) &&
				!slices.ContainsFunc(s.Events, func(r eventRecord) bool { return r.Name == name })
		})
	}), err
}

// lasting lists the names in a folder of in, which is this box or a former one.
func (b Box) lasting(in Box, folder, suffix string) ([]Name, error) {
	names, err := in.names(in.path(folder), suffix)
	if err != nil {
		return nil, err
	}
	return b.withoutForgotten(in, names)
}
