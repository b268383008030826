package ops

import (
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/history"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// lookBack is how far before a timeline its first states are looked for.
const lookBack = 24 * time.Hour

// Lane is what one agent did over a period. A gap between spans is a time at
// which it did not run, or of which nothing is recorded.
type Lane struct {
	Agent  *fleet.Agent
	Spans  []Span
	Faults []Happening
}

// Span is a time spent in one state.
type Span struct {
	State    fleet.State
	From, To time.Time
}

// Spent is the sum of the spans in a state.
func (l Lane) Spent(state fleet.State) (total time.Duration) {
	for _, s := range l.Spans {
		if s.State == state {
			total += s.To.Sub(s.From)
		}
	}
	return total
}

// Timeline replays the history for each agent of this host, in the order of the tree.
func Timeline(s *fleet.Snapshot, from, to time.Time) []Lane {
	events := map[spec.AgentID][]Happening{}
	q := history.Query{Since: from.Add(-lookBack), Kinds: []messages.EventKind{
		messages.LaunchedEvent, messages.ExitedEvent, messages.StoppedEvent, messages.ParkedEvent, messages.SleptEvent,
		messages.TurnEvent, messages.FaultEvent,
	}}
	for _, e := range history.Open(bus.Real(), s.Scope).Read(q) {
		events[e.Agent] = append(events[e.Agent], e)
	}
	var lanes []Lane
	for _, b := range s.Tree() {
		if lane := replay(b.Agent, events[b.ID], from, to); !b.Remote && (!b.Retired || len(lane.Spans) > 0) {
			lanes = append(lanes, lane)
		}
	}
	return lanes
}

func replay(a *fleet.Agent, events []Happening, from, to time.Time) Lane {
	lane, lead, since := Lane{Agent: a}, a.Foremost(), from
	var state fleet.State
	changed := false
	enter := func(next fleet.State, at time.Time) {
		if at.After(since) && state != "" {
			lane.Spans = append(lane.Spans, Span{state, since, at})
		}
		if state = next; at.After(since) {
			since = at
		}
	}
	for _, e := range events {
		switch {
		case e.Time.After(to):
		case e.Kind == messages.FaultEvent && e.Time.After(from):
			lane.Faults = append(lane.Faults, e)
		case e.Kind == messages.FaultEvent, e.Task != "" && lead != nil && e.Task != lead.RuntimeID:
		case (state == fleet.Asleep || state == fleet.Parked) && e.Kind != messages.LaunchedEvent: // Only a launch ends these.
		default:
			if !changed && e.Kind != messages.LaunchedEvent && e.Kind != messages.ParkedEvent {
				state = fleet.Running // Its launch was before the look back.
			}
			changed = true
			enter(stateAfter(e.Event), e.Time.Time)
		}
	}
	switch alive := lead != nil && lead.Runtime.State == fleet.Alive; {
	case !changed && alive:
		enter(a.State, lead.Started)
	case !changed && (a.State == fleet.Asleep || a.State == fleet.Parked):
		state = a.State
	case !alive && state != a.State:
		state = "" // Nobody was there to record when it ended.
	}
	enter("", to)
	return lane
}

// stateAfter is empty for an event that leaves the agent down.
func stateAfter(e messages.Event) fleet.State {
	switch e.Kind {
	case messages.LaunchedEvent:
		return fleet.Running
	case messages.ParkedEvent:
		return fleet.Parked
	case messages.SleptEvent:
		return fleet.Asleep
	case messages.TurnEvent:
		if e.State == "waiting" {
			return fleet.NeedsYou
		}
		return fleet.StateOf(fleet.Facts{
			Desired: spec.Desired{State: spec.Running}, Seen: messages.Observation{Life: messages.Alive},
			Harness: bus.Observed{State: bus.HarnessState(e.State)},
		}).State
	}
	return ""
}
