package inbox

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Runs reports whether a launch's driver is not proved gone.
func Runs(l messages.Launch) bool {
	presence, _ := proc.ID{Boot: l.Boot, PID: l.PID, Start: l.Start}.Probe() // An error comes with Unknown.
	return presence == proc.Present || presence == proc.Unknown
}

// Publisher keeps the stored requests of one launch in step with its book.
type Publisher struct {
	store   Store
	written map[messages.ItemID]time.Time
}

// Publisher clears away what the task's killed drivers have left. Only its one driver may call it.
func (s Store) Publisher(task spec.RuntimeID) *Publisher {
	p := &Publisher{s, map[messages.ItemID]time.Time{}}
	records, _ := s.records() // A listing reports what cannot be read.
	for _, r := range records {
		abandoned := s.bus.Now().Sub(r.WrittenAt.Time()) > keptDone
		if r.IsRequest() && (r.Host == s.host && r.Task == task || abandoned) {
			_ = s.Remove(r.ID) // One that stays is hidden.
		}
	}
	return p
}

// Publish stores exactly these items, and reports whether any is new. What
// fails is tried again by the next call, which costs nothing if all is done.
func (p *Publisher) Publish(items []messages.Item) (fresh bool, err error) {
	now, open := p.store.bus.Now().Round(0), map[messages.ItemID]bool{}
	for _, item := range items {
		open[item.ID] = true
		at := p.written[item.ID]
		if !at.IsZero() && now.Sub(at).Abs() < bus.RenewEvery {
			continue
		}
		if failure := p.store.Put(item); failure != nil {
			err = errors.Join(err, failure)
			continue
		}
		p.written[item.ID], fresh = now, fresh || at.IsZero()
	}
	for _, id := range slices.Sorted(maps.Keys(p.written)) {
		if open[id] {
			continue
		}
		if failure := p.store.Remove(id); failure != nil {
			err = errors.Join(err, failure)
			continue
		}
		delete(p.written, id)
	}
	return fresh, err
}
