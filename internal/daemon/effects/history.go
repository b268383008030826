package effects

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/history"
	"github.com/st2/st2/messages"
)

// Record adds events to the history. No decision depends on whether that works.
func (p *Performer) Record(events ...messages.Event) {
	if !p.ReadOnly {
		history.Open(p.Bus, p.Scope).Add(events...)
	}
}

// recordEdits notes what an editor or a sync has changed. st2's commands record their own edits.
func (p *Performer) recordEdits(before *spec.Fleet, opened messages.PassOpened) {
	if before == nil || opened.Committed {
		return
	}
	var events []messages.Event
	for _, id := range opened.Changed {
		switch old, now := before.WithID(id), opened.Fleet.WithID(id); {
		case len(now) == 0 && len(old) > 0:
			events = append(events, messages.EventOf(messages.EditEvent, old[0], "its file is gone, or no longer declares it"))
		case len(now) > 0:
			events = append(events, messages.EventOf(messages.EditEvent, now[0], "its file was saved"))
		}
	}
	p.Record(events...)
}
