package effects

import (
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/st2/st2/catalog/author"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// HasRecord tells whether an agent's tasks still have records. p must have opened a pass.
func (p *Performer) HasRecord(a *spec.Agent) (bool, error) {
	var observe messages.Observe
	for i, task := range a.Tasks {
		observe.Targets = append(observe.Targets, messages.Target{ID: task.RuntimeID, Agent: a, Task: &a.Tasks[i]})
	}
	observed := p.observe(observe)
	if observed.Err != "" {
		return false, errors.New(observed.Err)
	}
	return slices.ContainsFunc(observed.Targets, func(seen messages.Observation) bool { return seen.Life != messages.Absent }), nil
}

func (p *Performer) archiveExpired(ctx context.Context, gone []spec.AgentID) (result messages.Archived) {
	if p.Snapshot == nil {
		return result
	}
	snapshot, offered := p.Snapshot(), map[spec.AgentID]bool{}
	for _, id := range gone {
		offered[id] = true
	}
	// A performer of its own looks again, since a pass may be using this one's memory.
	c := p.Config
	c.ReadOnly, c.Watches, c.Declarations = true, nil, Fixed{Fleet: spec.NewFleet(nil), Settings: snapshot.Settings}
	reader := New(c)
	var seed [32]byte
	if len(gone) > 0 {
		reader.openPass(ctx, messages.OpenPass{})
		binary.BigEndian.PutUint64(seed[:], p.Bus.Random())
	}
	archived, err := author.Catalog{
		FS: p.Bus.FS, Root: p.Scope.Catalog, Host: p.Scope.Host, Now: p.Bus.Now, Random: rand.NewChaCha8(seed), Launch: p.current().context,
	}.ArchiveExpired(snapshot, func(a *spec.Agent) (bool, error) {
		if !offered[a.ID] {
			return true, nil
		}
		return reader.HasRecord(a)
	})
	for _, a := range archived {
		result.Agents = append(result.Agents, a.Identity)
	}
	if err != nil {
		result.Warnings = []string{"cannot archive the retired agents: " + err.Error()}
	}
	return result
}
