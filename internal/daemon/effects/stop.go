package effects

import (
	"errors"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

func (p *Performer) askToStop(gen messages.Generation) error {
	m, ok := p.amend(gen, func(m *memory) { m.stopAsked = true })
	if !ok {
		return errors.New("another generation has taken its place")
	}
	if !m.inTeardown {
		// A full disk must not keep a task from being stopped; memory has the mark too.
		_ = p.Records.MarkStop(gen)
	}
	if gen.Kind == spec.PTY && m.session.Status == SessionRunning {
		return p.current().terminals.Stop(*m.session)
	}
	if m.emptied {
		return nil // The number of a group that was seen empty is free for others.
	}
	return p.Kernel.Signal(m.group.Leader, false)
}

// markTeardown records the stop of all that runs. If it cannot, each stop records itself.
func (p *Performer) markTeardown(observed []messages.Observation) {
	var live []messages.Generation
	for _, seen := range observed {
		if seen.Life == messages.Alive || seen.Life == messages.Lingering {
			live = append(live, seen.Generation)
		}
	}
	if len(live) == 0 || p.Records.MarkTeardown(live) != nil {
		return
	}
	for _, gen := range live {
		p.amend(gen, func(m *memory) { m.inTeardown = true })
	}
}

// endTeardown takes over a teardown's marks, once a full pass has observed
// every task. The few whose generation still has a record get a mark of their own.
func (p *Performer) endTeardown() error {
	marks, err := p.Records.Teardown()
	ids := marks.Tasks()
	if len(ids) == 0 {
		return err
	}
	for _, id := range ids {
		if m := p.recall(id); !m.cleared && marks.Has(m.generation) {
			if err := p.Records.MarkStop(m.generation); err != nil {
				return err
			}
		}
	}
	return p.Records.EndTeardown()
}

func (p *Performer) withdrawStop(gen messages.Generation) error {
	p.amend(gen, func(m *memory) { m.stopAsked = false })
	return p.Records.UnmarkStop(gen.Task)
}

// checkGone reports whether a stop is complete: the holder has ended, the
// group is empty, and with Sweep nothing is left outside it.
func (p *Performer) checkGone(e messages.CheckGone) bool {
	gen := e.Generation
	m := p.recall(gen.Task)
	if m.generation != gen {
		return true // A name is given to a new generation only after the old has ended.
	}
	// A foreign `pty kill` has already waited for its holder.
	if terminals := p.current().terminals; gen.Kind == spec.PTY && terminals.Direct() {
		session, found := terminals.Get(gen.Task)
		if found && session.Generation() == gen && session.Status != SessionExited && session.Status != SessionVanished {
			if e.Kill {
				_ = p.Kernel.Signal(session.Child, true)
				_ = p.Kernel.Signal(session.Holder, true)
			}
			return false
		}
	}
	if !m.emptied && !p.groupGone(m.group.Leader) {
		if e.Kill {
			_ = p.Kernel.Signal(m.group.Leader, true) // The next check tells whether it worked.
		}
		return false
	}
	m = p.emptied(gen)
	return !e.Sweep || p.sweptAway(m, e.Kill)
}

func (p *Performer) groupGone(leader Process) bool {
	if leader.PID == 0 {
		return true
	}
	presence, err := p.Kernel.Probe(leader)
	if err != nil || presence != Gone {
		return err == nil && presence == Reused
	}
	left, err := p.Kernel.Remains(leader)
	return err == nil && !left
}
