package hosts

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
	"github.com/st2/st2/sim/fact"
	"github.com/st2/st2/sim/machine"
	"github.com/st2/st2/sim/timeline"
)

// agent is a declaration as the operator last meant it.
type agent struct {
	*fact.Agent
	dir string
	// edited is the host on which the operator last changed it.
	edited *host
}

func (a *agent) file() string { return a.dir + "/agent.kdl" }

func (w *world) anyHost() *host   { return timeline.Pick(w.line, w.hosts...) }
func (w *world) anyAgent() *agent { return timeline.Pick(w.line, w.agents...) }

func folderFor(host spec.Host, id spec.AgentID) string {
	return fmt.Sprintf("%s/agents/%s/%s", machine.Catalog, host, id)
}

func (w *world) declare() {
	id, home := spec.AgentID(fmt.Sprint("w", len(w.agents))), w.anyHost().Host
	task := fact.Task{ID: spec.RuntimeID(id), Name: spec.MainTask, Kind: timeline.Pick(w.line, spec.PTY, spec.Exec)}
	a := &agent{dir: folderFor(home, id), edited: w.anyHost(), Agent: &fact.Agent{
		ID: id, Host: home, State: spec.Running, Restart: spec.DefaultRestart(), Tasks: []fact.Task{task},
	}}
	w.agents = append(w.agents, a)
	w.log("%s: %s is declared on %s", a.edited.Host, id, home)
	w.put(a.edited, a.file(), a.KDL())
}

// move changes an agent's host, on any host that has the latest declaration.
// The first agent stays where it is, so nothing may ever stop it.
func (w *world) move() {
	a, at := timeline.Pick(w.line, w.agents[1:]...), w.anyHost()
	if text, _ := at.fs.ReadFile(a.file(), 1<<20); string(text) != string(a.KDL()) {
		at = a.edited
	}
	if found, _ := fsys.Exists(at.fs, a.file()); !found {
		return
	}
	a.Agent, a.edited = a.Clone(), at
	a.Host, a.Name = w.anyHost().Host, fmt.Sprint("edit at ", w.line.Now())
	// A host that knows nothing of an agent but its new folder cannot tell it
	// from a new one, and nobody looks for mail in a folder that no supervisor saw.
	to, known := folderFor(a.Host, a.ID), w.ledger.noted(string(a.ID)) == len(w.hosts) && w.ledger.noted(a.dir) > 0
	if known && !w.ledger.folders[to] && w.line.Chance(0.5) {
		w.must(fsys.MkdirAll(at.fs, filepath.Dir(to), 0o755, true))
		w.must(at.fs.Rename(a.dir, to))
		a.dir = to
	}
	w.log("%s: %s is moved to %s, in %s", at.Host, a.ID, a.Host, a.dir)
	w.put(at, a.file(), a.KDL())
}

// tidy deletes the old declarations that have come back, as `st2 validate` advises.
func (w *world) tidy() {
	for _, a := range w.agents {
		for _, h := range w.hosts {
			if old := folderFor(h.Host, a.ID); old != a.dir {
				w.must(fsys.Discard(w.hosts[0].fs, old+"/agent.kdl"))
			}
		}
	}
}

func (w *world) send() {
	h, to := w.anyHost(), w.anyAgent().ID
	if m, err := h.directory().ByID(to); err == nil && m.Agent != nil {
		name := h.bus.NewName()
		w.must(m.Box.Deliver(bus.Message{Name: name, From: bus.Operator, Body: "hello"}))
		w.ledger.letters = append(w.ledger.letters, letter{to, name})
	}
}

// archive is an agent's handling of a message that it has been told of.
func (w *world) archive() {
	for _, l := range w.ledger.letters {
		if h := w.ledger.running[l.to].host; h != nil && w.ledger.told[l.name] && w.line.Chance(0.5) {
			if m, err := h.directory().ByID(l.to); err == nil && m.Box.Archive(l.name) == nil {
				w.ledger.archived[l.name] = true
			}
		}
	}
}

func (w *world) partition() {
	h := w.anyHost()
	w.log("%s: is cut off", h.Host)
	h.cutOff = true
	w.line.After(longestSpell-w.line.UpTo(longestSpell), func() {
		w.log("%s: is back", h.Host)
		h.cutOff = false
	})
}

func (w *world) anyPath(h *host, fits func(path string, v *version) bool) (string, *version) {
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(h.index)), func(path string) bool { return !fits(path, h.index[path]) })
	if len(paths) == 0 {
		return "", nil
	}
	path := timeline.Pick(w.line, paths...)
	return path, h.index[path]
}

// resurrect brings back a deleted file for every host, or on one host an old register.
func (w *world) resurrect() {
	h := w.anyHost()
	path, v := w.anyPath(h, func(path string, v *version) bool {
		return v.previous != nil && (v.deleted || strings.HasSuffix(path, ".custody"))
	})
	if v == nil {
		return
	}
	w.log("%s: an old %s comes back", h.Host, path)
	if w.put(h, path, v.previous.data); !v.deleted {
		h.index[path] = v.previous
	}
}

// mislay takes a declaration or a register from one host, until the sync brings it again.
func (w *world) mislay() {
	h := w.anyHost()
	w.sync.scan(h)
	path, v := w.anyPath(h, func(path string, v *version) bool {
		elsewhere := slices.ContainsFunc(w.hosts, func(other *host) bool { return other != h && other.index[path] == v })
		return elsewhere && !v.deleted && (strings.HasSuffix(path, ".kdl") || strings.HasSuffix(path, ".custody"))
	})
	if v != nil {
		w.log("%s: %s goes missing", h.Host, path)
		w.must(h.fs.Remove(path))
		delete(h.index, path)
	}
}

func (w *world) crash() {
	w.anyHost().Crash(w.anyAgent().Tasks[0].ID, messages.Exit{Known: true})
}

func (w *world) killSupervisor() { w.anyHost().Kill() }
