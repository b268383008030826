package machine

import (
	"maps"
	"path/filepath"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/disk"
	"github.com/st2/st2/sim/fact"
)

// watches is a resident supervisor's inotify: it reports the names directly
// inside each folder that the loader has listed.
type watches struct {
	fsys.FS
	supervisor *supervisor
	folder     *effects.Folder
	// watched holds the loader's folders, and bound those that lead to a bound file.
	watched, bound, sleepers map[string]bool

	blindToDeclarations, blindToCommits bool
}

func watch(s *supervisor, folder *effects.Folder) *watches {
	m := s.machine
	w := &watches{
		FS: s.fs, supervisor: s, folder: folder, watched: map[string]bool{}, bound: map[string]bool{}, sleepers: map[string]bool{},
		blindToDeclarations: m.Faults.BlindToDeclarations, blindToCommits: m.Faults.BlindToCommits,
	}
	folder.Loader = catalog.NewLoader(w, Catalog, m.Host)
	return w
}

func (w *watches) ReadDir(dir string) ([]fsys.Entry, error) {
	w.add(dir, "the declarations", w.blindToDeclarations)
	return w.FS.ReadDir(dir)
}

func (w *watches) Review() {
	w.add(filepath.Join(Catalog, catalog.ControlDir), "the catalog's count of commits", w.blindToCommits)
	w.watched[filepath.Join(Catalog, catalog.SyncDir)] = !w.blindToCommits
}

func (w *watches) Binding(dir string)                 { w.bound[dir] = true }
func (w *watches) FollowSync() messages.Diagnostics   { return messages.Diagnostics{} }
func (w *watches) PokeCouriers(messages.PokeCouriers) {}

func (w *watches) Sleeper(inbox string, _ func() error) (already bool) {
	already, w.sleepers[inbox] = w.sleepers[inbox], true
	return already
}

func (w *watches) DropSleepers(unwanted func(string) bool) {
	maps.DeleteFunc(w.sleepers, func(inbox string, _ bool) bool { return unwanted(inbox) })
}

func (w *watches) add(dir, source string, blind bool) {
	if w.watched[dir] = !blind; blind {
		w.supervisor.tell(messages.HostActor, messages.WatchDegraded{Source: source, Reason: "the limit on watches is reached"})
	}
}

func (w *watches) changed(c disk.Change) {
	switch c.Op {
	case disk.Create, disk.Mkdir:
		w.report(c.Path, messages.Created)
	case disk.Write:
		w.report(c.Path, messages.Written)
	case disk.Remove:
		delete(w.watched, c.Path)
		w.report(c.Path, messages.Removed)
	case disk.Rename:
		w.report(c.Path, messages.Removed)
		w.report(c.To, messages.Created)
	}
}

func (w *watches) report(path string, change messages.Change) {
	if w.watched[filepath.Dir(path)] {
		w.deliver(path, change, w.folder.Classify)
	}
	if w.sleepers[filepath.Dir(path)] && bus.IsName(filepath.Base(path)) {
		w.deliver(path, change, func(string, messages.Change) messages.PathClass { return messages.SleeperMailPath })
	}
	if w.bound[filepath.Dir(path)] {
		w.deliver(path, change, w.supervisor.performer.ClassifyBinding)
	}
}

func (w *watches) deliver(path string, change messages.Change, classify func(string, messages.Change) messages.PathClass) {
	w.supervisor.event(func() {
		event := messages.FileEvent{Path: path, Change: change, Class: classify(path, change)}
		if watcher, accepted := actors.WatcherOf(event); accepted {
			w.supervisor.machine.System.Tell(watcher, event)
		}
	})
}

// Overflow tells a resident supervisor that the kernel has dropped events.
func (m *Machine) Overflow() {
	if m.Command() == fact.Up {
		m.Note(fact.Remark("the queue of file events overflows"))
		m.supervisor.tell(messages.HostActor, messages.EventsLost{})
	}
}
