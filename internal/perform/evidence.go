package perform

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// Evidence is what an observation rested on, for those who report it.
type Evidence struct {
	// Process is an exec task's, or a PTY task's holder.
	Process Process
	// Launch is the fingerprint of this very generation, if st2 launched it.
	Launch *spec.Fingerprint
}

// Evidence returns the details of a generation that has just been observed.
func (p *Performer) Evidence(gen messages.Generation) Evidence {
	m := p.recall(gen.Task)
	if gen.Kind == spec.Exec {
		return Evidence{Process: m.group.Leader, Launch: m.record.Launch}
	}
	e := Evidence{Process: m.session.Holder}
	if note, ok := p.Records.Terminal(gen.Task); ok && p.Records.Bound(gen) {
		e.Launch = note.Launch
	}
	return e
}

// AssumeNoSessions makes later observations take the PTY root as empty, without asking.
func (p *Performer) AssumeNoSessions() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.view.terminals = noSessions{p.view.terminals}
}

type noSessions struct{ Terminals }

func (noSessions) Direct() bool             { return false }
func (noSessions) List() ([]Session, error) { return nil, nil }
