package effects

import (
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

func (p *Performer) look(e messages.Look) messages.Looked {
	signs, root := make([]messages.Signs, len(e.At)), p.PTYRoot()
	p.Each(len(e.At), func(i int) {
		s := e.At[i]
		box := p.Bus.Agent(s.Agent.Source.Dir)
		record, _ := box.Observed() // Without one, the turn is unknown.
		presence, stamp := box.Presence()
		if presence == bus.Offline && stamp == 0 {
			presence = ""
		}
		started, _ := time.Parse(time.RFC3339, s.Main.CreatedAt)
		signs[i] = SignsOf(s.Agent, record, presence, started, p.Bus.Now())
		if e.Pulse {
			signs[i].Pulse = p.Pulse(root, s.Generation)
		}
		if p.Latest(s.ID) != s.Generation {
			signs[i] = messages.Signs{Pulse: messages.Pulse{Terminal: true, Err: "it has just been launched again"}}
		}
	})
	return messages.Looked{Look: e, Signs: signs}
}

// SignsOf reads an agent's own files. started is when its main task was launched, or zero if that does not run.
func SignsOf(a *spec.Agent, record bus.Observed, presence bus.Presence, started, now time.Time) messages.Signs {
	s := messages.Signs{At: now, Started: started, Presence: messages.Presence(presence)}
	switch {
	case started.IsZero():
	case record.State != "" && record.State != bus.HarnessUnknown && !record.WrittenAt.Time().Before(started):
		s.Turn, s.Since, s.Typed = messages.Turn(record.State), record.Since.Time(), record.InputBuffer == bus.InputNonempty
		if record.Ask != bus.AskNone {
			s.Prompt = messages.Prompt(bus.OneLine(string(record.Ask)))
		}
	case a.Harness != nil || a.Deliver != "":
		s.Turn = messages.TurnUnknown
	}
	return s
}
