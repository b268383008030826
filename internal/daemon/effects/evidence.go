package effects

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// Evidence is what an observation rested on, for those who report it.
type Evidence struct {
	// Process is an exec task's, or a PTY task's holder.
	Process Process
	// Program is the process that runs the task's own argv, if that is known.
	Program Process
	// HolderVersion is the version of a PTY task's holder, if that is known.
	HolderVersion string
	// Launch is the fingerprint of this very generation, if st2 launched it.
	Launch *spec.Fingerprint
}

// Evidence returns the details of a generation that has just been observed.
func (p *Performer) Evidence(gen messages.Generation) Evidence {
	m := p.recall(gen.Task)
	if gen.Kind == spec.Exec {
		return Evidence{Process: m.group.Leader, Program: m.group.Leader, Launch: m.record.Launch}
	}
	e := Evidence{Process: m.session.Holder, Program: m.session.Child, HolderVersion: m.session.Version}
	if note, ok, _ := p.Records.Terminal(gen.Task); ok && p.Records.Bound(gen) {
		e.Launch = note.Launch
	}
	return e
}

// Latest is the generation in which a task was last seen.
func (p *Performer) Latest(id spec.RuntimeID) messages.Generation { return p.recall(id).generation }

// Settings are the catalog's as of the latest pass.
func (p *Performer) Settings() spec.Settings { return p.current().settings }

// AssumeNoSessions makes later observations take the PTY root as empty, without asking.
func (p *Performer) AssumeNoSessions() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.view.terminals = noSessions{p.view.terminals}
}

type noSessions struct{ Terminals }

func (noSessions) Direct() bool             { return false }
func (noSessions) List() ([]Session, error) { return nil, nil }
