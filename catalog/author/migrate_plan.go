package author

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/archive"
	"github.com/st2/st2/catalog/spec"
)

// Assignment is the ID of one agent.
type Assignment struct {
	ID       spec.AgentID  `json:"agentId"`
	Host     spec.Host     `json:"host"`
	Identity spec.Identity `json:"identity"`
	Plane    archive.Plane `json:"plane"`
	Source   string        `json:"source"`
	// Declaration is relative to the catalog.
	Declaration string `json:"declaration"`
}

// Rewrite is a supervisor reference that becomes an ID.
type Rewrite struct {
	Declaration string        `json:"declaration"`
	Host        spec.Host     `json:"host"`
	Identity    spec.Identity `json:"identity"`
	From        string        `json:"from"`
	To          spec.AgentID  `json:"toAgentId"`
}

// MigrationPlan is what a migration changes.
type MigrationPlan struct {
	Assigned   []Assignment           `json:"assigned"`
	Reassigned []archive.Reassignment `json:"reassigned"`
	Rewrites   []Rewrite              `json:"supervisorRewrites"`
}

// subject is a live or archived agent on its way to an explicit ID.
type subject struct {
	*spec.Agent
	// file is where the declaration lies, relative to the catalog.
	file  string
	stone *archive.Tombstone
	id    spec.AgentID
	// supervisor is the reference as it is to be.
	supervisor string
}

func (s *subject) plane() archive.Plane {
	if s.stone != nil {
		return archive.Archived
	}
	return archive.Live
}

func (s *subject) row() Assignment {
	source := "generated-uuid-v7"
	if string(s.id) == s.BusIdentity() {
		source = "frozen-bus-identity"
	}
	return Assignment{s.id, s.Host, s.Identity, s.plane(), source, s.file}
}

func (c Catalog) subjects(live *catalog.Snapshot) ([]*subject, error) {
	var all []*subject
	for _, a := range live.Fleet.Agents() {
		all = append(all, &subject{Agent: a, file: live.Rel(a.Source.Path)})
	}
	index := archive.Read(c.FS, c.Root)
	if len(index.Unexplained) > 0 {
		return nil, fmt.Errorf("%s [archive-unexplained]: %s", index.Unexplained[0].Path, index.Unexplained[0].Message)
	}
	for _, stone := range index.Entries {
		a, h, err := c.readArchived(stone.Host, stone.Slot(), stone.Identity)
		if err != nil {
			return nil, err
		}
		all = append(all, &subject{Agent: a, file: live.Rel(h.path), stone: &stone})
	}
	return all, nil
}

// migration decides every ID, then every supervisor edge.
type migration struct {
	Catalog
	MigrationPlan
	subjects []*subject
	already  []Assignment
	// owners holds the IDs claimed so far, and fixed those that were explicit.
	owners map[spec.AgentID]*subject
	fixed  map[spec.AgentID]bool
}

// planMigration keeps the IDs that an interrupted run chose.
func (c Catalog) planMigration(subjects []*subject, earlier []Assignment) (*migration, error) {
	m := &migration{
		Catalog: c, MigrationPlan: MigrationPlan{[]Assignment{}, []archive.Reassignment{}, []Rewrite{}},
		subjects: subjects, already: []Assignment{}, owners: map[spec.AgentID]*subject{}, fixed: map[spec.AgentID]bool{},
	}
	chosen := map[Assignment]spec.AgentID{}
	for _, row := range earlier {
		chosen[Assignment{Host: row.Host, Identity: row.Identity, Declaration: row.Declaration}] = row.ID
	}
	for _, s := range subjects {
		s.id = chosen[Assignment{Host: s.Host, Identity: s.Identity, Declaration: s.file}]
		if s.ExplicitID {
			s.id = s.ID
			m.already = append(m.already, s.row())
		} else if s.stone != nil {
			s.id = cmp.Or(s.id, s.stone.ExplicitID)
		}
		if s.id != "" {
			m.fixed[s.id] = true
			if err := m.claim(s); err != nil {
				return nil, err
			}
		}
	}
	for _, s := range subjects { // Live agents come first.
		if s.id == "" {
			if err := m.assign(s); err != nil {
				return nil, err
			}
		}
		if !s.ExplicitID {
			m.Assigned = append(m.Assigned, s.row())
		}
	}
	return m, m.resolveSupervisors()
}

func (m *migration) claim(s *subject) error {
	if other := m.owners[s.id]; other != nil {
		return refuse(DuplicateID, "[%s] %s and %s would both have the ID %q", DuplicateID, other.file, s.file, s.id)
	}
	m.owners[s.id] = s
	return nil
}

// assign freezes the bus identity, which names a live agent's tasks. Only an
// archived agent can do with a new ID.
func (m *migration) assign(s *subject) (err error) {
	s.id = spec.AgentID(s.BusIdentity())
	keeper, unfit := m.owners[s.id], s.id.Check()
	if s.stone == nil && unfit != nil {
		return fmt.Errorf("%s cannot keep its bus identity: %w; stop the agent and give it an id by hand", s.file, unfit)
	}
	if s.stone != nil && (keeper != nil || unfit != nil) {
		if s.id, err = m.newID(); err != nil {
			return err
		}
		if keeper != nil {
			m.Reassigned = append(m.Reassigned, archive.Reassignment{
				BusIdentity: s.BusIdentity(), KeptBy: keeper.id, KeptByPlane: keeper.plane(),
				NewID: s.id, Host: s.Host, Identity: s.Identity, Plane: s.plane(),
			})
		}
	}
	return m.claim(s)
}

func (m *migration) resolveSupervisors() error {
	named := map[string][]*subject{}
	for _, s := range m.subjects {
		named[s.BusIdentity()] = append(named[s.BusIdentity()], s)
	}
	for _, s := range m.subjects {
		ref := s.Supervisor
		if s.supervisor = ref; ref == "" || m.fixed[spec.AgentID(ref)] {
			continue
		}
		matches := slices.Concat(named[ref], named[string(s.Host)+"."+ref])
		if len(matches) == 0 {
			matches = named[string(m.Host)+"."+ref]
		}
		if len(matches) != 1 {
			return refuse(SupervisorUnresolved, "[%s] the supervisor %q of %s matches %d live or archived agents: make it match one",
				SupervisorUnresolved, ref, s.file, len(matches))
		}
		if s.supervisor = string(matches[0].id); s.supervisor != ref {
			m.Rewrites = append(m.Rewrites, Rewrite{s.file, s.Host, s.Identity, ref, matches[0].id})
		}
	}
	return nil
}
