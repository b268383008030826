package faults

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// claim is what a teller may do with an episode.
type claim int

const (
	// elsewhere: it is settled, or somebody else has told it since it was read.
	elsewhere claim = iota
	fresh
	// begun: a hop to this recipient is stored, but its message may not be.
	begun
	told
)

func (s Store) claim(e messages.Episode, to spec.AgentID) (messages.Episode, claim, error) {
	stored, ok, err := s.current(e)
	hop, hopped := stored.LastHop()
	switch {
	case err != nil:
		return e, elsewhere, err
	case !ok || stored.Settled():
		return e, elsewhere, nil
	case hopped && hop.To == to && hop.Filed:
		return stored, told, nil
	case hopped && hop.To == to:
		return stored, begun, nil
	case len(stored.Hops) != len(e.Hops):
		return e, elsewhere, nil
	}
	return stored, fresh, nil
}

// tally gathers the outcome of a filing.
type tally struct {
	messages.EpisodesFiled
	err error
}

func (t *tally) fail(err error, episodes ...messages.Episode) {
	t.Failed, t.err = append(t.Failed, episodes...), err
}

// sort settles the episodes that need no telling, and is true for the others.
func (t *tally) sort(e messages.Episode, c claim, err error) bool {
	switch {
	case err != nil:
		t.fail(err, e)
	case c == elsewhere:
		t.Released = append(t.Released, e.ID)
	case c == told:
		t.Filed = append(t.Filed, e)
	default:
		return true
	}
	return false
}

func (t *tally) result(whom string) messages.EpisodesFiled {
	if t.err != nil {
		t.Err = fmt.Sprintf("cannot tell %s of a fault: %v", whom, t.err)
	}
	return t.EpisodesFiled
}

// File tells a supervisor of some episodes in one message. It can be
// interrupted and repeated at any step: the name is stored before the message
// is written, and a second delivery under one name changes nothing.
func (s Store) File(to *spec.Agent, episodes []messages.Episode, names catalog.Names) messages.EpisodesFiled {
	var t tally
	err := s.locked(func() error {
		name := string(s.bus.NewName())
		groups := map[string][]messages.Episode{}
		for _, e := range episodes {
			e, c, err := s.claim(e, to.ID)
			if c == begun {
				e, c, err = s.resume(to, e)
			}
			if !t.sort(e, c, err) {
				continue
			}
			if c == fresh {
				next := e
				next.Hops = append(slices.Clip(e.Hops), messages.Hop{To: to.ID, Message: name, At: s.bus.Now().UTC()})
				if err := s.write(next); err != nil {
					t.fail(err, e)
					continue
				}
				e = next
			}
			hop, _ := e.LastHop()
			groups[hop.Message] = append(groups[hop.Message], e)
		}
		for _, name := range slices.Sorted(maps.Keys(groups)) {
			s.deliver(to, bus.Name(name), groups[name], names, &t)
		}
		return nil
	})
	if err != nil {
		t.fail(err, episodes...)
	}
	return t.result(to.BusIdentity())
}

// resume takes up a hop that was begun. A digest under its name may have gone
// out without this episode, which then needs a message of its own.
func (s Store) resume(to *spec.Agent, e messages.Episode) (messages.Episode, claim, error) {
	hop, _ := e.LastHop()
	box, name := s.bus.Agent(to.Source.Dir), bus.Name(hop.Message)
	place, err := box.Where(name)
	if place == bus.Nowhere {
		return e, begun, err
	}
	text, err := box.ReadRaw(place, name)
	if err != nil || bytes.Contains(text, []byte(e.ID)) {
		return e, begun, err
	}
	e.Hops = e.Hops[:len(e.Hops)-1]
	return e, fresh, nil
}

func (s Store) deliver(to *spec.Agent, name bus.Name, episodes []messages.Episode, names catalog.Names, t *tally) {
	if err := s.bus.Agent(to.Source.Dir).Deliver(s.letter(name, episodes, names)); err != nil {
		t.fail(err, episodes...)
		return
	}
	for _, e := range episodes {
		e.Hops[len(e.Hops)-1].Filed = true
		// If the mark is lost, a later filing finds the message there and marks it again.
		_ = s.write(e)
		t.Filed = append(t.Filed, e)
	}
}

// Inspect says whether a supervisor's harness can act, and which episodes it
// no longer holds. Without a supervisor it does the latter for the operator.
func (s Store) Inspect(supervisor *spec.Agent, held []messages.Episode) messages.InboxInspected {
	var result messages.InboxInspected
	holder := messages.Operator
	if supervisor != nil {
		holder = supervisor.ID
		// A sleeper's harness has ended until the fault's own message wakes it.
		seen, ok := s.bus.Agent(supervisor.Source.Dir).Observed()
		if ok && seen.State.CannotAct() && (seen.State != bus.HarnessEnded || supervisor.Sleeper() == nil) {
			result.Unable = "its harness is " + string(seen.State)
		}
	}
	for _, e := range held {
		stored, ok, err := s.current(e)
		hop, _ := stored.LastHop()
		switch {
		case err != nil:
			continue
		case ok && !stored.Settled() && supervisor != nil && s.Answered(stored, supervisor):
			_ = s.Close(stored, messages.Answered) // The archive still shows it if this fails.
		case ok && !stored.Settled() && (supervisor == nil || hop.To == holder):
			continue
		}
		result.Released = append(result.Released, e.ID)
	}
	return result
}

// Answered reports whether a supervisor has archived its message about an
// episode. Retirement archives a whole inbox unread, which is no answer.
func (s Store) Answered(e messages.Episode, supervisor *spec.Agent) bool {
	return supervisor.Desired.State != spec.Retired && slices.ContainsFunc(e.Hops, func(hop messages.Hop) bool {
		if hop.To != supervisor.ID {
			return false
		}
		place, _ := s.bus.Agent(supervisor.Source.Dir).Where(bus.Name(hop.Message))
		return place == bus.Archive
	})
}

// Update performs the fault keeper's request.
func (s Store) Update(e messages.UpdateEpisodes) messages.EpisodesUpdated {
	result := messages.EpisodesUpdated{Read: e.Read}
	var errs []error
	for _, f := range e.Raise {
		episode, repeat, err := s.Raise(f)
		switch errs = append(errs, err); {
		case err != nil && !repeat:
			result.Unsaved = append(result.Unsaved, episode)
			continue
		case !repeat && !e.Read:
			result.Lasting = append(result.Lasting, episode)
		}
		result.Saved = append(result.Saved, f.FaultKey)
	}
	for _, key := range e.End {
		errs = append(errs, s.End(key))
	}
	if e.Read {
		var err error
		result.Lasting, err = s.Lasting()
		errs = append(errs, err)
	}
	// One line is enough: a full disk fails them all in the same way.
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		result.Err = errs[i].Error()
	}
	return result
}
