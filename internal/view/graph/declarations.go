package graph

import (
	"slices"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/fleet"
)

// Declaration is one file, whether or not it loaded.
type Declaration struct {
	Path   string      `json:"path"`
	Format spec.Format `json:"format"`
	// Status is "valid" or "invalid".
	Status string    `json:"status"`
	Agents []Written `json:"agents"`
}

// Written is what a declaration says, without defaults.
type Written struct {
	Identity           *spec.Identity     `json:"identity"`
	Host               *spec.Host         `json:"host"`
	Supervisor         *string            `json:"supervisor"`
	Persona            *string            `json:"persona"`
	Workspace          *string            `json:"workspace"`
	Driver             *spec.Driver       `json:"sessionDriver"`
	DesiredState       *spec.DesiredState `json:"desiredState"`
	DesiredStateReason *string            `json:"desiredStateReason"`
}

func written(a *spec.Agent) Written {
	w := Written{
		Supervisor: fleet.OrNull(a.Supervisor), Persona: fleet.OrNull(a.Role), Workspace: fleet.OrNull(a.Workspace),
		DesiredStateReason: fleet.OrNull(a.Desired.Reason),
	}
	if a.Source.IdentityFrom == spec.FromDeclaration {
		w.Identity = &a.Identity
	}
	if a.Source.HostFrom == spec.FromDeclaration {
		w.Host = &a.Host
	}
	if a.Source.Written.Has(spec.SessionDriverField) {
		w.Driver = fleet.OrNull(a.Driver)
	}
	if a.Source.Written.Has(spec.DesiredStateField | spec.RetiredField) {
		w.DesiredState = &a.Desired.State
	}
	return w
}

func declarations(s *catalog.Snapshot) []Declaration {
	list := []Declaration{}
	for _, a := range s.Fleet.Agents() {
		if path := s.Rel(a.Source.Path); len(list) == 0 || list[len(list)-1].Path != path {
			list = append(list, Declaration{Path: path, Format: a.Source.Format, Status: "valid"})
		}
		last := &list[len(list)-1]
		last.Agents = append(last.Agents, written(a))
	}
	for _, file := range s.BrokenFiles() {
		d := Declaration{Path: file.Rel, Format: file.Format, Status: "invalid", Agents: []Written{}}
		for _, draft := range file.Drafts {
			d.Agents = append(d.Agents, written(draft))
		}
		list = append(list, d)
	}
	slices.SortFunc(list, func(x, y Declaration) int { return spec.ComparePaths(x.Path, y.Path) })
	return list
}
