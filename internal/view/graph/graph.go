// Package graph assembles the catalog's topology for other programs: the
// declarations, their supervisor graph, and each agent's state.
package graph

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/archive"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/internal/sys/version"
	"github.com/st2/st2/messages/bus"
)

// Schema versions Graph.
const Schema = "st2.catalog-graph.v2"

// Graph is the whole report. What is absent is null, and no list is.
type Graph struct {
	Schema            string `json:"schema"`
	AgentSpecRevision string `json:"agentSpecRevision"`
	// Complete means that no issue is an error.
	Complete     bool           `json:"complete"`
	Roots        Roots          `json:"roots"`
	Agents       []Agent        `json:"agents"`
	Archived     []Archived     `json:"archived"`
	Declarations []Declaration  `json:"declarations"`
	Conflicts    []Conflict     `json:"conflicts"`
	Issues       catalog.Issues `json:"issues"`

	// Fleet is nil if the catalog could not be loaded.
	Fleet *fleet.Snapshot `json:"-"`
}

// Roots are the folders that the fleet lives in.
type Roots struct {
	Catalog string `json:"catalog"`
	Bus     string `json:"stRoot"`
	PTY     string `json:"ptyRoot"`
}

// Agent is one loaded declaration.
type Agent struct {
	ID                spec.AgentID    `json:"id"`
	Identity          spec.Identity   `json:"identity"`
	Host              spec.Host       `json:"host"`
	Name              *string         `json:"name"`
	Description       *string         `json:"description"`
	Supervisor        *string         `json:"supervisor"`
	Persona           *string         `json:"persona"`
	Workspace         *string         `json:"workspace"`
	ResolvedWorkspace *string         `json:"resolvedWorkspace"`
	Driver            *spec.Driver    `json:"effectiveSessionDriver"`
	Readiness         *spec.Readiness `json:"deliveryReadiness"`
	Topology
	DesiredState       spec.DesiredState `json:"desiredState"`
	DesiredStateReason *string           `json:"desiredStateReason"`
	Source             Source            `json:"source"`
	Resources          []Resource        `json:"resources"`
	Runtime            Runtime           `json:"runtime"`
	Address            spec.Address      `json:"address"`
	BusAddress         *string           `json:"busAddress"`
}

// Topology is all null where the graph cannot vouch for it.
type Topology struct {
	Parent    *spec.AgentID  `json:"parentId"`
	Root      *spec.AgentID  `json:"rootId"`
	Depth     *int           `json:"depth"`
	Ancestors []spec.AgentID `json:"ancestorIds"`
}

// Source says where an agent and its names came from.
type Source struct {
	Path             string          `json:"path"`
	DeclaredIdentity *spec.Identity  `json:"declaredIdentity"`
	DeclaredHost     *spec.Host      `json:"declaredHost"`
	IdentityFrom     spec.Provenance `json:"identityProvenance"`
	HostFrom         spec.Provenance `json:"hostProvenance"`
}

// Resource is one binding.
type Resource struct {
	Name           string          `json:"name"`
	Tag            string          `json:"_tag,omitempty"`
	URI            string          `json:"uri"`
	Reason         *string         `json:"reason"`
	InactiveReason *string         `json:"inactiveReason"`
	Selector       json.RawMessage `json:"selector"`
}

// Runtime holds the agent's values from the roster.
type Runtime struct {
	Presence         bus.Presence         `json:"presence"`
	LastActivity     *bus.Millis          `json:"lastActivityMs"`
	Inbox            int                  `json:"inbox"`
	ObservedState    *fleet.ObservedState `json:"observedState"`
	DriverDiagnostic fleet.Diagnostic     `json:"driverDiagnostic"`
	Context          *fleet.Context       `json:"context"`
	State            fleet.State          `json:"state"`
}

// Archived is an agent that was moved to the archive.
type Archived struct {
	ID         spec.AgentID  `json:"id"`
	Host       spec.Host     `json:"host"`
	Identity   spec.Identity `json:"identity"`
	ArchivedAt int64         `json:"archivedAt"`
	Reason     *string       `json:"reason"`
	Folder     string        `json:"archiveRoot"`
}

// Conflict is an ID with several declarations.
type Conflict struct {
	Kind  string       `json:"kind"`
	ID    spec.AgentID `json:"identity"`
	Paths []string     `json:"paths"`
}

// Unreadable is the report for a catalog that could not be loaded at all.
func Unreadable(ctx spec.Context, cause error) Graph {
	g := empty(ctx)
	g.Issues = append(g.Issues, catalog.Issue{Severity: catalog.Error, Code: catalog.CatalogIncomplete, Path: ".", Message: cause.Error()})
	return g
}

func empty(ctx spec.Context) Graph {
	return Graph{
		Schema: Schema, AgentSpecRevision: version.Current().AgentSpecRevision(), Roots: Roots{ctx.Catalog, ctx.Catalog, ctx.PTYRoot},
		Agents: []Agent{}, Archived: []Archived{}, Declarations: []Declaration{}, Conflicts: []Conflict{}, Issues: catalog.Issues{},
	}
}

// Build reports on a snapshot. The caller holds the shared lock.
func Build(f fsys.FS, s *catalog.Snapshot, ctx spec.Context, sc scope.Scope) Graph {
	g := empty(ctx)
	g.Issues = append(g.Issues, s.Validate(f, ctx, catalog.Complete)...)
	index := archive.Read(f, s.Root)
	for _, t := range index.Entries {
		g.Archived = append(g.Archived, Archived{t.AgentID(), t.Host, t.Identity, t.ArchivedAt, t.Reason, t.Folder})
	}
	for _, p := range index.Unexplained {
		g.Issues = append(g.Issues, catalog.Issue{Severity: catalog.Error, Code: catalog.ArchiveUnexplained, Path: p.Path, Message: p.Message})
	}
	g.Complete = len(g.Issues.Errors()) == 0
	g.Fleet = fleet.Read(sc, fleet.Query{Catalog: s, Mail: true})
	rows := slices.DeleteFunc(slices.Clone(g.Fleet.Agents), func(a *fleet.Agent) bool { return a.LoadError != "" })
	slices.SortFunc(rows, func(x, y *fleet.Agent) int {
		return cmp.Or(cmp.Compare(x.ID, y.ID), spec.CompareAgents(x.Spec, y.Spec))
	})
	for _, row := range rows {
		g.Agents = append(g.Agents, describe(s, ctx, row))
		if same := s.Fleet.WithID(row.ID); len(same) > 1 && same[0] == row.Spec {
			conflict := Conflict{Kind: "duplicateIdentity", ID: row.ID}
			for _, a := range same {
				conflict.Paths = append(conflict.Paths, s.Rel(a.Source.Path))
			}
			g.Conflicts = append(g.Conflicts, conflict)
		}
	}
	g.Declarations = declarations(s)
	return g
}

func describe(s *catalog.Snapshot, ctx spec.Context, row *fleet.Agent) Agent {
	a := row.Spec
	as := written(a)
	out := Agent{
		ID: a.ID, Identity: a.Identity, Host: a.Host, Name: row.Name, Description: row.Description,
		Supervisor: as.Supervisor, Persona: as.Persona, Workspace: as.Workspace, ResolvedWorkspace: fleet.OrNull(ctx.Workspace(a)),
		Driver: fleet.OrNull(a.Driver), Readiness: a.Readiness, Topology: topology(s.Fleet, a),
		DesiredState: a.Desired.State, DesiredStateReason: row.DesiredStateReason,
		Source:    Source{s.Rel(a.Source.Path), as.Identity, as.Host, a.Source.IdentityFrom, a.Source.HostFrom},
		Resources: []Resource{},
		Runtime:   Runtime{row.Status, row.LastActivity, row.Inbox, row.ObservedState, row.DriverDiagnostic, row.Context, row.State},
		Address:   a.Address, BusAddress: row.BusAddress,
	}
	for _, r := range a.Resources {
		out.Resources = append(out.Resources, Resource{r.Name, r.Tag, r.URI, fleet.OrNull(r.Reason), fleet.OrNull(r.InactiveReason), r.Selector})
	}
	return out
}

func topology(fleet *spec.Fleet, a *spec.Agent) Topology {
	chain, sound := fleet.Placement(a)
	if !sound {
		return Topology{}
	}
	t := Topology{Root: &chain.Top.ID, Depth: new(len(chain.Ancestors)), Ancestors: []spec.AgentID{}}
	for _, ancestor := range chain.Ancestors {
		t.Ancestors = append(t.Ancestors, ancestor.ID)
	}
	if len(t.Ancestors) > 0 {
		t.Parent = &t.Ancestors[0]
	}
	return t
}
