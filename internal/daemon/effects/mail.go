package effects

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

func (p *Performer) openEpisode(e messages.OpenEpisode) messages.EpisodeOpened {
	if e.Tail.Exists() {
		e.Fault.Output = p.Tail(e.Tail, e.Declared)
	}
	episode, repeat, err := p.faults.Begin(e.Fault)
	return messages.EpisodeOpened{Episode: episode, Repeat: repeat, Err: text(err)}
}

func (p *Performer) inspectInbox(e messages.InspectInbox) messages.InboxInspected {
	if _, fixed := p.Declarations.(Fixed); fixed && e.Supervisor != nil {
		return messages.InboxInspected{Unable: "the faults of a single-file spec go to the operator"}
	}
	return p.inspectAcrossHosts(e)
}

func (p *Performer) fileEpisodes(e messages.FileEpisodes) messages.EpisodesFiled {
	names := p.names()
	if e.Supervisor != nil {
		defer p.Poke(e.Supervisor.ID)
		return p.faults.File(e.Supervisor, e.Episodes, names)
	}
	e.Episodes = slices.Clone(e.Episodes)
	for i, episode := range e.Episodes {
		if a, err := names.Fleet.ByID(episode.Agent); err == nil {
			e.Episodes[i].Address = a.Address
		}
	}
	if e.Command == "" { // `st2 faults` is all that the operator has asked for.
		return p.faults.Page(e.Episodes, func([]byte) error { return nil })
	}
	return p.Page(e)
}

// names also knows the agents whose files do not load.
func (p *Performer) names() catalog.Names {
	v := p.current()
	fleet := cmp.Or(v.fleet, spec.NewFleet(nil))
	var unloaded []*spec.Agent
	for _, f := range v.flaws {
		if len(fleet.WithID(f.Agent.ID)) == 0 {
			unloaded = append(unloaded, f.Agent)
		}
	}
	return catalog.Names{Fleet: fleet.With(nil, unloaded), Host: p.Scope.Host}
}

func (p *Performer) settleInbox(a *spec.Agent) error {
	box := p.Bus.Agent(a.Source.Dir)
	// Mail in a shared folder may be another's. Only the rare full inbox pays for that search.
	if unread, err := box.Names(bus.Inbox); err == nil && len(unread) == 0 || p.current().fleet.Housemate(a) != nil {
		return nil
	}
	if _, err := box.Settle(); err != nil {
		return fmt.Errorf("cannot settle the inbox of %s: %w", a.BusIdentity(), err)
	}
	return nil
}
