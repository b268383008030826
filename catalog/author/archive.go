package author

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/st2/st2/catalog/archive"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// HasRecord reports whether any of an agent's tasks still has a process record,
// alive or dead. An error keeps the agent where it is.
type HasRecord func(*spec.Agent) (bool, error)

// Archival asks for retired agents of the selected host to be moved aside.
type Archival struct {
	// Identities must all be eligible. With none, every eligible agent goes.
	Identities []spec.Identity
	DryRun     bool
	HasRecord  HasRecord
}

// ArchiveReceipt reports an archival.
type ArchiveReceipt struct {
	Schema      string     `json:"schema"`
	Host        spec.Host  `json:"host"`
	ArchiveRoot string     `json:"archiveRoot"`
	DryRun      bool       `json:"dryRun"`
	Archived    []Archived `json:"archived"`
	Refused     []Skipped  `json:"refused"`
}

// Moved is a bundle's way into or out of the archive.
type Moved struct {
	BusIdentity string        `json:"id"`
	Host        spec.Host     `json:"host"`
	Identity    spec.Identity `json:"identity"`
	From        string        `json:"from"`
	To          string        `json:"to"`
}

// Archived is one agent that was archived.
type Archived struct {
	Moved
	ArchivedAt int64   `json:"archivedAt"`
	Reason     *string `json:"reason"`
}

// Skipped is one agent that could not be archived.
type Skipped struct {
	BusIdentity string `json:"id"`
	Code        Code   `json:"code"`
	Message     string `json:"message"`
}

// Archive moves bundles, state included, into the archive as one generation.
func (c Catalog) Archive(ctx context.Context, req Archival) (ArchiveReceipt, error) {
	unlock, err := c.lock(ctx, "")
	if err != nil {
		return ArchiveReceipt{}, err
	}
	defer unlock()
	live, err := c.loadObserved()
	if err != nil {
		return ArchiveReceipt{}, fmt.Errorf("cannot archive: %w", err)
	}
	identities := req.Identities
	if len(identities) == 0 {
		identities = c.retired(live.Fleet)
	}
	leaving, skipped := c.eligible(live.Fleet, identities, req.HasRecord)
	if len(req.Identities) > 0 && len(skipped) > 0 {
		var all []error
		for _, s := range skipped {
			all = append(all, refuse(s.Code, "refusing to archive %s: [%s] %s", s.BusIdentity, s.Code, s.Message))
		}
		return ArchiveReceipt{}, errors.Join(all...)
	}
	r, err := c.moveToArchive(leaving, req.DryRun)
	r.Refused = append(r.Refused, skipped...)
	return r, err
}

func (c Catalog) retired(fleet *spec.Fleet) []spec.Identity {
	var identities []spec.Identity
	for _, a := range fleet.Agents() {
		if a.Host == c.Host && a.Desired.State == spec.Retired {
			identities = append(identities, a.Identity)
		}
	}
	return identities
}

// eligible sorts identities into those that can leave together and the rest.
func (c Catalog) eligible(fleet *spec.Fleet, identities []spec.Identity, hasRecord HasRecord) ([]*spec.Agent, []Skipped) {
	var skipped []Skipped
	skip := func(identity spec.Identity, err error) {
		skipped = append(skipped, Skipped{string(c.Host) + "." + string(identity), CodeOf(err), err.Error()})
	}
	leaving := map[*spec.Agent]bool{}
	for _, identity := range slices.Compact(slices.Sorted(slices.Values(identities))) {
		if a, err := c.archivable(fleet, identity, hasRecord); err != nil {
			skip(identity, err)
		} else {
			leaving[a] = true
		}
	}
	// An agent that stays keeps its supervisor, which then keeps its own.
	var keepAbove func(staying *spec.Agent)
	keepAbove = func(staying *spec.Agent) {
		for _, up := range fleet.Supervisors(staying) {
			if leaving[up] {
				delete(leaving, up)
				skip(up.Identity, refuse(SupervisorReferenced, "%s names it as supervisor: archive or reassign that agent first", staying.BusIdentity()))
				keepAbove(up)
			}
		}
	}
	for _, a := range fleet.Agents() {
		if len(leaving) > 0 && !leaving[a] {
			keepAbove(a)
		}
	}
	slices.SortFunc(skipped, func(a, b Skipped) int { return cmp.Compare(a.BusIdentity, b.BusIdentity) })
	return slices.SortedFunc(maps.Keys(leaving), spec.CompareAgents), skipped
}

// movable finds an agent whose folder is its own.
func (c Catalog) movable(fleet *spec.Fleet, identity spec.Identity) (*spec.Agent, error) {
	matches := slices.DeleteFunc(fleet.WithIdentity(identity), func(a *spec.Agent) bool { return a.Host != c.Host })
	switch {
	case len(matches) == 0:
		return nil, refuse(UnknownIdentity, "host %s declares no such identity", c.Host)
	case len(matches) > 1:
		return nil, refuse(AmbiguousIdentity, "it is declared %d times", len(matches))
	}
	a, canonical := matches[0], declarationPath(c.Host, identity)
	if a.Source.Path != c.abs(canonical) || path.Base(a.Source.Dir) != string(identity) || len(fleet.InFile(a.Source.Path)) > 1 {
		return nil, refuse(NonCanonical, "it must be declared alone in %s", canonical)
	}
	entries, err := c.FS.ReadDir(a.Source.Dir)
	for _, e := range entries {
		if e.Name != declarationFile && len(fleet.InFile(a.Source.Dir+"/"+e.Name)) > 0 {
			err = fmt.Errorf("its folder also holds the declaration %s", e.Name)
		}
	}
	return a, classify(NonCanonical, err)
}

func (c Catalog) archivable(fleet *spec.Fleet, identity spec.Identity, hasRecord HasRecord) (*spec.Agent, error) {
	a, err := c.movable(fleet, identity)
	if err != nil {
		return nil, err
	}
	if a.Desired.State != spec.Retired {
		return nil, refuse(NotRetired, "it is %s: retire it with `st2 agent desired-state`", a.Desired.State)
	}
	if present, err := hasRecord(a); err != nil {
		return nil, refuse(RecordPresent, "cannot tell whether its tasks are gone: %w", err)
	} else if present {
		return nil, refuse(RecordPresent, "one of its tasks still has a record: let `st2 up` collect it first")
	}
	return a, c.checkAuthority(NotAuthorized, fleet, a)
}

// freeFolder finds the first place in the archive that no earlier agent of that name has.
func (c Catalog) freeFolder(a *spec.Agent, claimed map[string]bool) (string, error) {
	for n := 1; ; n++ {
		folder := archive.Folder(a.Host, archive.NthSlot(a.Identity, n))
		err := cmp.Or(c.refuseIfPresent(folder, fs.ErrExist), c.refuseIfPresent(folder+archive.TombstoneSuffix, fs.ErrExist))
		if !errors.Is(err, fs.ErrExist) && !claimed[folder] {
			claimed[folder] = true
			return folder, err
		}
	}
}

func (c Catalog) moveToArchive(agents []*spec.Agent, dryRun bool) (ArchiveReceipt, error) {
	r := ArchiveReceipt{"st2.catalog-archive.v1", c.Host, archive.Dir, dryRun, []Archived{}, []Skipped{}}
	var now int64
	if !dryRun {
		now = c.Now().UnixMilli()
	}
	claimed := map[string]bool{}
	for _, a := range agents {
		to, err := c.freeFolder(a, claimed)
		if err != nil {
			return ArchiveReceipt{}, fmt.Errorf("cannot archive: %w", err)
		}
		moved := Moved{a.BusIdentity(), a.Host, a.Identity, bundleDir(a.Host, a.Identity), to}
		r.Archived = append(r.Archived, Archived{moved, now, optional(a.Desired.Reason)})
	}
	if dryRun || len(agents) == 0 {
		return r, nil
	}
	err := c.commit(func(t *commit) error {
		for i, row := range r.Archived {
			stone := archive.Tombstone{
				Schema: archive.TombstoneSchema, BusIdentity: row.BusIdentity, Host: row.Host, Identity: row.Identity,
				ArchivedAt: now, Reason: row.Reason, Folder: row.To,
			}
			if agents[i].ExplicitID {
				stone.ExplicitID = agents[i].ID
			}
			t.moves = append(t.moves, move{From: row.From, To: row.To})
			if err := t.put(row.To+archive.TombstoneSuffix, jsonLine(stone), 0o644, false); err != nil {
				return err
			}
		}
		return t.makeRoom(r.Archived[0].To)
	})
	if err != nil {
		return ArchiveReceipt{}, fmt.Errorf("cannot archive: %w", err)
	}
	return r, nil
}

// UnarchiveReceipt reports a bundle's return.
type UnarchiveReceipt struct {
	Schema string `json:"schema"`
	Moved
	// ArchivedAt is nil when there was no tombstone.
	ArchivedAt *int64 `json:"archivedAt"`
}

// archived finds the slot that a word names: an agent's ID, the latest agent of an identity, or the slot itself.
func (c Catalog) archived(word string) (archive.Slot, spec.Identity) {
	found := archive.Tombstone{Folder: word, Identity: spec.Identity(word), ArchivedAt: -1}
	for _, stone := range archive.Read(c.FS, c.Root).Entries {
		named := string(stone.Identity) == word || string(stone.Slot()) == word || string(stone.ExplicitID) == word
		if stone.Host == c.Host && named && stone.ArchivedAt >= found.ArchivedAt {
			found = stone
		}
	}
	return found.Slot(), found.Identity
}

// Unarchive moves a bundle of the selected host back. It is still retired.
func (c Catalog) Unarchive(ctx context.Context, word spec.Identity) (r UnarchiveReceipt, err error) {
	if err := cmp.Or(checkComponent("a host", c.Host), checkComponent("an identity", word)); err != nil {
		return r, err
	}
	unlock, err := c.lock(ctx, "")
	if err != nil {
		return r, err
	}
	defer unlock()
	slot, identity := c.archived(string(word))
	from, to := archive.Folder(c.Host, slot), bundleDir(c.Host, identity)
	r = UnarchiveReceipt{Schema: "st2.catalog-unarchive.v1", Moved: Moved{string(c.Host) + "." + string(identity), c.Host, identity, from, to}}
	if info, err := c.FS.Lstat(c.abs(from)); err != nil || !info.Mode.IsDir() {
		return r, errors.Join(fmt.Errorf("no archived identity at %s", from), fsys.IgnoreMissing(err))
	}
	if err := c.refuseIfPresent(to, fmt.Errorf("cannot unarchive %s: the live catalog already holds %s", r.BusIdentity, to)); err != nil {
		return r, err
	}
	a, err := c.checkReturn(slot, identity)
	if err != nil {
		return r, err
	}
	stone, unreadable := archive.ReadTombstone(c.FS, c.Root, c.Host, slot)
	if unreadable == nil {
		r.ArchivedAt = &stone.ArchivedAt
	}
	err = c.commit(func(t *commit) error {
		t.moves = []move{{From: from, To: to}}
		if !errors.Is(unreadable, fs.ErrNotExist) {
			t.moves = append(t.moves, move{From: from + archive.TombstoneSuffix, To: t.temp()})
		}
		return cmp.Or(c.restartClocks(a), t.makeRoom(to))
	})
	if err != nil {
		return r, fmt.Errorf("cannot unarchive %s: %w", r.BusIdentity, err)
	}
	return r, nil
}

func (c Catalog) checkReturn(slot archive.Slot, identity spec.Identity) (*spec.Agent, error) {
	live, err := c.loadWhole()
	if err != nil {
		return nil, fmt.Errorf("cannot unarchive: %w", err)
	}
	a, _, err := c.readArchived(c.Host, slot, identity)
	switch {
	case err != nil:
		return nil, err
	case len(live.Fleet.WithID(a.ID)) > 0:
		err = refuse(DuplicateID, "%s has the same ID, %q", live.Fleet.WithID(a.ID)[0].Source.Path, a.ID)
	case !a.ExplicitID && live.Fleet.Len() > 0 && !slices.ContainsFunc(live.Fleet.Agents(), func(l *spec.Agent) bool { return !l.ExplicitID }):
		err = refuse(IDMissing, "%s has no id: run `st2 catalog migrate-ids` first", a.BusIdentity())
	default:
		err = c.checkAuthority(NotAuthorized, live.Fleet, a)
	}
	return a, headed("unarchive", err)
}

// readArchived reads an archived declaration as if it were back in its place.
func (c Catalog) readArchived(host spec.Host, slot archive.Slot, identity spec.Identity) (*spec.Agent, held, error) {
	h, err := c.hold(c.abs(archive.Folder(host, slot) + "/" + declarationFile))
	if err != nil {
		return nil, h, err
	}
	agents, err := c.decode(c.abs(declarationPath(host, identity)), h.data)
	if err == nil && len(agents) != 1 {
		err = fmt.Errorf("it declares %d agents, not one", len(agents))
	}
	if err != nil {
		return nil, h, fmt.Errorf("cannot load %s: %w", h.path, err)
	}
	return agents[0], h, nil
}
