package daemon

import (
	"maps"
	"path/filepath"
	"sync"

	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// sleepers watches the inboxes of the agents that may sleep, whose couriers stop with them.
type sleepers struct {
	source
	mu sync.Mutex
	// inodes tells a watched inbox from one that has taken its place.
	inodes map[string]uint64
}

func classifySleeperMail(path string, _ messages.Change) messages.PathClass {
	if bus.IsName(filepath.Base(path)) {
		return messages.SleeperMailPath
	}
	return messages.Irrelevant
}

// Sleeper implements effects.Watches.
func (w *watches) Sleeper(inbox string, create func() error) (already bool) {
	s := &w.sleepers
	info, err := fsys.OS{}.Stat(inbox)
	if err != nil && create() == nil { // Without it, the audit finds the mail.
		info, _ = fsys.OS{}.Stat(inbox)
	}
	s.add(inbox)
	s.mu.Lock()
	defer s.mu.Unlock()
	already, s.inodes[inbox] = err == nil && s.inodes[inbox] == info.Inode, info.Inode
	return already
}

// DropSleepers implements effects.Watches.
func (w *watches) DropSleepers(unwanted func(inbox string) bool) {
	s := &w.sleepers
	s.drop(unwanted)
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.inodes, func(inbox string, _ uint64) bool { return unwanted(inbox) })
}
