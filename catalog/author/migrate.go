package author

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/archive"
	"github.com/st2/st2/catalog/overlay"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

// MigrationMode says how far a migration goes.
type MigrationMode int

// A dry run only plans; a resume finishes an interrupted run.
const (
	Migrate MigrationMode = iota
	DryRun
	Resume
)

// MigrationReceipt reports a migration.
type MigrationReceipt struct {
	Schema     string              `json:"schema"`
	Host       spec.Host           `json:"host"`
	DryRun     bool                `json:"dryRun"`
	Resumed    bool                `json:"resumed"`
	Status     Status              `json:"status"`
	Generation *catalog.Generation `json:"generation"`
	MigrationPlan
	AlreadyMigrated []Assignment `json:"alreadyMigrated"`
	// NixOwned lists edited files whose generator must learn the same IDs.
	NixOwned []string `json:"nixOwned"`
}

const migrationMarkerSchema = "st2.catalog-migrate-ids-incomplete.v1"

type migrationRecord struct {
	Schema    string    `json:"schema"`
	Catalog   string    `json:"catalog"`
	Host      spec.Host `json:"host"`
	StartedAt int64     `json:"startedAtMs"`
	MigrationPlan
}

// MigrateIDs gives every live and archived agent an explicit ID and points
// every supervisor reference at one, in one generation. A live agent's ID is
// the one that it already goes by, so no task is disturbed.
func (c Catalog) MigrateIDs(ctx context.Context, mode MigrationMode) (MigrationReceipt, error) {
	unlock, err := c.lock(ctx, migrationMarker)
	if err != nil {
		return MigrationReceipt{}, err
	}
	defer unlock()
	marker, err := readJSON[migrationRecord](c, migrationMarker)
	interrupted := !errors.Is(err, fs.ErrNotExist)
	switch {
	case !interrupted && mode == Resume:
		return MigrationReceipt{}, errors.New("nothing to resume: no ID migration is incomplete")
	case !interrupted:
		err = c.recoverCommit()
	case mode == Migrate:
		return MigrationReceipt{}, errMigrating
	case err == nil && marker.Schema != migrationMarkerSchema:
		err = fmt.Errorf("%s has the unknown schema %q", migrationMarker, marker.Schema)
	}
	var r MigrationReceipt
	if err == nil {
		c.Host = cmp.Or(marker.Host, c.Host)
		r, err = c.migrate(mode, marker)
	}
	if err != nil {
		return r, fmt.Errorf("cannot migrate the IDs: %w", err)
	}
	return r, nil
}

func (c Catalog) migrate(mode MigrationMode, marker migrationRecord) (r MigrationReceipt, err error) {
	live, err := c.loadObserved()
	if err == nil {
		err = c.checkRoot(live.Fleet, "the catalog's IDs")
	}
	if err != nil {
		return r, err
	}
	subjects, err := c.subjects(live)
	if err != nil {
		return r, err
	}
	m, err := c.planMigration(subjects, marker.Assigned)
	if err != nil {
		return r, err
	}
	edits, nixOwned, err := m.edits()
	if err != nil {
		return r, err
	}
	if err := c.admitEdits(edits); err != nil {
		return r, err
	}
	if marker.Schema == "" {
		marker = migrationRecord{migrationMarkerSchema, c.Root, c.Host, c.Now().UnixMilli(), m.MigrationPlan}
	}
	r = MigrationReceipt{"st2.catalog-migrate-ids.v1", c.Host, mode == DryRun, mode == Resume, Migrated, nil, marker.MigrationPlan, m.already, nixOwned}
	if len(edits) == 0 && mode != Resume {
		r.Status = Unchanged
	} else if mode != DryRun {
		err = c.commitMigration(marker, edits, mode == Resume)
	}
	if generation, _ := catalog.ReadGeneration(c.FS, c.Root); generation > 0 {
		r.Generation = &generation
	}
	return r, err
}

func (m *migration) edits() (edits map[string]*revision, nixOwned []string, err error) {
	edits, nixOwned = map[string]*revision{}, []string{}
	revise := func(rel string, change func(old []byte) ([]byte, error)) (err error) {
		if edits[rel] == nil {
			h, err := m.hold(m.abs(rel))
			if err != nil {
				return err
			}
			edits[rel] = &revision{h, h.data}
		}
		edits[rel].next, err = change(edits[rel].next)
		return err
	}
	for _, s := range m.subjects {
		if !s.ExplicitID || s.supervisor != s.Supervisor {
			err = revise(s.file, func(old []byte) ([]byte, error) { return m.rewriteSubject(s, old) })
			if slices.Contains(s.ManagedBy, nixMarker) {
				nixOwned = append(nixOwned, s.file)
			}
		}
		if err == nil && s.stone != nil && s.stone.ExplicitID != s.id {
			stone := *s.stone
			stone.ExplicitID = s.id
			err = revise(stone.Folder+archive.TombstoneSuffix,
				func([]byte) ([]byte, error) { return jsonLine(stone), nil })
		}
		if err != nil {
			return nil, nil, fmt.Errorf("[%s] %w", CodeOf(err), err)
		}
	}
	return edits, slices.Compact(nixOwned), nil
}

func (m *migration) rewriteSubject(s *subject, data []byte) ([]byte, error) {
	err := editable(s.Agent)
	if err == nil {
		// The file was read again since it was loaded, so it may hold someone else by now.
		_, err = m.reread(s.Agent, data)
	}
	if err == nil {
		data, err = setText("id", string(s.id)).apply(s.file, data, s.Source.Index)
	}
	if err == nil && s.supervisor != s.Supervisor {
		data, err = setText("supervisor", s.supervisor).apply(s.file, data, s.Source.Index)
	}
	return data, classify(MalformedDeclaration, err)
}

func (c Catalog) admitEdits(edits map[string]*revision) error {
	view := overlay.New(c.FS)
	for _, e := range edits {
		view.Put(e.path, e.next, e.info.Mode)
	}
	next, _, err := c.loader(view).RefreshAll()
	if err == nil {
		err = c.validate(view, next)
	}
	if err != nil {
		return fmt.Errorf("the migrated catalog fails full validation:\n%w", err)
	}
	return nil
}

func (c Catalog) commitMigration(marker migrationRecord, edits map[string]*revision, resumed bool) error {
	record, err := archive.ReadMigration(c.FS, c.Root)
	if err != nil {
		return err
	}
	known := len(record.Reassigned)
	for _, row := range marker.Reassigned {
		if !slices.Contains(record.Reassigned, row) {
			record.Reassigned = append(record.Reassigned, row)
		}
	}
	record.Schema, record.MigratedAt = archive.MigrationSchema, marker.StartedAt
	err = c.commit(func(t *commit) error {
		for _, rel := range slices.Sorted(maps.Keys(edits)) {
			if err := t.replace(edits[rel].held, edits[rel].next); err != nil {
				return err
			}
		}
		if len(record.Reassigned) > known {
			if err := t.put(archive.MigrationFile, jsonLine(record), 0o644, true); err != nil {
				return err
			}
		}
		if resumed {
			return c.FS.SyncVolume(c.Root) // The dead writer may have flushed nothing.
		}
		return c.record(migrationMarker, jsonLine(marker))
	})
	if err == nil {
		return c.lower(migrationMarker)
	}
	// Without a fence the catalog is whole, and a marker would only block other writers.
	if fenced, unknown := c.exists(intentFile); !fenced && unknown == nil && !resumed && fsys.Discard(c.FS, c.abs(migrationMarker)) == nil {
		return err
	}
	return fmt.Errorf("%w\n%w", err, errMigrating)
}
