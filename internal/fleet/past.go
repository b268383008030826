package fleet

import (
	"github.com/st2/st2/internal/daemon/store/history"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Past returns a task's latest launches, ends, parks and sleeps, oldest first.
func (s *Snapshot) Past(t *Task) []history.Entry {
	const events = 10
	return history.Open(bus.Real(), s.Scope).Read(history.Query{
		Agent: t.Agent, Task: t.RuntimeID, Limit: events,
		Kinds: []messages.EventKind{
			messages.LaunchedEvent, messages.ExitedEvent, messages.StoppedEvent, messages.ParkedEvent, messages.UnparkedEvent,
			messages.SleptEvent, messages.WokeEvent,
		},
	})
}
