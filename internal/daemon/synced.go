package daemon

import (
	"path/filepath"
	"sync"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/mail/delivery"
	"github.com/st2/st2/internal/setup/syncthing"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// inboxes maps the watched inboxes to their agents.
type inboxes struct {
	mu     sync.Mutex
	agents map[string][]spec.AgentID
}

func (in *inboxes) of(dir string) []spec.AgentID {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.agents[dir]
}

func classifyMail(path string, _ messages.Change) messages.PathClass {
	if bus.IsName(filepath.Base(path)) {
		return messages.MailPath
	}
	return messages.Irrelevant
}

// FollowSync keeps what a synced catalog needs in step with the snapshot: the
// watches for mail, which arrives without a poke, and Syncthing's rules.
func (w *watches) FollowSync() (d messages.Diagnostics) {
	scope := w.scope
	snapshot := w.folder.Loader.Snapshot()
	wanted := map[string][]spec.AgentID{}
	var added []string
	for _, a := range snapshot.Fleet.OnHost(scope.Host) {
		box := bus.Real().Agent(a.Source.Dir)
		if inbox := box.Folder(bus.Inbox); a.Desired.State == spec.Running {
			if wanted[inbox] = append(wanted[inbox], a.ID); w.inboxes.of(inbox) == nil {
				_ = box.MakeInbox() // Without it, the courier finds the mail by itself.
				added = append(added, inbox)
			}
			w.mail.add(inbox)
		}
	}
	w.inboxes.mu.Lock()
	w.inboxes.agents = wanted
	w.inboxes.mu.Unlock()
	w.mail.drop(func(dir string) bool { return wanted[dir] == nil })
	w.pokeInboxes(added)
	rules := syncthing.RulesFor(fsys.OS{}, snapshot, catalog.ProcessContext(scope.Catalog, snapshot.Settings))
	if err := rules.Refresh(); err != nil {
		d.Errors = []string{err.Error()}
	}
	return d
}

func (w *watches) pokeInboxes(dirs []string) {
	for _, dir := range dirs {
		for _, id := range w.inboxes.of(dir) {
			delivery.Poke(w.scope, id)
		}
	}
}

// PokeCouriers implements effects.Watches.
func (w *watches) PokeCouriers(e messages.PokeCouriers) {
	var dirs []string
	for _, path := range e.Paths { // They are sorted.
		if dir := filepath.Dir(path); len(dirs) == 0 || dirs[len(dirs)-1] != dir {
			dirs = append(dirs, dir)
		}
	}
	w.pokeInboxes(dirs)
}
