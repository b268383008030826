package catalog

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// Flawed is an agent whose declaration cannot be taken at its word: its file
// does not load, or a slip in it may hide a task. It may well be running.
type Flawed struct {
	// Agent is as much as could be read: fit to show, never to launch.
	Agent *spec.Agent
	Issue Issue
	// Loaded means that the agent is in the fleet all the same.
	Loaded bool
}

// Flawed lists such agents in declaration order, each ID once.
func (s *Snapshot) Flawed() []Flawed {
	var all []Flawed
	for _, file := range s.noted {
		for _, a := range slices.Concat(file.Drafts, file.Agents) {
			loaded := len(file.Agents) > 0
			if issue, found := file.flaw(a); found && (loaded || len(s.Fleet.WithID(a.ID)) == 0) {
				all = append(all, Flawed{a, issue, loaded})
			}
		}
	}
	slices.SortFunc(all, func(a, b Flawed) int { return spec.CompareAgents(a.Agent, b.Agent) })
	// A block that is only begun takes its name from the folder, and is no second agent.
	listed, placed := map[spec.AgentID]bool{}, map[[2]string]bool{}
	return slices.DeleteFunc(all, func(f Flawed) bool {
		place := [2]string{f.Agent.Source.Path, string(f.Agent.Identity)}
		again := listed[f.Agent.ID] || placed[place]
		listed[f.Agent.ID], placed[place] = true, true
		return again
	})
}

// WithUnloaded is the fleet with the agents whose files do not load. It is for
// names and supervisors, never for launching.
func (s *Snapshot) WithUnloaded() *spec.Fleet {
	var unloaded []*spec.Agent
	for _, f := range s.Flawed() {
		if !f.Loaded {
			unloaded = append(unloaded, f.Agent)
		}
	}
	if len(unloaded) == 0 {
		return s.Fleet
	}
	return s.Fleet.With(nil, unloaded)
}

func (f *File) flaw(a *spec.Agent) (Issue, bool) {
	i := slices.IndexFunc(f.Issues, func(i Issue) bool { return i.Severity == Error })
	if i < 0 {
		i = slices.IndexFunc(f.Issues, func(i Issue) bool { return i.HidesTask && (i.Agent == "" || i.Agent == a.Identity) })
	}
	if i < 0 {
		return Issue{}, false
	}
	return f.Issues[i], true
}

// Doubts lists the issues for which a task that seems undeclared may not be.
// While there is one, nothing may be stopped for being undeclared.
func (s *Snapshot) Doubts() Issues {
	return slices.DeleteFunc(s.Issues(), func(i Issue) bool {
		return i.Severity != Error && i.Code != CatalogIncomplete && !i.HidesTask
	})
}

// salvage guesses at the agents of a file of which none could be read.
func salvage(f *File, src string, host spec.Host) []*spec.Agent {
	var nodes []kdl.Node
	if f.Format == spec.KDL {
		nodes = kdl.Salvage(src, "agent")
	} else if n := salvageTable(src); declares(&n) {
		nodes = []kdl.Node{n}
	}
	if len(nodes) == 0 && isAgentFile(filepath.Base(f.Path)) {
		nodes = []kdl.Node{{Name: "agent"}}
	}
	// The file's one true error is known, and what follows from it would only mislead.
	d := &decoder{file: &File{Path: f.Path, Rel: f.Rel, Format: f.Format}, src: src, code: ParseError}
	var drafts []*spec.Agent
	for i := range nodes {
		drafts = append(drafts, d.agent(&nodes[i], i, host))
	}
	return slices.DeleteFunc(drafts, func(a *spec.Agent) bool { return a.Identity == "" })
}

var tableText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\w+)"?\s*[:=]\s*\[?\s*["']([^"'\r\n]*)`)
})

// salvageTable takes the first text under each key, as far as TOML's first header.
func salvageTable(src string) kdl.Node {
	agent := kdl.Node{Name: "agent"}
	if end := strings.Index(src, "\n["); end >= 0 {
		src = src[:end]
	}
	for _, pair := range tableText().FindAllStringSubmatch(src, maxTOMLItems) {
		value := kdl.Entry{Value: kdl.Value{Text: pair[2]}}
		name := strings.ReplaceAll(pair[1], "_", "-")
		if lookUp(agentFields, name) != nil && !slices.ContainsFunc(agent.Children, func(n kdl.Node) bool { return n.Name == name }) {
			agent.Children = append(agent.Children, kdl.Node{Name: name, Entries: []kdl.Entry{value}})
		}
	}
	return agent
}
