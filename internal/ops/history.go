package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/history"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/human"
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
	d := directory.Open(s)
	q, err := r.query(d)
	if err != nil {
		return nil, err
	}
	return forPeople(d, history.Open(bus.Real(), s).Read(q)), nil
}

// FollowHistory passes on what History returns, and then each new event until ctx ends.
func FollowHistory(ctx context.Context, s scope.Scope, r HistoryRequest, emit func([]Happening) error) error {
	d := directory.Open(s)
	q, err := r.query(d)
	if err != nil {
		return err
	}
	return history.Open(bus.Real(), s).Follow(ctx, q, func(entries []Happening) error {
		if slices.ContainsFunc(entries, func(e Happening) bool { return e.Kind == messages.EditEvent }) {
			d = directory.Open(s)
		}
		return emit(forPeople(d, entries))
	})
}

func (r HistoryRequest) query(d *directory.Directory) (history.Query, error) {
	s, q := d.Scope, history.Query{Kinds: r.Kinds, Since: r.Since, Limit: r.Limit}
	for _, kind := range r.Kinds {
		if !slices.Contains(messages.EventKinds, kind) {
			return q, Invalid(fmt.Sprintf("no event is of the kind %q: the kinds are %s", kind, strings.Trim(fmt.Sprint(messages.EventKinds), "[]")))
		}
	}
	if err := catalog.Require(fsys.OS{}, s.Catalog); err != nil {
		return q, err
	}
	snapshot, err := d.About(r.Agent)
	if err != nil || r.Agent == "" {
		return q, err
	}
	ref, err := snapshot.WithUnloaded().Select(r.Agent, s.Host, spec.ToOperate)
	if errors.Is(err, spec.ErrNotFound) {
		// An agent's past outlives its declaration.
		if q.Agent = history.Open(bus.Real(), s).LastCalled(r.Agent); q.Agent != "" {
			return q, nil
		}
	}
	if err != nil {
		return q, err
	}
	if q.Agent = ref.Agent.ID; ref.Task != nil {
		q.Task = ref.Task.RuntimeID
	}
	return q, nil
}

// forPeople gives each event the address by which its agent can be reached
// today, or else the last that it had, and puts names in its summary.
func forPeople(d *directory.Directory, entries []Happening) []Happening {
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = string(e.Agent)
	}
	snapshot, err := d.About(ids...)
	if err != nil {
		return entries // They keep the addresses of their time.
	}
	names := catalog.Names{Fleet: snapshot.WithUnloaded(), Host: d.Scope.Host}
	last := map[spec.AgentID]spec.Address{}
	for i, e := range entries {
		if declared := names.Fleet.WithID(e.Agent); len(declared) == 1 {
			e.Address = declared[0].Address
		} else if e.Address == "" && e.Agent != "" {
			if _, sought := last[e.Agent]; !sought {
				last[e.Agent] = lastAddress(d.Scope, e.Agent)
			}
			e.Address = last[e.Agent]
		}
		e.Summary = human.ReplaceUUIDs(names.Text(e.Summary), func(id string) string {
			if id == string(e.Agent) && e.Address != "" {
				return string(e.Address)
			}
			return id
		})
		entries[i] = e
	}
	return entries
}

func lastAddress(s scope.Scope, id spec.AgentID) (address spec.Address) {
	const searched = 20
	for _, e := range history.Open(bus.Real(), s).Read(history.Query{Agent: id, Limit: searched}) {
		address = cmp.Or(e.Address, address)
	}
	return address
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
