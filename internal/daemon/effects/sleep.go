package effects

import (
	"cmp"
	"errors"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// sleep completes the observation of a task that may sleep.
func (s survey) sleep(t messages.Target, seen messages.Observation) messages.Observation {
	if !t.Sleeps() || seen.Life == messages.Unproven {
		return seen
	}
	box := s.Bus.Agent(t.Agent.Source.Dir)
	switch mark, found, err := box.Sleep(); {
	case err != nil && seen.Life != messages.Alive:
		return unproven(seen.Generation, "whether it is asleep cannot be read: %v", err)
	case err == nil && !found:
	case seen.Life == messages.Alive && seen.StopAsked && box.FallingAsleep():
		seen.StopAsked = false // It may be about to end, so neither the stop nor the hold on its mail is withdrawn yet.
	case seen.Life == messages.Alive || mark.Since == 0,
		mark.Boot == s.Self.Boot && seen.Generation.Exists() && !seen.StopAsked: // It outlived the mark, and ended by itself.
		seen.Sleep = messages.Abandoned
	default:
		seen.Sleep, seen.StopAsked = messages.Sleeping, true
		if mail, err := box.Unannounced(); mail || err != nil {
			seen.Sleep = messages.Called
		}
	}
	return seen
}

func (p *Performer) markSleep(s messages.Subject) messages.RestSeen {
	at := []messages.Subject{s}
	if err := p.Bus.Agent(s.Agent.Source.Dir).MarkSleep(p.Self.Boot); err != nil {
		return messages.RestSeen{At: at, Rest: []messages.Rest{{Err: err.Error()}}}
	}
	return p.lookAtRest(at)
}

func (p *Performer) unmarkSleep(a *spec.Agent) error {
	defer p.Poke(a.ID) // Its courier may be holding mail.
	return p.Bus.Agent(a.Source.Dir).UnmarkSleep()
}

// lookAtRest follows the way that mail takes: it is announced, begins a turn and
// starts work. Whatever moves on meanwhile is then seen at a later stage.
func (p *Performer) lookAtRest(at []messages.Subject) messages.RestSeen {
	rest, fleet := make([]messages.Rest, len(at)), p.current().fleet
	p.Each(len(at), func(i int) {
		r, a := &rest[i], at[i].Agent
		box := p.Bus.Agent(a.Source.Dir)
		var listing, dating error
		r.Mail, listing = box.Unannounced()
		r.Told, dating = box.LastTold()
		if err := errors.Join(listing, dating); err != nil {
			r.Err = "its mail cannot be examined: " + err.Error()
		}
		if other := fleet.Housemate(a); other != nil {
			r.Err = "it shares its folder, and so its inbox, with " + other.BusIdentity()
		}
	})
	signs := p.look(messages.Look{At: at, Pulse: true}).Signs
	work, err := p.findWork(at)
	for i := range rest {
		if rest[i].Signs, rest[i].Work = signs[i], work[at[i].ID]; err != nil {
			rest[i].Err = cmp.Or(rest[i].Err, err.Error())
		}
	}
	return messages.RestSeen{At: at, Rest: rest}
}

func (p *Performer) watchSleepers(e messages.WatchSleepers) messages.SleepersWatched {
	result := messages.SleepersWatched{Inboxes: make(map[string]spec.RuntimeID, len(e.Targets)), Only: e.Only}
	if p.Watches == nil {
		return result
	}
	for _, t := range e.Targets {
		box := p.Bus.Agent(t.Agent.Source.Dir)
		inbox := box.Folder(bus.Inbox)
		result.Inboxes[inbox] = t.ID
		if p.Watches.Sleeper(inbox, box.MakeInbox) {
			continue
		}
		if mail, _ := box.Unannounced(); mail { // The audit makes up for a failure.
			result.Called = append(result.Called, t.ID)
		}
	}
	if e.Only {
		p.Watches.DropSleepers(func(inbox string) bool { return result.Inboxes[inbox] == "" })
	}
	return result
}
