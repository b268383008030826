package effects

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// HasRecord tells whether an agent's tasks still have records. It looks through
// a performer of its own, since a pass may be using another's memory.
func HasRecord(c Config, settings spec.Settings) author.HasRecord {
	c.ReadOnly, c.Watches, c.Declarations = true, nil, Fixed{Fleet: spec.NewFleet(nil), Settings: settings}
	// To a reader that declares nothing every task is a stray, those that an agent has dropped too.
	reader := sync.OnceValues(func() (*Performer, messages.Observed) {
		p := New(c)
		p.openPass(context.Background(), messages.OpenPass{})
		return p, p.observe(messages.Observe{Strays: true})
	})
	return func(a *spec.Agent) (bool, error) {
		p, everything := reader()
		var observe messages.Observe
		for i, task := range a.Tasks {
			observe.Targets = append(observe.Targets, messages.Target{ID: task.RuntimeID, Agent: a, Task: &a.Tasks[i]})
		}
		observed := p.observe(observe)
		if failure := cmp.Or(observed.Err, everything.Err); failure != "" {
			return false, errors.New(failure)
		}
		present := func(seen messages.Observation) bool { return seen.Life != messages.Absent }
		return everything.StrayOwners()[a.ID] || slices.ContainsFunc(observed.Targets, present), nil
	}
}

func (p *Performer) archiveExpired(gone []spec.AgentID) (result messages.Archived) {
	if p.Snapshot == nil {
		return result
	}
	snapshot, offered := p.Snapshot(), map[spec.AgentID]bool{}
	for _, id := range gone {
		offered[id] = true
	}
	hasRecord := HasRecord(p.Config, snapshot.Settings)
	var seed [32]byte
	if len(gone) > 0 {
		binary.BigEndian.PutUint64(seed[:], p.Bus.Random())
	}
	archived, err := author.Catalog{
		FS: p.Bus.FS, Root: p.Scope.Catalog, Host: p.Scope.Host, Now: p.Bus.Now, Random: rand.NewChaCha8(seed), Launch: p.current().context,
	}.ArchiveExpired(snapshot, func(a *spec.Agent) (bool, error) {
		if !offered[a.ID] {
			return true, nil
		}
		return hasRecord(a)
	})
	for _, a := range archived {
		result.Agents = append(result.Agents, a.Identity)
	}
	if err != nil {
		result.Warnings = []string{"cannot archive the retired agents: " + err.Error()}
	}
	return result
}
