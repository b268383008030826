package ops

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/internal/daemon/store/faults"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

const faultsFollowEvery = 250 * time.Millisecond

// Fault is an episode as it stands.
type Fault struct {
	messages.Episode
	// Standing says who has it, or how it was closed.
	Standing string
	// Description is the whole of it, with names in place of IDs.
	Description string
}

// Record is the fault's JSON.
func (f Fault) Record() faults.Record { return faults.RecordOf(f.Episode) }

// Faults are one host's.
type Faults struct {
	store faults.Store
	names catalog.Names
}

// OpenFaults fails if there is no catalog: a mistyped one has no faults either.
func OpenFaults(sc scope.Scope) (Faults, error) {
	return Faults{faults.Open(bus.Real(), sc), loadNames(sc)}, catalog.Require(fsys.OS{}, sc.Catalog)
}

func (f Faults) describe(episodes []messages.Episode) []Fault {
	list := make([]Fault, len(episodes))
	for i, e := range episodes {
		list[i] = Fault{e, faults.Standing(e, f.names.Fleet), faults.Describe(faults.Named(e, f.names))}
	}
	return list
}

// List returns the open faults, or with all the closed ones too. With an error, it returns those that can be read.
func (f Faults) List(all bool) ([]Fault, error) {
	episodes, err := f.store.Current(f.names.Fleet, all)
	return f.describe(episodes), err
}

// Follow calls show with each fault that is not among those shown, until ctx ends.
func (f Faults) Follow(ctx context.Context, shown []Fault, show func([]Fault)) error {
	episodes := make([]messages.Episode, len(shown))
	for i, fault := range shown {
		episodes[i] = fault.Episode
	}
	return f.store.Follow(ctx, faultsFollowEvery, func(fresh []messages.Episode) { show(f.describe(fresh)) }, episodes)
}

// Acknowledged lists the faults that climb no further.
type Acknowledged struct {
	IDs []messages.EpisodeID `json:"acknowledged"`
}

// Acknowledge closes the named faults, or with all every open one. If an ID is wrong, it closes none.
func (f Faults) Acknowledge(ids []messages.EpisodeID, all bool) (Acknowledged, error) {
	done := Acknowledged{[]messages.EpisodeID{}}
	if all == (len(ids) > 0) {
		return done, Invalid("name the faults to acknowledge, or pass --all")
	}
	episodes, err := f.store.Current(f.names.Fleet, !all)
	for _, id := range ids {
		if !slices.ContainsFunc(episodes, func(e messages.Episode) bool { return e.ID == id }) {
			return done, fmt.Errorf("no fault '%s'; `st2 faults` lists them", id)
		}
	}
	for _, e := range episodes {
		if all || slices.Contains(ids, e.ID) {
			if err := f.store.Close(e, messages.Acknowledged); err != nil {
				return done, err
			}
			done.IDs = append(done.IDs, e.ID)
		}
	}
	return done, err
}
