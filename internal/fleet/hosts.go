package fleet

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/hosts"
	"github.com/st2/st2/internal/mail/directory"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages/bus"
)

// WithHosts gives each row of a synced catalog its host's last sign of life,
// and withdraws what another host last said once that has fallen silent.
func WithHosts(b bus.Bus, scope scope.Scope, rows ...Row) []Row {
	agents := make([]*spec.Agent, len(rows))
	for i := range rows {
		agents[i] = rows[i].Agent
	}
	lives := hosts.Open(b.FS, scope.Catalog).Lives(agents, b.Now())
	for i := range rows {
		row := &rows[i]
		life, synced := lives[row.Agent.Host]
		if !synced {
			continue
		}
		if row.Host = &life; !life.Silent || life.Host == scope.Host {
			continue
		}
		row.Status, row.ObservedState = bus.Unknown, nil
		if row.Activity != nil {
			row.Activity.Stale = true
		}
	}
	return rows
}

// Of is one agent's basic row, with its host's sign of life.
func Of(d *directory.Directory, a *spec.Agent) Row {
	return WithHosts(d.Bus, d.Scope, Describe(d.Bus, a, Basic))[0]
}
