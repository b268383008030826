package daemon

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/st2/st2/actors"
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
)

const deletionPause = 250 * time.Millisecond

// source is one wake source. Each has a kernel instance of its own, so that
// either works without the other.
type source struct {
	name     string
	classify func(path string, change messages.Change) messages.PathClass
	tell     func(messages.ActorID, messages.Message)
	// notice, if set, hears of every event before its watcher does. No path means that some were lost.
	notice  func(path string)
	barrier *barrier
	// failed means that some folder could not be watched.
	failed atomic.Bool

	// watcher is opened by the first add, since a user has only 128 instances.
	opening sync.Once
	watcher *fsnotify.Watcher
}

func (s *source) open() {
	var err error
	if s.watcher, err = fsnotify.NewWatcher(); err != nil {
		s.degraded(err)
		return
	}
	go s.forward()
}

func (s *source) close() {
	s.opening.Do(func() {})
	if s.watcher != nil {
		_ = s.watcher.Close()
	}
}

func (s *source) degraded(err error) {
	s.failed.Store(true)
	reason := err.Error()
	switch {
	case errors.Is(err, syscall.ENOSPC):
		reason = "the limit on watches is reached (raise fs.inotify.max_user_watches)"
	case errors.Is(err, syscall.EMFILE):
		reason = "the limit on watchers or open files is reached (raise fs.inotify.max_user_instances)"
	}
	s.tell(messages.HostActor, messages.WatchDegraded{Source: s.name, Reason: reason})
}

func (s *source) add(dir string) {
	if s.opening.Do(s.open); s.watcher == nil {
		return
	}
	err := s.watcher.Add(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fsnotify.ErrClosed) {
		s.degraded(err)
	}
}

// drop removes the watches that are no longer wanted.
func (s *source) drop(unwanted func(dir string) bool) {
	if s.watcher == nil {
		return
	}
	for _, dir := range s.watcher.WatchList() {
		if unwanted(dir) {
			_ = s.watcher.Remove(dir) // It may have gone with its folder.
		}
	}
}

func (s *source) forward() {
	for {
		select {
		case e, open := <-s.watcher.Events:
			if !open {
				return
			}
			s.event(e)
		case err, open := <-s.watcher.Errors:
			if !open {
				return
			}
			s.note("")
			if errors.Is(err, fsnotify.ErrEventOverflow) {
				s.tell(messages.HostActor, messages.EventsLost{})
			}
		}
	}
}

func (s *source) note(path string) {
	if s.notice != nil {
		s.notice(path)
	}
}

func (s *source) event(e fsnotify.Event) {
	if s.barrier.takes(e.Name) {
		return
	}
	event := messages.FileEvent{Path: e.Name}
	switch {
	case e.Has(fsnotify.Create):
		event.Change = messages.Created
	case e.Has(fsnotify.Write):
		event.Change = messages.Written
	case e.Has(fsnotify.Remove | fsnotify.Rename):
		event.Change = messages.Removed
	default:
		s.note(e.Name) // A file may have become unreadable.
		return
	}
	event.Class = s.classify(e.Name, event.Change)
	watcher, accepted := actors.WatcherOf(event)
	if accepted && e.Has(fsnotify.Rename) && !catalog.IsCandidate(filepath.Base(e.Name)) {
		// The watches inside a moved folder would go on using its old name.
		s.drop(func(dir string) bool { return dir == e.Name || catalog.Inside(e.Name, dir) })
	}
	if s.note(e.Name); accepted {
		s.tell(watcher, event)
	}
}

// watches is a resident supervisor's wake sources.
type watches struct {
	// root is the folder that was at the catalog's path when that was last walked.
	root                               atomic.Pointer[folderID]
	folder                             *effects.Folder
	scope                              scope.Scope
	stateDir                           string
	declarations, generation, bindings source
	mail                               source
	sleepers                           sleepers
	inboxes                            inboxes
}

// watchingFS watches each folder just before it is listed, so that no file
// can appear unseen between the two.
type watchingFS struct {
	fsys.FS
	watches *watches
}

func (w watchingFS) ReadDir(dir string) ([]fsys.Entry, error) {
	if dir == w.watches.folder.Root {
		w.watches.root.Store(identify(dir))
	}
	w.watches.declarations.add(dir)
	return w.FS.ReadDir(dir)
}

// watch gives folder a loader whose every folder is watched.
func watch(folder *effects.Folder, l *loop) *watches {
	w := &watches{
		folder:       folder,
		scope:        l.options.Scope,
		declarations: source{name: "the declarations", classify: folder.Classify, tell: l.tell},
		mail:         source{name: "the inboxes", classify: classifyMail, tell: l.tell},
		sleepers:     sleepers{source: source{name: "the inboxes of sleeping agents", classify: classifySleeperMail, tell: l.tell}, inodes: map[string]uint64{}},
		generation:   source{name: "the catalog's count of commits", tell: l.tell},
		bindings:     source{name: "the files behind resource bindings", tell: l.tell},
	}
	folder.Loader = catalog.NewLoader(watchingFS{FS: folder.FS, watches: w}, folder.Root, l.options.Scope.Host)
	folder.Loader.Parallel = true
	w.stateDir = l.options.Scope.SupervisorDir()
	w.declarations.barrier = &barrier{dir: filepath.Join(w.stateDir, "barrier")}
	w.declarations.notice = func(path string) { folder.Loader.Notice(cmp.Or(path, folder.Root)) }
	lock := supervisorLock(l.options.Scope)
	w.generation.classify = func(path string, change messages.Change) messages.PathClass {
		if path == lock && change == messages.Removed {
			// A full pass puts back the lock and the records, once the deletion is through.
			time.AfterFunc(deletionPause, func() { l.tell(messages.HostActor, messages.Wake{Full: true}) })
		}
		if path == w.stateDir || filepath.Dir(path) == w.stateDir {
			return messages.Irrelevant
		}
		return folder.Classify(path, change)
	}
	w.bindings.classify = func(path string, change messages.Change) messages.PathClass {
		return l.performer.ClassifyBinding(path, change)
	}
	return w
}

// Binding implements effects.Watches.
func (w *watches) Binding(dir string) { w.bindings.add(dir) }

// Review runs in each full pass, under the lock that keeps commits out.
func (w *watches) Review() {
	w.generation.add(filepath.Join(w.folder.Root, catalog.ControlDir))
	w.generation.add(filepath.Join(w.folder.Root, catalog.SyncDir))
	w.generation.add(w.stateDir)
	walked := w.folder.Loader.Folders()
	w.declarations.drop(func(dir string) bool {
		_, found := slices.BinarySearch(walked, dir)
		return !found && dir != w.declarations.barrier.dir
	})
}

func (w *watches) close() {
	if w == nil {
		return
	}
	w.declarations.close()
	w.generation.close()
	w.bindings.close()
	w.mail.close()
	w.sleepers.close()
}
