package effects

import (
	"fmt"
	"slices"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

func (p *Performer) hosts() hosts.Folder { return hosts.Open(p.fs, p.Scope.Catalog) }

// readRegisters completes the opening of a pass. Only a catalog can be synced.
func (p *Performer) readRegisters(opened *messages.PassOpened) (err error) {
	if _, fixed := p.Declarations.(Fixed); !fixed {
		opened.Registers, err = p.registry.Read()
		opened.Unsaved = opened.Registers != nil && p.registry.Unsaved()
	}
	return err
}

func (p *Performer) beat() (d messages.Diagnostics) {
	if err := p.hosts().Beat(p.Scope.Host, p.Bus.Now()); err != nil {
		d.Errors = []string{err.Error()}
	}
	return d
}

// inspectAcrossHosts counts a supervisor on a silent host as one that cannot act.
func (p *Performer) inspectAcrossHosts(e messages.InspectInbox) messages.InboxInspected {
	result := p.faults.Inspect(e.Supervisor, e.Held)
	if s := e.Supervisor; s != nil && s.Host != p.Scope.Host && p.hosts().Synced() && p.hosts().Life(s.Host, p.Bus.Now()).Silent {
		result.Unable = fmt.Sprintf("its host '%s' is silent", s.Host)
	}
	return result
}

// handover observes an agent that is changing hosts. owned holds the tasks
// that this scope launched for it and that are not proved gone.
func (s survey) handover(h messages.Handover, owned []messages.Observation) (seen messages.HandoverSeen) {
	if h.Leaving != "" {
		if seen.Remaining = append(owned, s.unowned(h.Agent, owned)...); len(seen.Remaining) > 0 {
			return seen
		}
	}
	_, err := s.gather(h)
	if err == nil {
		seen.Has, err = s.Bus.Agent(h.Agent.Source.Dir).Belongings()
	}
	if err != nil {
		seen.Err = fmt.Sprintf("cannot hand over the mail of %s: %v", h.Agent.BusIdentity(), err)
	}
	return seen
}

// unowned finds an agent's tasks that no record ties to it: started by hand, or unreadable.
func (s survey) unowned(a *spec.Agent, found []messages.Observation) (remaining []messages.Observation) {
	for i, task := range a.Tasks {
		id := task.RuntimeID
		if s.declaredHere(id) || slices.ContainsFunc(found, func(o messages.Observation) bool { return o.Generation.Task == id }) {
			continue
		}
		if seen := s.target(messages.Target{ID: id, Agent: a, Task: &a.Tasks[i]}); seen.Life != messages.Dead && seen.Life != messages.Absent {
			remaining = append(remaining, seen)
		}
	}
	return remaining
}

// gather copies mail from an agent's former folders, unless they are now another's.
func (p *Performer) gather(h messages.Handover) (copied int, err error) {
	box, fleet := p.Bus.Agent(h.Agent.Source.Dir), p.current().fleet
	for _, dir := range h.Former {
		if left, err := fsys.Exists(p.fs, dir); !left && err == nil || fleet.DeclaresIn(dir) {
			continue
		}
		n, err := box.Gather(p.Bus.Agent(dir), bus.Millis(h.ContextSince))
		if copied += n; err != nil {
			return copied, err
		}
	}
	return copied, nil
}

func (p *Performer) gatherMail(moved []messages.Handover) (d messages.Diagnostics) {
	for _, h := range moved {
		copied, err := p.gather(h)
		if err != nil {
			d.Errors = append(d.Errors, fmt.Sprintf("cannot fetch the mail of %s from its former folder: %v", h.Agent.BusIdentity(), err))
		}
		if copied > 0 {
			p.Poke(h.Agent.ID)
		}
	}
	return d
}
