package directory

import (
	"sync"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages/bus"
)

// Follower keeps track of one agent's box for a process that outlives edits to
// the catalog. It is safe for concurrent use.
type Follower struct {
	mu        sync.Mutex
	directory Directory
	id        spec.AgentID
	mailbox   Mailbox
	found     bool
	// seen describes the declaration as it was before it was last read.
	seen fsys.Info
}

// FollowID follows an agent that has yet to be found.
func (d *Directory) FollowID(id spec.AgentID) *Follower {
	f := &Follower{directory: *d, id: id}
	f.directory.snapshot, f.directory.excerpts, f.directory.declined = nil, nil, false
	return f
}

// Follow follows a mailbox. A flat box never moves.
func (d *Directory) Follow(m Mailbox) *Follower {
	f := d.FollowID(m.ID)
	f.remember(m)
	return f
}

func (f *Follower) remember(m Mailbox) {
	f.mailbox, f.found = m, true
	if m.Agent != nil {
		f.directory.Declaration = m.Agent.Source.Path
	}
}

// Box returns the box, for one stat while the declaration has not changed.
func (f *Follower) Box() (bus.Box, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.found && f.mailbox.Agent == nil {
		return f.mailbox.Box, nil
	}
	info, statErr := f.directory.Bus.FS.Stat(f.directory.Declaration)
	if f.found && statErr == nil && info == f.seen {
		return f.mailbox.Box, nil
	}
	// A copy, so that the fleet is read afresh and is not kept in memory.
	d := f.directory
	m, err := d.ByID(f.id)
	if err == nil && f.found {
		err = d.Declared(m) // An emptied catalog does not make the agent a flat box.
	}
	if err == nil && f.found {
		err = d.bringAlong(f.mailbox.Box, m.Box)
	}
	switch {
	case err == nil:
		f.remember(m)
	case f.found && d.snapshot != nil && d.snapshot.Broken(d.Declaration):
		// A declaration that is half saved or mistyped stops no mail.
	default:
		return bus.Box{}, err
	}
	f.seen = info
	return f.mailbox.Box, nil
}

// Retired reports what the declaration said at the last call of Box.
func (f *Follower) Retired() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.mailbox.Agent != nil && f.mailbox.Agent.Desired.State == spec.Retired
}

// bringAlong completes a folder that was moved on another host. That host may
// not have had the latest receipts, without which mail would be announced again.
func (d *Directory) bringAlong(from, to bus.Box) error {
	if from.Dir() == to.Dir() || !hosts.Open(d.Bus.FS, d.Scope.Catalog).Synced() {
		return nil
	}
	snapshot, err := d.Snapshot()
	if err == nil && !snapshot.Fleet.DeclaresIn(from.Dir()) {
		_, err = to.Gather(from, 0)
	}
	return err
}
