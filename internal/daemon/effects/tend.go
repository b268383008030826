package effects

import (
	"fmt"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages"
)

// tend keeps the host's files and this process's memory from growing for ever.
func (p *Performer) tend(running []messages.Target) messages.Tended {
	var result messages.Tended
	for _, t := range running {
		if p.recall(t.ID).generation.Kind != spec.Exec {
			continue
		}
		if err := p.Kernel.CapLog(LogPath(p.Scope.Catalog, t.ID)); err != nil {
			result.Warnings = append(result.Warnings, fmt.Sprintf("cannot cap the log of %s: %v", t.ID, err))
		}
	}
	if err := p.faults.Prune(); err != nil {
		result.Warnings = append(result.Warnings, "cannot prune the ended faults: "+err.Error())
	}
	if err := p.endTeardown(); err != nil {
		result.Warnings = append(result.Warnings, "cannot take over the marks of the last teardown: "+err.Error())
	}
	p.forgetUndeclared()
	return result
}

func (p *Performer) forgetUndeclared() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, m := range p.tasks {
		// A file may only be unreadable for now, so an exit's status stays as long as its record.
		if (m.cleared || m.emptied && !m.exit.Known) && len(p.view.fleet.WithRuntimeID(id)) == 0 {
			delete(p.tasks, id)
		}
	}
	for id := range p.booting {
		if len(p.view.fleet.WithID(id)) == 0 {
			delete(p.booting, id)
		}
	}
}
