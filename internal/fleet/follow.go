package fleet

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/daemon/control"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/internal/daemon/store/jobs"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/internal/sys/sleep"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

const (
	// settleFor spans the system calls of one change.
	settleFor = 5 * time.Millisecond
	// After a reading, the next waits restFactor times its cost, so that a busy fleet takes a bounded share of a core.
	restFactor = 4
	// leastRest spares the views, whose drawing can cost more than a reading of one agent.
	leastRest = 40 * time.Millisecond
	// blindEvery is the period of a follower that has been refused a watch.
	blindEvery = 2 * time.Second
)

// follower wakes for whatever a Snapshot is made of.
type follower struct {
	// life ends the watches that outlast one reading.
	life    context.Context
	scope   scope.Scope
	watcher *fsnotify.Watcher
	changed chan struct{}
	// exits holds the processes whose end will be heard.
	exits map[messages.Generation]bool

	mu sync.Mutex
	// signs holds the folders of the agents that have given one, while nothing else has changed. Then it is nil.
	signs map[string]bool
}

// Follow sends a Snapshot at once and another after each change, until ctx
// ends. Changes merge while the receiver is busy. An idle fleet wakes nothing,
// and what an agent writes on the bus has only that agent read again.
func Follow(ctx context.Context, scope scope.Scope, q Query) <-chan *Snapshot {
	out := make(chan *Snapshot)
	go func() {
		defer close(out)
		f := &follower{life: ctx, scope: scope, changed: make(chan struct{}, 1)}
		if f.watcher, _ = fsnotify.NewWatcher(); f.watcher != nil { // Without one it is blind.
			defer f.watcher.Close()
			go f.forward()
		}
		loader := catalog.NewLoader(fsys.OS{}, scope.Catalog, scope.Host)
		loader.Parallel = true
		for r := (*reading)(nil); ctx.Err() == nil; {
			signs := f.collect()
			if signs != nil {
				r = r.revise(signs)
			}
			if signs == nil || r == nil {
				signs, r = nil, newReading(scope, q)
				if r.load(func() (*catalog.Snapshot, error) { s, _, err := loader.RefreshAll(); return s, err }) {
					r.take()
				}
			}
			cost := time.Since(r.Taken)
			select {
			case out <- r.Snapshot:
				f.await(ctx, r.Snapshot, f.folders(r.Snapshot, loader, signs))
				sleep.For(ctx, max(settleFor, min(max(restFactor*cost, leastRest), 10*time.Second)-time.Since(r.Taken)))
			case <-ctx.Done():
			}
		}
	}()
	return out
}

// wake is for a change that may concern any agent.
func (f *follower) wake() { f.wakeFor("") }

func (f *follower) wakeFor(path string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if dir, ok := bus.SignOf(path); ok && f.signs != nil {
		f.signs[dir] = true
	} else {
		f.signs = nil
	}
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

// collect takes the changes that the coming reading will see.
func (f *follower) collect() (signs map[string]bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	select {
	case <-f.changed:
	default:
	}
	signs, f.signs = f.signs, map[string]bool{}
	return signs
}

func (f *follower) forward() {
	for {
		select {
		case e, open := <-f.watcher.Events:
			if !open {
				return
			}
			// st2 replaces its own files whole. Other writes are agents at work in their folders.
			if name := filepath.Base(e.Name); e.Op&^(fsnotify.Write|fsnotify.Chmod) != 0 || catalog.IsCandidate(name) || name == "status" {
				f.wakeFor(e.Name)
			}
		case _, open := <-f.watcher.Errors:
			if !open {
				return
			}
			f.wake() // Events were lost.
		}
	}
}

// await returns once s may be out of date.
func (f *follower) await(ctx context.Context, s *Snapshot, folders []string) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	limit := time.Until(s.expiry())
	if !f.watchFolders(folders) || !f.watchProcesses(ctx, s) || s.Err != nil {
		defer f.wake() // What it hears is not all that has changed.
		limit = min(limit, blindEvery)
	}
	select {
	case <-ctx.Done():
	case <-f.changed:
	case <-time.After(limit):
		f.wake()
	}
}

// folders lists what to watch: after a revision, only what the signs may have made.
func (f *follower) folders(s *Snapshot, loader *catalog.Loader, signs map[string]bool) (folders []string) {
	for _, a := range s.Agents {
		if box := bus.Real().Agent(a.Spec.Source.Dir); signs == nil || signs[box.Dir()] {
			folders = append(folders, box.Dir(), filepath.Dir(box.ObservedPath()), box.Folder(bus.Inbox))
		}
	}
	if signs != nil {
		return folders
	}
	root, store := f.scope.Catalog, records.Open(fsys.OS{}, f.scope)
	folders = append(folders, loader.Folders()...)
	folders = append(folders, filepath.Join(root, catalog.ControlDir), filepath.Join(root, catalog.SyncDir),
		f.scope.SupervisorDir(), faults.Open(bus.Real(), f.scope).Dir())
	folders = append(folders, jobs.Open(bus.Real(), f.scope).Folders()...)
	if !s.Supervisor.Answered {
		folders = append(folders, store.ExecDir(), s.PTYRoot)
	}
	return folders
}

func (f *follower) watchFolders(folders []string) (complete bool) {
	if f.watcher == nil {
		return false
	}
	watched := map[string]bool{}
	for _, dir := range f.watcher.WatchList() {
		watched[dir] = true
	}
	complete = true
	for _, dir := range folders {
		if watched[dir] || dir == "" {
			continue
		}
		if err := f.watcher.Add(dir); err == nil {
			watched[dir] = true
			f.wakeFor(dir) // It may have changed since it was read.
		} else if !errors.Is(err, fs.ErrNotExist) {
			complete = false
		}
	}
	return complete
}

// watchProcesses has the supervisor tell of its next verdict or its end, and without one watches the exits itself.
func (f *follower) watchProcesses(ctx context.Context, s *Snapshot) (complete bool) {
	if s.Supervisor.Running {
		if s.Supervisor.serial == 0 {
			return false // It is starting, frozen, or of a version that does not tell.
		}
		go func() {
			if control.Await(ctx, f.scope, s.Supervisor.serial); ctx.Err() == nil {
				f.wake()
			}
		}()
		return true
	}
	exits := map[messages.Generation]bool{}
	complete = true
	for i := range s.Tasks {
		gen := s.Tasks[i].Seen.Generation
		if s.Tasks[i].Runtime.State != Alive {
			continue
		}
		if exits[gen] = f.exits[gen]; !exits[gen] {
			id, err := proc.Identify(gen.PID)
			exits[gen] = err == nil && id.WatchUntil(f.life, f.wake) == nil
		}
		complete = complete && exits[gen]
	}
	f.exits = exits
	return complete
}

// expiry is when the first of the signs that s believes will have gone stale.
func (s *Snapshot) expiry() time.Time {
	first := s.Taken.Add(math.MaxInt64)
	expires := func(stamp bus.Millis, after time.Duration) {
		if end := stamp.Time().Add(after + time.Second); end.After(s.Taken) && end.Before(first) {
			first = end
		}
	}
	for _, a := range s.Agents {
		expires(a.presenceAt, bus.StaleAfter)
		expires(a.report.WrittenAt, bus.StaleAfter)
		if a.Activity != nil {
			expires(a.Activity.UpdatedAt, bus.ActivityStaleAfter)
		}
	}
	for i := range s.Tasks {
		if t := &s.Tasks[i]; t.Status.State == Starting {
			expires(bus.Millis(t.Started.UnixMilli()), firstReportBy)
		}
	}
	for _, life := range s.Hosts {
		if life.LastSeen != nil {
			expires(bus.Millis(*life.LastSeen), hosts.SilentAfter)
		}
	}
	return first
}
