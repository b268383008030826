package effects

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/history"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
)

// tend keeps the host's files and this process's memory from growing for ever.
func (p *Performer) tend(running []messages.Target) messages.Tended {
	var result messages.Tended
	if err := p.capLogs(running); err != nil {
		result.Warnings = append(result.Warnings, err.Error())
	}
	if err := p.KeepPrivate(); err != nil {
		result.Warnings = append(result.Warnings, "cannot close the catalog's mail and logs to other users: "+err.Error())
	}
	if err := p.faults.Prune(); err != nil {
		result.Warnings = append(result.Warnings, "cannot prune the ended faults: "+err.Error())
	}
	if err := p.endTeardown(); err != nil {
		result.Warnings = append(result.Warnings, "cannot take over the marks of the last teardown: "+err.Error())
	}
	history.Open(p.Bus, p.Scope).Prune()
	p.dropLitter()
	p.forgetUndeclared()
	return result
}

// capLogs cuts every log, whether or not its task runs or is still declared.
func (p *Performer) capLogs(running []messages.Target) error {
	var errs []error
	capped := make(map[string]bool, len(running))
	for _, t := range running {
		if m := p.recall(t.ID); m.generation.Kind == spec.Exec {
			log := LogPath(p.Scope.Catalog, t.ID)
			errs, capped[log] = append(errs, p.Kernel.CapLog(log, m.group.Leader)), true
		}
	}
	dir := filepath.Join(p.Scope.Catalog, catalog.LogsDir)
	entries, err := p.fs.ReadDir(dir)
	for _, e := range entries {
		// Any other name may be a copy that somebody has put aside.
		if log := filepath.Join(dir, e.Name); !capped[log] && e.Type.IsRegular() && strings.HasSuffix(strings.TrimSuffix(e.Name, ".1"), ".log") {
			errs = append(errs, p.Kernel.CapLog(log, Process{}))
		}
	}
	return errors.Join(append(errs, fsys.IgnoreMissing(err))...)
}

func (p *Performer) forgetUndeclared() {
	unswept := p.unswept()
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, m := range p.tasks {
		// A file may only be unreadable for now, so an exit's status stays as long as its record.
		if (m.cleared || m.emptied && !m.exit.Known) && !unswept[id] && len(p.view.fleet.WithRuntimeID(id)) == 0 {
			delete(p.tasks, id)
		}
	}
	for id := range p.booting {
		if len(p.view.fleet.WithID(id)) == 0 {
			delete(p.booting, id)
		}
	}
}
