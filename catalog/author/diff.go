package author

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
)

// Diff says what an apply would change, without showing any value.
type Diff struct {
	Schema   string        `json:"schema"`
	Catalog  string        `json:"catalog"`
	Prepared string        `json:"prepared"`
	Before   Digest        `json:"beforeRootSha256"`
	After    Digest        `json:"afterRootSha256"`
	Paths    []PathChange  `json:"paths"`
	Agents   []AgentChange `json:"agents"`
}

// ChangeKind says on which sides something exists.
type ChangeKind string

// The kinds of change.
const (
	Added    ChangeKind = "added"
	Removed  ChangeKind = "removed"
	Modified ChangeKind = "modified"
)

func changeKind(before, after bool) ChangeKind {
	switch {
	case !before:
		return Added
	case !after:
		return Removed
	}
	return Modified
}

// PathChange is one projected path that differs.
type PathChange struct {
	Path   string     `json:"path"`
	Kind   ChangeKind `json:"kind"`
	Before *PathSide  `json:"before"`
	After  *PathSide  `json:"after"`
}

// PathSide is what a path is on one side.
type PathSide struct {
	Class      string `json:"class"`
	Executable bool   `json:"executable"`
}

// AgentChange is one agent whose meaning differs.
type AgentChange struct {
	Host     spec.Host     `json:"host"`
	Identity spec.Identity `json:"identity"`
	Kind     ChangeKind    `json:"kind"`
	Fields   []FieldChange `json:"fields"`
}

// FieldChange is one field that differs. Two present sides mean another value.
type FieldChange struct {
	Address string            `json:"address"`
	Before  catalog.FieldSide `json:"before"`
	After   catalog.FieldSide `json:"after"`
}

// Diff compares the live catalog, which must have the digest expect, with a
// prepared folder. It writes nothing.
func (c Catalog) Diff(ctx context.Context, dir string, expect Digest) (Diff, error) {
	unlock, err := c.share(ctx, true)
	if err != nil {
		return Diff{}, err
	}
	defer unlock()
	live, err := c.captureLive(false)
	if err != nil {
		return Diff{}, err
	}
	if got := live.root(); got != expect {
		return Diff{}, fmt.Errorf("catalog diff precondition failed: the live catalog has the digest %s, not %s; take a new snapshot", got, expect)
	}
	prepared, dir, err := c.capturePrepared(dir)
	if err != nil {
		return Diff{}, err
	}
	if err := cmp.Or(c.admit(c.replacing(live, live, "live")), c.admit(c.replacing(live, prepared, "prepared"))); err != nil {
		return Diff{}, err
	}
	return Diff{"st2.catalog-diff.v1", c.Root, dir, expect, prepared.root(), diffPaths(live, prepared), diffAgents(live, prepared)}, nil
}

func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

func (p *capture) side(rel string) *PathSide {
	f, isFile := p.files[rel]
	_, workspace := slices.BinarySearch(p.workspaces, rel)
	_, name, _ := bundleOf(rel)
	class := "static"
	switch {
	case workspace:
		class = "workspace-fact"
	case !isFile:
		return nil
	case rel == configFile:
		class = "catalog"
	case strings.HasPrefix(rel, templatesDir+"/"):
		class = "template"
	case name == declarationFile:
		class = "agent-spec"
	case p.copied[rel]:
		class = "render"
	}
	return &PathSide{class, f.executable}
}

func diffPaths(before, after *capture) []PathChange {
	changes := []PathChange{}
	for _, rel := range union(before.files.paths(), after.files.paths(), before.workspaces, after.workspaces) {
		was, is := before.side(rel), after.side(rel)
		if was == nil || is == nil || *was != *is || !before.files[rel].equal(after.files[rel]) {
			changes = append(changes, PathChange{rel, changeKind(was != nil, is != nil), was, is})
		}
	}
	return changes
}

func diffAgents(before, after *capture) []AgentChange {
	type place struct {
		host     spec.Host
		identity spec.Identity
	}
	sides := map[place][2]*spec.Agent{}
	for side, p := range []*capture{before, after} {
		for _, a := range p.snapshot.Fleet.Agents() {
			pair := sides[place{a.Host, a.Identity}]
			pair[side] = a
			sides[place{a.Host, a.Identity}] = pair
		}
	}
	changes := []AgentChange{}
	for at, pair := range sides {
		if fields := diffFields(catalog.ValuesOf(pair[0]), catalog.ValuesOf(pair[1])); len(fields) > 0 {
			changes = append(changes, AgentChange{at.host, at.identity, changeKind(pair[0] != nil, pair[1] != nil), fields})
		}
	}
	slices.SortFunc(changes, func(a, b AgentChange) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Identity, b.Identity))
	})
	return changes
}

func diffFields(before, after map[string]catalog.FieldValue) []FieldChange {
	var changes []FieldChange
	for _, address := range union(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if was, is := before[address], after[address]; was != is {
			side := func(v catalog.FieldValue) catalog.FieldSide {
				return catalog.FieldSide{State: cmp.Or(v.State, catalog.Absent), Type: cmp.Or(was.Type, is.Type)}
			}
			changes = append(changes, FieldChange{address, side(was), side(is)})
		}
	}
	return changes
}
