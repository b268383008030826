package ops

import (
	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/harness/setup"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
)

// Trust is one harness's trust in one folder.
type Trust struct {
	Harness spec.Driver `json:"harness"`
	// Dir is the folder as the harness sees it, and File its settings.
	Dir     string `json:"directory"`
	File    string `json:"settings"`
	Changed bool   `json:"changed"`
}

// Pretrust makes harnesses trust folders, in the settings of the scope's agents that work there and else in the
// user's. The catalog need not exist. With an error, the result holds what came before it.
func Pretrust(sc scope.Scope, dirs []string, harnesses []spec.Driver) ([]Trust, error) {
	var agents []*spec.Agent
	var launches spec.Context
	if snapshot, err := catalog.Load(fsys.OS{}, sc.Catalog, sc.Host); sc.Catalog != "" && err == nil {
		agents, launches = snapshot.Fleet.OnHost(sc.Host), catalog.ProcessContext(sc.Catalog, snapshot.Settings)
	}
	trusts := []Trust{}
	for _, dir := range dirs {
		for _, driver := range harnesses {
			grants, err := setup.PretrustFor(driver, dir, agents, launches)
			for _, grant := range grants {
				trusts = append(trusts, Trust{driver, grant.Dir, grant.File, grant.Changed})
			}
			if err != nil {
				return trusts, err
			}
		}
	}
	return trusts, nil
}
