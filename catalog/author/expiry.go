package author

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
)

const (
	clocksFile   = controlDir + "/retired-observed.json"
	clocksSchema = "st2.catalog-retired-observed.v1"
	// maxBatch bounds how long one audit keeps the lock.
	maxBatch = 25
)

// clocks holds when each agent was first seen retired, in Unix milliseconds.
type clocks struct {
	Schema string                                `json:"schema"`
	Hosts  map[spec.Host]map[spec.Identity]int64 `json:"hosts"`
}

// readClocks starts every clock again if the record is unusable, which only
// delays archiving.
func (c Catalog) readClocks() clocks {
	record, err := readJSON[clocks](c, clocksFile)
	if err != nil || record.Schema != clocksSchema || record.Hosts == nil {
		return clocks{clocksSchema, map[spec.Host]map[spec.Identity]int64{}}
	}
	return record
}

// restartClocks forgets since when an agent is retired, so that a short return
// between two audits still counts.
func (c Catalog) restartClocks(a *spec.Agent) error {
	record := c.readClocks()
	if _, running := record.Hosts[a.Host][a.Identity]; !running {
		return nil
	}
	delete(record.Hosts[a.Host], a.Identity)
	return c.record(clocksFile, jsonLine(record))
}

// expiry is what an audit has to do.
type expiry struct {
	clocks  clocks
	stale   bool
	leaving []*spec.Agent
}

func (c Catalog) planExpiry(fleet *spec.Fleet, after time.Duration, hasRecord HasRecord) expiry {
	record, now := c.readClocks(), c.Now().UnixMilli()
	known, since := record.Hosts[c.Host], map[spec.Identity]int64{}
	var due []spec.Identity
	if after > 0 {
		for _, identity := range c.retired(fleet) {
			since[identity] = cmp.Or(known[identity], now)
			if now-since[identity] >= after.Milliseconds() {
				due = append(due, identity)
			}
		}
	}
	record.Hosts[c.Host] = since
	plan := expiry{clocks: record, stale: !maps.Equal(known, since)}
	if plan.leaving, _ = c.eligible(fleet, due, hasRecord); len(plan.leaving) > maxBatch {
		// The deepest go first, since a supervisor can only leave with or after its agents.
		depth := map[spec.Identity]int{}
		for _, a := range plan.leaving {
			depth[a.Identity] = len(fleet.Chain(a).Ancestors)
		}
		due = slices.SortedFunc(maps.Keys(depth), func(a, b spec.Identity) int { return cmp.Or(depth[b]-depth[a], cmp.Compare(a, b)) })
		plan.leaving, _ = c.eligible(fleet, due[:maxBatch], hasRecord)
	}
	return plan
}

// ArchiveExpired notes which agents of the selected host are retired, and
// archives a batch of those that have been so for archive-after. The resident
// calls it at each audit, holding no catalog lock, with its latest snapshot.
//
// It never waits: behind a busy lock or a fence it does nothing. With nothing
// to do it reads one file.
func (c Catalog) ArchiveExpired(seen *catalog.Snapshot, hasRecord HasRecord) ([]Archived, error) {
	if plan := c.planExpiry(seen.Fleet, seen.Settings.ArchiveAfter, hasRecord); !plan.stale && len(plan.leaving) == 0 {
		return nil, nil
	}
	if fenced, err := c.exists(intentFile); fenced || err != nil {
		return nil, err
	}
	unlock, err := c.lock(fsys.NoWait(), "")
	if errors.Is(err, fsys.ErrLocked) || errors.Is(err, errApplyIncomplete) || errors.Is(err, errMigrating) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer unlock()
	live, err := c.loadObserved()
	if err != nil {
		return nil, fmt.Errorf("cannot archive retired agents: %w", err)
	}
	plan := c.planExpiry(live.Fleet, live.Settings.ArchiveAfter, hasRecord)
	r, err := c.moveToArchive(plan.leaving, false)
	for _, gone := range r.Archived {
		delete(plan.clocks.Hosts[c.Host], gone.Identity)
	}
	return r.Archived, errors.Join(err, c.record(clocksFile, jsonLine(plan.clocks)))
}
