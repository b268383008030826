package effects

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// Watched returns a task's generation if it runs and its exit would have been heard.
func (p *Performer) Watched(id spec.RuntimeID) (messages.Generation, bool) {
	m := p.recall(id)
	if !m.watched || m.cleared || p.MaxWatches > 0 && p.watches.Load() >= p.MaxWatches {
		return messages.Generation{}, false
	}
	return m.generation, m.generation.Kind == spec.Exec || p.current().terminals.Direct()
}
