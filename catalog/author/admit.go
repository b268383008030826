package author

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// change is a catalog that a writer proposes to leave.
type change struct {
	// after holds every declaration, and view finds the other files.
	after *catalog.Snapshot
	view  fsys.FS
	// touched holds, by relative path, each file that is written or deleted. A
	// bundle's other files count as its agent.kdl. The value is what the file holds now, or nil.
	touched map[string][]byte
	// assertion is the ownership marker that the writer claims, if any.
	assertion *string
	// invalid heads the errors of validation.
	invalid string
}

// admit is the one admission of a publication, an apply and an asserted edit: the writer
// may touch those files, no agent's ID changes, and the whole catalog is valid.
func (c Catalog) admit(ch change) error {
	var before *catalog.Snapshot
	if c.Actor != "" && len(ch.touched) > 0 {
		var err error
		if before, err = c.load(c.FS); err != nil {
			return err
		}
	}
	for _, rel := range slices.Sorted(maps.Keys(ch.touched)) {
		was, now := c.declaredIn(rel, ch.touched[rel]), ch.after.Fleet.InFile(c.abs(rel))
		if markers := markersOf(ch.touched[rel], was); len(markers) > 0 {
			if err := checkOwner(c.abs(rel), markers, ch.assertion); err != nil {
				return err
			}
		}
		if err := cmp.Or(c.checkWriter(rel, before, ch.after, was), checkIDsLast(was, now)); err != nil {
			return err
		}
	}
	if err := c.validate(ch.view, ch.after); err != nil {
		return fmt.Errorf("%s:\n%w", ch.invalid, err)
	}
	return nil
}

// validate is the part of admission that needs no earlier catalog.
func (c Catalog) validate(f fsys.FS, s *catalog.Snapshot) error {
	return s.Admit(f, c.context(s)).Err()
}

// declaredIn reads as much as it can, so that a declaration that does not load keeps its ID.
func (c Catalog) declaredIn(rel string, data []byte) *catalog.File {
	if data == nil || path.Base(rel) != declarationFile && rel != configFile {
		return &catalog.File{}
	}
	return catalog.Decode(c.Root, c.abs(rel), data, c.Host)
}

var markerText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`managed[-_]by\b[^\pL\pN\n]*([^\s"'”’;}]*)`) })

// markersOf takes anything that looks like a marker for one, in a file that does not load.
func markersOf(data []byte, file *catalog.File) (markers []string) {
	for _, a := range file.Agents {
		markers = append(markers, a.ManagedBy...)
	}
	if file.Broken() {
		for _, found := range markerText().FindAllSubmatch(data, -1) {
			markers = append(markers, string(found[1]))
		}
	}
	return markers
}

const nixMarker = "nix"

func checkAssertion(assertion *string) error {
	if assertion != nil && (*assertion == "" || *assertion != strings.TrimSpace(*assertion)) {
		return refuse(InvalidManagedBy, "cannot assert the marker %q: it is empty or padded with whitespace", *assertion)
	}
	return nil
}

// checkOwner keeps edits away from a declaration that a generator would overwrite.
func checkOwner(file string, markers []string, assertion *string) error {
	switch {
	case assertion == nil && slices.Contains(markers, nixMarker):
		return refuse(NixManaged, "cannot change %s: Nix manages it, so change its Nix source", file)
	case assertion == nil:
		return nil
	case len(markers) == 0:
		return refuse(ManagedByUnmarked, "cannot change %s as %q: it has no managed-by marker; drop --managed-by", file, *assertion)
	case len(markers) > 1 || markers[0] != *assertion:
		return refuse(ManagedByMismatch, "cannot change %s as %q: it is managed by %q", file, *assertion, markers)
	}
	return nil
}

// checkIDsLast compares the agents of one file: whoever is declared there has its inbox.
func checkIDsLast(file *catalog.File, now []*spec.Agent) error {
	was := slices.Concat(file.Agents, file.Drafts)
	for _, old := range was {
		i := slices.IndexFunc(now, func(a *spec.Agent) bool { return a.Identity == old.Identity || len(was)+len(now) == 2 })
		switch {
		case i < 0 || file.Broken() && (!old.ExplicitID || old.ID.Check() != nil): // The ID may be what is broken.
		case old.ExplicitID && !now[i].ExplicitID:
			return refuse(IDMissing, "%s needs its id: the ID is %q for life", now[i].BusIdentity(), old.ID)
		case old.ID != now[i].ID:
			return refuse(IDChanged, "the ID of %s is %q for life, not %q; to replace the agent, retire and archive it first", now[i].BusIdentity(), old.ID, now[i].ID)
		}
	}
	return nil
}

// checkWriter lets an agent change the declarations that it supervises, and add
// agents below itself. Only a root changes what all agents share.
func (c Catalog) checkWriter(rel string, before, after *catalog.Snapshot, was *catalog.File) error {
	if c.Actor == "" || before.Empty() {
		return nil
	}
	if path.Base(rel) != declarationFile {
		return c.checkRoot(before.Fleet, rel)
	}
	agents, fleet := slices.Concat(was.Agents, was.Drafts), before.Fleet
	if len(agents) == 0 {
		agents, fleet = after.Fleet.InFile(c.abs(rel)), after.Fleet
	}
	for _, a := range agents {
		if err := c.checkAuthority(NotAuthorized, fleet, a); err != nil {
			return err
		}
	}
	return nil
}

func (c Catalog) checkAuthority(denied Code, fleet *spec.Fleet, a *spec.Agent) error {
	isActor := func(up *spec.Agent) bool { return up.ID == c.Actor }
	if c.Actor == "" || isActor(a) || slices.ContainsFunc(fleet.Chain(a).Ancestors, isActor) {
		return nil
	}
	return refuse(denied, "cannot edit %s as %s: an agent may edit only itself and those below it; ask its supervisor or the operator",
		a.BusIdentity(), c.Actor)
}

func (c Catalog) checkRoot(fleet *spec.Fleet, what string) error {
	if c.Actor == "" || slices.ContainsFunc(fleet.WithID(c.Actor), (*spec.Agent).IsRoot) {
		return nil
	}
	return refuse(NotAuthorized, "cannot change %s as %s: every agent depends on it; ask a root agent or the operator", what, c.Actor)
}
