package machine

import (
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/sim/fact"
)

// neighbour is a second catalog, which shares the exec records and the PTY root.
const neighbour = "/neighbour"

// StartNeighbour has the second catalog run a task for a while, unless the ID is
// in use. To this catalog it is a bystander.
func (m *Machine) StartNeighbour(id spec.RuntimeID, kind spec.TaskKind, lifetime time.Duration) {
	if m.latest[id] != nil || m.supervisor != nil || m.HasRecord(id, spec.PTY) || m.HasRecord(id, spec.Exec) {
		return
	}
	must(fsys.MkdirAll(m.outside, neighbour+"/.st2", 0o755, true))
	holder, created := m.newProcess(), m.Wall().Format(records.TimeLayout)
	p := m.add(&program{leader: m.newProcess(), gated: true})
	if kind == spec.Exec {
		p.mark.Launch = "neighbour/1/" + string(id)
		must(m.records().WriteExec(id, records.Exec{
			PID: p.PID, Start: p.leader.Start, Boot: p.leader.Boot, CreatedAt: created, Catalog: neighbour, Mark: p.mark.Launch,
		}))
	} else {
		p.mark = proc.Mark{Generation: "neighbour", Session: string(id), Root: ptyRoot, Catalog: neighbour}
		p.session = &session{child: p, Session: effects.Session{
			ID: id, Status: effects.SessionRunning, Holder: holder, Child: p.leader, CreatedAt: created,
			Token: p.mark.Generation, Catalog: neighbour, Tags: map[string]string{},
		}}
		m.sessions[id] = p.session
	}
	m.Note(fact.Neighbour{Task: id, PID: p.PID})
	m.After(lifetime, func() {
		m.end(p, messages.Exit{Known: true})
		if p.session.held() {
			m.recordExit(p.session)
		}
		m.Note(fact.Neighbour{Task: id})
	})
}
