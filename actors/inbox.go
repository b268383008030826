package actors

import (
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// FaultDebounce makes a storm of faults a first message and then digests.
var FaultDebounce = Debounce{Quiet: 2 * time.Second, Max: 30 * time.Second}

// inbox files faults for one supervisor, or for the operator, and passes up
// those that the supervisor cannot or does not answer.
type inbox struct {
	plan *Plan
	id   spec.AgentID
	// latest is the newest Assignment, for its declaration and settings.
	latest *messages.Assignment
	unable string

	// assignments holds every episode that this inbox answers for, oldest first.
	assignments []*assignment
	known       map[messages.EpisodeID]*assignment
	// releasing means that the coalescer has let the unfiled assignments go.
	releasing bool
	// busy means that an effect is in flight; again, that a review is owed after it.
	busy, again bool
	coalescer   coalescer
	patience    alarm
}

// assignment is an episode in an inbox's care.
type assignment struct {
	episode messages.Episode
	passed  []spec.AgentID
	// filed is when the supervisor was told.
	filed moment
}

// noAssignment is shared, since most inboxes never get one.
var noAssignment messages.Assignment

func newInbox(plan *Plan, id spec.AgentID) *inbox {
	return &inbox{plan: plan, id: id, latest: &noAssignment, coalescer: coalescer{Debounce: FaultDebounce}}
}

func (b *inbox) Step(now messages.Instant, m messages.Message) effects {
	switch m := m.(type) {
	case messages.Assignment:
		return b.assign(now, m)
	case messages.Fitness:
		if b.unable = m.Unable; m.Unable != "" {
			return b.review()
		}
	case messages.Due:
		overdue := b.patience.rings(m)
		release, out := b.coalescer.due(now, m)
		if b.releasing = b.releasing || release; release || overdue {
			out = append(out, b.review()...)
		}
		return out
	case messages.InboxInspected:
		return b.inspected(now, m)
	case messages.EpisodesFiled:
		return b.filed(now, m)
	case messages.Settle:
		return effects{messages.SettleInbox{Agent: m.Agent}}
	case messages.Done:
		if m.Err != "" {
			return effects{complain(m.Err)}
		}
	}
	return nil
}

func (b *inbox) assign(now messages.Instant, m messages.Assignment) effects {
	b.latest = &m
	if c := b.known[m.Episode.ID]; c != nil {
		if c.filed.set {
			return b.review()
		}
		return nil
	}
	c := &assignment{episode: m.Episode, passed: m.Passed}
	if b.known == nil {
		b.known = map[messages.EpisodeID]*assignment{}
	}
	b.assignments, b.known[m.Episode.ID] = append(b.assignments, c), c
	if hop, ok := m.Episode.LastHop(); ok && hop.To == b.id && hop.Filed {
		c.filed = at(now.Add(-m.Episode.Waited))
		return b.review()
	}
	if !b.plan.resident() {
		b.releasing = true
		return b.review()
	}
	release, out := b.coalescer.event(now)
	if b.releasing = b.releasing || release; release || b.whyUnable() != "" {
		out = append(out, b.review()...)
	}
	return out
}

func (b *inbox) whyUnable() string {
	if s := b.latest.Supervisor; s != nil && s.Desired.State != spec.Running {
		return "it is " + string(s.Desired.State)
	}
	return b.unable
}

// review looks before it files or passes anything, so that an answered fault stops climbing.
func (b *inbox) review() effects {
	if b.again = b.busy; b.busy || len(b.assignments) == 0 {
		return nil
	}
	b.busy = true
	return effects{messages.InspectInbox{Supervisor: b.latest.Supervisor, Held: b.episodes(true)}}
}

func (b *inbox) episodes(filed bool) []messages.Episode {
	var list []messages.Episode
	for _, c := range b.assignments {
		if c.filed.set == filed {
			list = append(list, c.episode)
		}
	}
	return list
}

func (b *inbox) inspected(now messages.Instant, m messages.InboxInspected) effects {
	for _, id := range m.Released {
		delete(b.known, id)
	}
	var out effects
	if b.id != messages.Operator {
		unable := m.Unable != "" || b.whyUnable() != ""
		for _, c := range b.assignments {
			if b.known[c.episode.ID] == c && (unable || c.filed.lasted(now, b.latest.Patience)) {
				out = append(out, b.passUp(c))
			}
		}
	}
	b.prune()
	if unfiled := b.episodes(false); b.releasing && len(unfiled) > 0 {
		b.releasing = false
		return append(out, messages.FileEpisodes{Supervisor: b.latest.Supervisor, Command: b.latest.Command, Episodes: unfiled})
	}
	b.releasing = false
	return append(out, b.rest(now)...)
}

func (b *inbox) filed(now messages.Instant, m messages.EpisodesFiled) effects {
	var out effects
	for _, e := range m.Filed {
		if c := b.known[e.ID]; c != nil {
			c.episode, c.filed = e, at(now)
		}
	}
	for _, e := range m.Failed {
		// An inbox that cannot be written is a supervisor that cannot act.
		// The operator has nobody above, so the fault keeper's next review tries again.
		if c := b.known[e.ID]; c != nil && b.id != messages.Operator {
			c.episode = e
			out = append(out, b.passUp(c))
		}
		delete(b.known, e.ID)
	}
	for _, id := range m.Released {
		delete(b.known, id)
	}
	if m.Err != "" {
		out = append(out, complain(m.Err))
	}
	b.prune()
	return append(out, b.rest(now)...)
}

func (b *inbox) passUp(c *assignment) messages.Effect {
	delete(b.known, c.episode.ID)
	return escalate(b.id, messages.Unanswered{Episode: c.episode, Passed: c.passed})
}

func (b *inbox) prune() {
	b.assignments = slices.DeleteFunc(b.assignments, func(c *assignment) bool { return b.known[c.episode.ID] != c })
}

// rest waits for the oldest filed assignment to run out of patience.
func (b *inbox) rest(now messages.Instant) effects {
	b.busy = false
	if b.again {
		return b.review()
	}
	var oldest moment
	for _, c := range b.assignments {
		if c.filed.set && (!oldest.set || c.filed.at < oldest.at) {
			oldest = c.filed
		}
	}
	if !oldest.set || b.id == messages.Operator || !b.plan.resident() {
		return nil
	}
	return b.patience.setFor(now, max(now, oldest.at.Add(b.latest.Patience)))
}
