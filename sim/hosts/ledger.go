package hosts

import (
	"path/filepath"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/fact"
	"github.com/st2/st2/sim/machine"
)

type letter struct {
	to   spec.AgentID
	name bus.Name
}

type launch struct {
	host *host
	pid  int
}

type placement struct {
	host  *host
	agent spec.AgentID
}

// ledger holds the checkers. They judge by processes and notices, and never read a register's turns.
type ledger struct {
	*world
	running map[spec.AgentID]launch
	// dismissed holds the hosts that have had a declaration putting the agent elsewhere.
	dismissed map[placement]bool
	folders   map[string]bool

	letters        []letter
	told, archived map[bus.Name]bool
}

func newLedger(w *world) ledger {
	return ledger{
		world: w, running: map[spec.AgentID]launch{}, dismissed: map[placement]bool{}, folders: map[string]bool{},
		told: map[bus.Name]bool{}, archived: map[bus.Name]bool{},
	}
}

func (l *ledger) wrote(h *host, path string) {
	if filepath.Base(path) != "agent.kdl" {
		return
	}
	l.folders[filepath.Dir(path)] = true
	if a := catalog.LoadFile(h.fs, machine.Catalog, path, h.Host).Agents[0]; a.Host != h.Host {
		l.dismissed[placement{h, a.ID}] = true
	}
}

// noted counts the hosts whose supervisor has taken note of an agent or a folder.
func (l *ledger) noted(name string) (hosts int) {
	for _, h := range l.hosts {
		text, _ := h.fs.ReadFile(h.scope.SupervisorDir()+"/custody.json", 1<<20)
		if strings.Contains(string(text), `"`+strings.TrimPrefix(name, machine.Catalog+"/")+`"`) {
			hosts++
		}
	}
	return hosts
}

func (l *ledger) note(h *host, f fact.Fact) {
	switch f := f.(type) {
	case fact.Launched:
		if other := l.running[f.Agent].host; other != nil {
			l.fail("%s runs twice: on %s and on %s", f.Agent, other.Host, h.Host)
		}
		l.running[f.Agent] = launch{h, f.PID}
	case fact.Exited:
		if l.running[f.Agent] == (launch{h, f.PID}) {
			delete(l.running, f.Agent)
		}
	case fact.Signalled:
		if !l.dismissed[placement{h, f.Agent}] {
			l.fail("%s was stopped on %s, where no declaration has ever put it elsewhere", f.Agent, h.Host)
		}
	}
}

func (l *ledger) tell(h *host, name bus.Name) {
	l.log("%s: %s is announced", h.Host, name)
	if l.told[name] {
		l.fail("%s was delivered twice", name)
	}
	l.told[name] = true
}

func (l *ledger) checkAtRest() {
	for _, a := range l.agents {
		if h := l.running[a.ID].host; h == nil || h.Host != a.Host {
			l.fail("%s does not run on %s, where it is declared", a.ID, a.Host)
		}
	}
	for _, sent := range l.letters {
		if !l.told[sent.name] {
			l.fail("%s to %s was lost", sent.name, sent.to)
		}
		want := bus.Delivered
		if l.archived[sent.name] {
			want = bus.Archived
		}
		for _, h := range l.hosts {
			m, err := h.directory().ByID(sent.to)
			if l.must(err); err != nil {
				return
			}
			if progress, _ := m.Box.Progress(sent.name); progress.State != want {
				l.fail("%s was %s, but %s shows it as %s", sent.name, want, h.Host, progress)
			}
		}
	}
}
