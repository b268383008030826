package effects

import (
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
)

func (p *Performer) readClock(e messages.ReadClock) messages.ClockRead {
	cursors := make([]messages.CursorState, len(e.Cursors))
	p.Each(len(cursors), func(i int) {
		s := e.Cursors[i]
		cursor, err := p.Bus.Agent(s.Agent.Source.Dir).Cursor(s.Name)
		cursors[i] = messages.CursorState{Scheduled: s, Cursor: cursor, Err: text(err)}
	})
	// Without its monotonic reading, or comparisons would not see the clock step.
	return messages.ClockRead{Now: p.Bus.Now().Round(0), Cursors: cursors}
}

func (p *Performer) moveCursors(e messages.MoveCursors) messages.CursorsMoved {
	cursors := make([]messages.CursorState, len(e.Moves))
	p.Each(len(cursors), func(i int) {
		move := e.Moves[i]
		sent, err := p.Bus.Agent(move.Agent.Source.Dir).MoveCursor(fsys.NoWait(), move)
		if sent.New {
			p.Poke(move.Agent.ID)
		}
		if sent.New && err == nil {
			p.Record(sent.History(move.Agent, move.Name))
		}
		cursors[i] = messages.CursorState{Scheduled: move.Scheduled, Cursor: move.Cursor, Err: text(err)}
	})
	return messages.CursorsMoved{Cursors: cursors}
}
