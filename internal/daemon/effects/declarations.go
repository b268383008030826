package effects

import (
	"context"
	"slices"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
)

// Declarations is where a pass gets its snapshot.
type Declarations interface {
	// Open returns a snapshot that no writer can outdate until it is unlocked.
	Open(context.Context, messages.OpenPass) (messages.PassOpened, fsys.Unlock, error)
	// Review adds what validation finds in that snapshot, and refuses the agents that must not be launched.
	Review([]*spec.Agent, spec.Context, *messages.Prepared)
}

// Folder is the declarations of a catalog.
type Folder struct {
	FS     fsys.FS
	Root   string
	Loader *catalog.Loader
	// Unlocked reads without the lock, as a diagnostic may. It still heeds the fences.
	Unlocked bool
	// Validate has each edited catalog validated at the next full pass.
	Validate bool
	// Follow, if set, brings the mail of agents whose declarations may have moved.
	Follow func([]*spec.Agent, func() (*spec.Fleet, error)) error

	generation catalog.Generation
	partial    bool
	flaws      []messages.Flaw
	review     review
}

// Open implements Declarations.
func (f *Folder) Open(ctx context.Context, e messages.OpenPass) (messages.PassOpened, fsys.Unlock, error) {
	generation, unlock, err := f.lock(ctx)
	if err != nil {
		return messages.PassOpened{}, nil, err
	}
	paths := append(slices.Clip(e.Paths), slices.DeleteFunc(slices.Compact(slices.Clone(e.Verify)), f.Loader.Unchanged)...)
	if e.Full || generation != f.generation {
		paths = append(paths, f.Root)
	}
	snapshot, change, err := f.Loader.Refresh(paths)
	if err == nil {
		err = snapshot.SettingsErr
	}
	if err != nil {
		unlock()
		return messages.PassOpened{}, nil, err
	}
	if generation != f.generation {
		f.review.archived = nil
	}
	if done := f.review.done; f.Validate && e.Full && (done == nil || done.Fleet != snapshot.Fleet || change.Any()) {
		f.review.due = snapshot
	}
	opened := messages.PassOpened{Fleet: snapshot.Fleet, Settings: snapshot.Settings, Changed: change.Changed, Committed: generation != f.generation}
	f.generation = generation
	if e.Full || change.Issues {
		opened.Warnings, opened.Errors = snapshot.Issues().Lines()
		f.partial = len(snapshot.Doubts()) > 0
	}
	if e.Full || change.Any() {
		f.flaws = flawsOf(snapshot)
	}
	opened.Partial, opened.Flaws = f.partial, f.flaws
	if err := f.follow(snapshot.Fleet, change.Changed); err != nil {
		opened.Errors = append(opened.Errors, err.Error())
	}
	return opened, unlock, nil
}

func flawsOf(s *catalog.Snapshot) (flaws []messages.Flaw) {
	for _, f := range s.Flawed() {
		if !f.Loaded || len(f.Agent.Tasks) == 0 {
			flaws = append(flaws, messages.Flaw{Agent: f.Agent, Why: f.Issue.String()})
		}
	}
	return flaws
}

func (f *Folder) follow(fleet *spec.Fleet, changed []spec.AgentID) error {
	if f.Follow == nil || f.Unlocked {
		return nil
	}
	var agents []*spec.Agent
	for _, id := range changed {
		if a, err := fleet.ByID(id); err == nil {
			agents = append(agents, a)
		}
	}
	return f.Follow(agents, func() (*spec.Fleet, error) { return fleet, nil })
}

func (f *Folder) lock(ctx context.Context) (catalog.Generation, fsys.Unlock, error) {
	if !f.Unlocked {
		return catalog.LockShared(ctx, f.FS, f.Root)
	}
	if err := catalog.CheckFences(f.FS, f.Root); err != nil {
		return 0, nil, err
	}
	generation, err := catalog.ReadGeneration(f.FS, f.Root)
	return generation, func() {}, err
}

// Fixed is declarations that were read once, such as a single-file spec's.
// It takes no lock and creates no control folder.
type Fixed struct {
	Fleet    *spec.Fleet
	Settings spec.Settings
}

// Open implements Declarations.
func (f Fixed) Open(context.Context, messages.OpenPass) (messages.PassOpened, fsys.Unlock, error) {
	return messages.PassOpened{Fleet: f.Fleet, Settings: f.Settings}, func() {}, nil
}
