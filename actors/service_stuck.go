package actors

import (
	"fmt"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// stuckWatch raises one fault for each agent that is alive but gets nowhere,
// and ends it only on proof that the agent moves or has stopped. Each audit
// rereads the store, so a new supervisor repeats none. It stops nothing.
type stuckWatch struct {
	plan    *Plan
	catalog *catalogView
	// asked counts the effects in flight; seen waits for the store's answer.
	asked int
	seen  []messages.Sighting
	// lasting holds the tasks that have the fault, and stuck their agents.
	lasting map[spec.RuntimeID]bool
	stuck   map[spec.AgentID]messages.Subject
	// raised holds when each stored one was last raised.
	raised map[spec.RuntimeID]time.Time
	// explained holds the agents whose driver has raised a provider's fault itself.
	explained map[spec.AgentID]bool
}

func (w *stuckWatch) Step(_ messages.Instant, m messages.Message) effects {
	switch m := m.(type) {
	case messages.PassEnded:
		if m.Full && w.asked == 0 {
			w.asked, w.seen = 1, m.Seen
			return effects{messages.UpdateEpisodes{Read: true}}
		}
	case messages.EpisodesUpdated:
		w.asked--
		return w.survey(m.Lasting)
	case messages.Stirred:
		if s, stuck := w.stuck[m.Agent]; stuck && w.asked == 0 {
			return w.look([]messages.Subject{s}, false)
		}
	case messages.Looked:
		w.asked--
		return w.judge(m)
	}
	return nil
}

func (w *stuckWatch) survey(episodes []messages.Episode) effects {
	w.lasting, w.explained, w.stuck = map[spec.RuntimeID]bool{}, map[spec.AgentID]bool{}, map[spec.AgentID]messages.Subject{}
	w.raised = map[spec.RuntimeID]time.Time{}
	for _, e := range episodes {
		if !e.Ended && e.Kind == messages.StuckKind {
			w.lasting[e.Task], w.raised[e.Task] = true, e.LastAt
		}
		w.explained[e.Agent] = w.explained[e.Agent] || !e.Ended && e.Class == messages.ProviderFault
	}
	var found messages.Conditions
	var live []messages.Subject
	for _, s := range w.seen {
		switch {
		case s.Life == messages.Unproven:
		case s.Life == messages.Alive && s.Task.Name == spec.MainTask && s.Agent.Desired.State == spec.Running:
			live = append(live, messages.Subject{Sighting: s, Main: s.Generation})
		default:
			w.end(s, &found)
		}
	}
	w.seen = nil
	return append(report(found), w.look(live, false)...)
}

func (w *stuckWatch) look(at []messages.Subject, pulse bool) effects {
	if len(at) == 0 {
		return nil
	}
	w.asked++
	return effects{messages.Look{At: at, Pulse: pulse}}
}

func (w *stuckWatch) judge(m messages.Looked) effects {
	var found messages.Conditions
	var doubtful []messages.Subject
	for i, s := range m.At {
		stuck, known := m.Signs[i].Stuck(w.catalog.settings.StuckAfter)
		raised, stored := w.raised[s.ID]
		switch {
		case !known && stored && m.Signs[i].Started.After(raised): // It was an earlier launch that was stuck.
			w.end(s.Sighting, &found)
		case !known:
			if !m.Pulse && (m.Signs[i].Busy() || w.lasting[s.ID]) {
				doubtful = append(doubtful, s)
			}
		case stuck == nil || stuck.Reason == messages.StuckRateLimited && w.explained[s.Agent.ID]:
			w.end(s.Sighting, &found)
		case !w.lasting[s.ID]:
			w.lasting[s.ID] = true
			fault := w.plan.fault(s.Target, messages.StuckKind, "is "+stuck.String(),
				fmt.Sprintf("It is alive, but has been %s since %s. Nothing is stopped for that.", stuck, stuck.Since.Format(time.RFC3339)))
			fault.AtPrompt = stuck.Reason == messages.StuckAtPrompt
			found.Raise = append(found.Raise, fault)
		}
		if w.lasting[s.ID] {
			w.stuck[s.Agent.ID] = s
		}
	}
	return append(report(found), w.look(doubtful, true)...)
}

func (w *stuckWatch) end(s messages.Sighting, found *messages.Conditions) {
	if w.lasting[s.ID] {
		delete(w.lasting, s.ID)
		delete(w.raised, s.ID)
		delete(w.stuck, s.Agent.ID)
		found.End = append(found.End, messages.Ending{Task: s.ID, Kinds: []messages.FaultKind{messages.StuckKind}})
	}
}

// report hands the fault keeper whatever has been found.
func report(found messages.Conditions) effects {
	if len(found.Raise)+len(found.End) == 0 {
		return nil
	}
	return effects{tell(messages.FaultKeeperActor, found)}
}
