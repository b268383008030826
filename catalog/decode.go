package catalog

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/st2/st2/catalog/kdl"
	"github.com/st2/st2/catalog/spec"
)

// File is what one file says. It is never changed once it is returned.
type File struct {
	// Path is absolute, and Rel is relative to the catalog.
	Path, Rel string
	Format    spec.Format
	// Agents is empty if the file has any error. Drafts then holds as much of
	// each declaration as could be read: fit to show, never to launch.
	Agents, Drafts []*spec.Agent
	Issues         Issues
	// settings is set for the root catalog.kdl, if its settings are sound.
	settings *spec.Settings
	// link marks a symlink, which is noted and never followed.
	link bool
}

// Broken reports whether the file has an error.
func (f *File) Broken() bool {
	return slices.ContainsFunc(f.Issues, func(i Issue) bool { return i.Severity == Error })
}

func newFile(root, path string) *File {
	return &File{Path: path, Rel: relative(root, path), Format: formatOf(path)}
}

func (f *File) with(severity Severity, code Code, message string) *File {
	f.Issues = append(f.Issues, Issue{Severity: severity, Code: code, Path: f.Rel, Message: message})
	return f
}

// Decode reads data as the file at path in the catalog at root. Neither need
// exist. host stands in where neither the text nor the path gives one.
func Decode(root, path string, data []byte, host spec.Host) *File {
	f := newFile(root, path)
	d := &decoder{file: f, src: string(data), code: ParseError}
	var nodes []kdl.Node
	if f.Format == spec.KDL {
		nodes = d.kdlAgents(data)
	} else {
		nodes = d.tableAgent()
	}
	for i := range nodes {
		if n := &nodes[i]; declares(n) {
			f.Agents = append(f.Agents, d.agent(n, i, host))
		} else if isAgentFile(filepath.Base(path)) {
			d.hidesTask(EmptyDeclaration, n.Span.Start, "this agent is ignored, since it has no identity and nothing to launch: %s", spellingHint(n))
		}
	}
	if isAgentFile(filepath.Base(path)) && len(f.Issues) == 0 && strings.TrimSpace(d.src) == "" {
		f.with(Warning, EmptyDeclaration, "the file is empty: declare an agent, or remove it")
		f.Issues[0].HidesTask = true // A failed save leaves this.
	}
	if f.Broken() {
		f.Agents, f.Drafts = nil, f.Agents
	}
	if len(f.Agents)+len(f.Drafts) == 0 && (f.Broken() || len(nodes) > 0 && len(f.Issues) > 0) {
		f.Drafts = salvage(f, d.src, host)
	}
	return f
}

func spellingHint(agent *kdl.Node) string {
	for _, n := range agent.Children {
		for _, f := range agentFields {
			if f.traits.has(launching) && withinOneSlip(n.Name, f.name) {
				return fmt.Sprintf("for %q, did you mean %q?", n.Name, f.name)
			}
		}
	}
	return "check its fields' spelling"
}

// kdlAgents parses the file and returns its agent nodes.
func (d *decoder) kdlAgents(data []byte) []kdl.Node {
	isSettings := d.file.Rel == SettingsFile
	doc, err := kdl.Parse(d.file.Rel, data)
	if syntax, ok := errors.AsType[*kdl.Error](err); ok {
		code := ParseError
		if isSettings {
			code = CatalogConfig
		}
		d.reportAt(Error, code, syntax.Position, syntax.Message)
		return nil
	}
	isAgent := func(n kdl.Node) bool { return n.Name == "agent" }
	if isSettings {
		d.settings(doc.Nodes)
	} else if isAgentFile(filepath.Base(d.file.Path)) || slices.ContainsFunc(doc.Nodes, isAgent) {
		for _, n := range doc.Nodes {
			if !isAgent(n) {
				d.report(Error, UnexpectedTopLevelNode, n.Span.Start, "unexpected top-level node %q: move it inside agent { … }, or remove it", n.Name)
			}
		}
	} else if i := slices.IndexFunc(doc.Nodes, func(n kdl.Node) bool { return withinOneSlip(strings.ToLower(n.Name), "agent") && n.HasBlock() }); i >= 0 {
		d.hidesTask(IgnoredField, doc.Nodes[i].Span.Start, `unknown node %q is ignored: did you mean "agent"?`, doc.Nodes[i].Name)
	}
	return slices.DeleteFunc(doc.Nodes, func(n kdl.Node) bool { return !isAgent(n) })
}

// declares tells a declaration from a file that only shares its extension.
func declares(agent *kdl.Node) bool {
	return len(agent.Entries) > 0 || slices.ContainsFunc(agent.Children, func(n kdl.Node) bool {
		v, _ := sole(&n)
		return traitsOf(n.Name).has(declaring) || n.Name == "type" && v.Text == "service"
	})
}

// pathDefaults returns the identity and host that a file's place implies.
func pathDefaults(rel string) (spec.Identity, spec.Host) {
	if rel == SettingsFile {
		return "", ""
	}
	stem := strings.TrimSuffix(rel, filepath.Ext(rel))
	dir, identity := split(stem)
	if identity == "agent" {
		dir, identity = split(dir)
	}
	if dir == AgentsDir {
		return spec.Identity(identity), ""
	}
	_, host := split(dir)
	if isBundle(dir) { // The folders between agents/<host> and the agent only group.
		host = strings.Split(dir, "/")[1]
	}
	return spec.Identity(identity), spec.Host(host)
}
