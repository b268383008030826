package harness

import (
	"github.com/st2/st2/internal/daemon/store/history"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// recordTurn adds a change of the harness's state to the history.
func (s *Session) recordTurn(o bus.Observed) {
	e := messages.Event{Kind: messages.TurnEvent, Agent: s.Agent, State: string(o.State), Summary: "is " + string(o.State)}
	switch {
	case o.State == bus.HarnessEnded:
		return // The supervisor records the exit.
	case o.Ask != "" && o.Ask != bus.AskNone:
		e.State, e.Summary = "waiting", "waits for a person: "+string(o.Ask)
	case o.State == bus.HarnessActive && s.shown.State == bus.HarnessActive:
		e.Summary = "went on with its turn"
	case o.State == bus.HarnessActive:
		e.Summary = "began a turn"
	case o.State == bus.HarnessIdle && s.shown.State == bus.HarnessActive:
		e.Summary = "ended a turn"
	}
	history.Open(bus.Real(), s.Scope).Add(e)
}
