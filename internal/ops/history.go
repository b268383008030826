package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/history"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Happening is one event of the history, with its time.
type Happening = history.Entry

// HistoryRequest selects events. Without an Agent, it takes every agent's.
type HistoryRequest struct {
	Agent string
	Kinds []messages.EventKind
	Since time.Time
	// Limit, if set, keeps only the latest so many.
	Limit int
}

// History returns what has happened on this machine, oldest first.
func History(s scope.Scope, r HistoryRequest) ([]Happening, error) {
	q, fleet, err := r.query(s)
	if err != nil {
		return nil, err
	}
	return withAddresses(fleet, history.Open(bus.Real(), s).Read(q)), nil
}

// FollowHistory passes on what History returns, and then each new event until ctx ends.
func FollowHistory(ctx context.Context, s scope.Scope, r HistoryRequest, emit func([]Happening) error) error {
	q, fleet, err := r.query(s)
	if err != nil {
		return err
	}
	return history.Open(bus.Real(), s).Follow(ctx, q, func(entries []Happening) error {
		if slices.ContainsFunc(entries, func(e Happening) bool { return e.Kind == messages.EditEvent }) {
			if snapshot, err := catalog.Load(fsys.OS{}, s.Catalog, s.Host); err == nil {
				fleet = snapshot.Fleet
			}
		}
		return emit(withAddresses(fleet, entries))
	})
}

func (r HistoryRequest) query(s scope.Scope) (history.Query, *spec.Fleet, error) {
	q := history.Query{Kinds: r.Kinds, Since: r.Since, Limit: r.Limit}
	for _, kind := range r.Kinds {
		if !slices.Contains(messages.EventKinds, kind) {
			return q, nil, Invalid(fmt.Sprintf("no event is of the kind %q: the kinds are %v", kind, messages.EventKinds))
		}
	}
	if err := catalog.Require(fsys.OS{}, s.Catalog); err != nil {
		return q, nil, err
	}
	snapshot, err := catalog.Load(fsys.OS{}, s.Catalog, s.Host)
	if err != nil {
		return q, nil, err
	}
	if r.Agent == "" {
		return q, snapshot.Fleet, nil
	}
	ref, err := snapshot.Fleet.Select(r.Agent, s.Host, spec.ToOperate)
	if errors.Is(err, spec.ErrNotFound) {
		// An agent's past outlives its declaration.
		if q.Agent = history.Open(bus.Real(), s).LastCalled(r.Agent); q.Agent != "" {
			return q, snapshot.Fleet, nil
		}
	}
	if err != nil {
		return q, nil, err
	}
	if q.Agent = ref.Agent.ID; ref.Task != nil {
		q.Task = ref.Task.RuntimeID
	}
	return q, snapshot.Fleet, nil
}

// withAddresses gives each event the address by which its agent can be reached today.
func withAddresses(fleet *spec.Fleet, entries []Happening) []Happening {
	for i, e := range entries {
		if declared := fleet.WithID(e.Agent); len(declared) == 1 {
			entries[i].Address = declared[0].Address
		}
	}
	return entries
}

// record adds a change of the catalog to the history, and says which agent made it.
func (c Catalog) record(status author.Status, e messages.Event) {
	if status == author.Unchanged {
		return
	}
	e.Kind, e.From = messages.EditEvent, c.Actor
	history.Open(bus.Real(), scope.NewScope(c.Root, c.Host)).Add(e)
}

func (c Catalog) recordEdit(e author.Edited, summary string) {
	c.record(e.Status, messages.EventOf(messages.EditEvent, e.Agent, summary))
}
