package archive

import (
	"encoding/json"
	"fmt"
	"path"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

const (
	// MigrationFile, relative to the catalog, exists only after an ID migration
	// found an archived agent's bus identity taken.
	MigrationFile = ".st2/agent-id-migration.json"
	// MigrationSchema versions Migration.
	MigrationSchema = "st2.agent-id-migration.v1"

	maxMigrationBytes = 16 << 20
)

// Plane says whether an agent is in the live catalog or in the archive.
type Plane string

// The planes.
const (
	Live     Plane = "live"
	Archived Plane = "archived"
)

// Reassignment is a bus identity that two agents had. One kept it as its ID.
type Reassignment struct {
	BusIdentity string        `json:"legacyBusIdentity"`
	KeptBy      spec.AgentID  `json:"keptByAgentId"`
	KeptByPlane Plane         `json:"keptByPlane"`
	NewID       spec.AgentID  `json:"reassignedAgentId"`
	Host        spec.Host     `json:"reassignedHost"`
	Identity    spec.Identity `json:"reassignedIdentity"`
	Plane       Plane         `json:"reassignedPlane"`
}

// Migration records the bus identities that older messages use ambiguously.
type Migration struct {
	Schema string `json:"schema"`
	// MigratedAt is in Unix milliseconds.
	MigratedAt int64          `json:"migratedAtMs"`
	Reassigned []Reassignment `json:"reassigned"`
}

// ReadMigration returns an empty record only if there is none.
func ReadMigration(f fsys.FS, root string) (Migration, error) {
	var m Migration
	data, err := f.ReadFile(path.Join(root, MigrationFile), maxMigrationBytes)
	if err == nil {
		err = json.Unmarshal(data, &m)
	}
	if err == nil && m.Schema != MigrationSchema {
		err = fmt.Errorf("its schema %q is unknown", m.Schema)
	}
	if fsys.IgnoreMissing(err) != nil {
		return Migration{}, fmt.Errorf("cannot read %s: %w", MigrationFile, err)
	}
	return m, nil
}

// Attribute says which agent a name stands for in a message that was sent at
// sentAt (Unix milliseconds) and lies in owner's folder. It returns false for a
// name that could be either of two agents: that one is only text, never a route.
func (m Migration) Attribute(name string, sentAt int64, owner spec.AgentID) (spec.AgentID, bool) {
	for _, r := range m.Reassigned {
		if r.BusIdentity != name || sentAt > m.MigratedAt {
			continue
		}
		if owner == r.KeptBy || owner == r.NewID {
			return owner, true
		}
		return "", false
	}
	return spec.AgentID(name), true
}
