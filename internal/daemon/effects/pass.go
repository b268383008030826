package effects

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// foreignPatches bounds the metadata patches of one pass when each is a process.
const foreignPatches = 8

func (p *Performer) openPass(ctx context.Context, e messages.OpenPass) messages.PassOpened {
	opened, unlock, err := p.Declarations.Open(ctx, e)
	if e.Full && p.Watches != nil {
		p.Watches.Review()
	}
	if err != nil {
		return messages.PassOpened{Blocked: err.Error()}
	}
	p.recordEdits(p.current().fleet, opened)
	p.publishBudgets(e.Full, &opened)
	v := view{fleet: opened.Fleet, flaws: opened.Flaws, settings: opened.Settings, context: p.Context}
	if v.context.PTYRoot == "" {
		v.context.PTYRoot = opened.Settings.EffectivePTYRoot(p.Scope.Catalog, p.Context.Ambient)
	}
	v.terminals = p.Terminals(v.context.PTYRoot)
	p.mu.Lock()
	p.view, p.unlock = v, unlock
	p.mu.Unlock()
	if err := p.readRegisters(&opened); err != nil {
		return messages.PassOpened{Blocked: err.Error()}
	}
	if e.Unparks {
		if opened.Unparks, err = p.Records.TakeUnparks(); err != nil {
			opened.Errors = append(opened.Errors, "cannot take the unpark requests: "+err.Error())
		}
	}
	return opened
}

func (p *Performer) closePass() {
	p.mu.Lock()
	unlock, gates := p.unlock, maps.Clone(p.gates)
	p.unlock = nil
	p.mu.Unlock()
	// Only a task actor that panicked leaves a gate shut.
	for _, id := range slices.Sorted(maps.Keys(gates)) {
		p.abandonGate(id)
	}
	if unlock != nil {
		unlock()
	}
}

// PTYRoot is the effective root as of the latest pass.
func (p *Performer) PTYRoot() string { return p.current().context.PTYRoot }

// Lower works out a declared task's launch as of the latest pass.
func (p *Performer) Lower(t messages.Target) (spec.Launch, error) {
	return spec.Lower(t.Agent, t.Task, p.current().context)
}

func (p *Performer) prepare(agents []*spec.Agent) messages.Prepared {
	v := p.current()
	prepared := p.Workspaces.Prepare(v.fleet, agents, v.context)
	p.Declarations.Review(agents, v.context, &prepared)
	return prepared
}

func (p *Performer) project(targets []messages.Target) messages.Projected {
	terminals := p.current().terminals
	if !terminals.Direct() && len(targets) > foreignPatches {
		// Start after the last one, so that a patch that keeps failing starves no other.
		after := slices.IndexFunc(targets, func(t messages.Target) bool { return t.ID == p.patched }) + 1
		targets = slices.Concat(targets[after:], targets[:after])[:foreignPatches]
	}
	var result messages.Projected
	for _, t := range targets {
		p.patched = t.ID
		if err := terminals.Patch(t.ID, t.Agent.Presentation(t.Task)); err != nil {
			result.Errors = append(result.Errors, fmt.Sprintf("metadata patch %s: %v", t.ID, err))
		}
	}
	return result
}

func stale(s Session, want spec.Presentation) bool {
	set, remove := want.Tags()
	return want.Main && s.DisplayName != want.Name ||
		slices.ContainsFunc(set, func(tag spec.Pair) bool { return s.Tags[tag.Key] != tag.Value }) ||
		slices.ContainsFunc(remove, func(key string) bool { _, has := s.Tags[key]; return has })
}

// checkBoot finds the harnesses whose driver has written a state since their launch.
func (p *Performer) checkBoot(agents []*spec.Agent) messages.Booted {
	var booted messages.Booted
	for _, a := range agents {
		p.mu.Lock()
		launched := p.booting[a.ID]
		p.mu.Unlock()
		if seen, ok := p.Bus.Agent(a.Source.Dir).Observed(); ok && int64(seen.WrittenAt) >= launched.UnixMilli() {
			booted.Agents = append(booted.Agents, a.ID)
		}
	}
	return booted
}
