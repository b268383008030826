package usage

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Budget is a declared budget with all that is needed to apply it.
type Budget struct {
	Owner  spec.AgentID   `json:"owner"`
	Covers []spec.AgentID `json:"covers"`
	Tokens int64          `json:"tokens"`
	Per    time.Duration  `json:"perNs"`
	// Zone is the supervisor's offset from UTC, so that a day turns at its midnight.
	Zone time.Duration `json:"zoneNs"`
}

// BudgetsOf lists the budgets of a host's agents.
func BudgetsOf(fleet *spec.Fleet, host spec.Host, now time.Time) (budgets []Budget) {
	_, zone := now.Zone()
	for _, a := range fleet.OnHost(host) {
		if a.Budget.Tokens > 0 && a.Desired.State != spec.Retired {
			budgets = append(budgets, Budget{a.ID, fleet.Covered(a), a.Budget.Tokens, a.Budget.Per, time.Duration(zone) * time.Second})
		}
	}
	return budgets
}

// period returns the one that holds now. Periods of whole weeks turn on Mondays.
func (b Budget) period(now time.Time) (from, until time.Time) {
	from = now.UTC().Add(b.Zone).Truncate(b.Per).Add(-b.Zone)
	return from, from.Add(b.Per)
}

// Publish leaves the budgets where drivers find them, so that they hold with no supervisor.
func (s Store) Publish(budgets []Budget) error {
	if len(budgets) == 0 {
		return fsys.Discard(s.bus.FS, s.budgets)
	}
	data, _ := json.Marshal(budgets) // Plain data always encodes.
	if old, _ := s.bus.FS.ReadFile(s.budgets, fileBytes); bytes.Equal(old, data) {
		return nil
	}
	if err := fsys.MkdirAll(s.bus.FS, filepath.Dir(s.budgets), 0o700, false); err != nil {
		return err
	}
	return fsys.Replace(s.bus.FS, s.budgets, data, fsys.Write{Perm: 0o600, Durable: true})
}

// PublishMore is Publish that withdraws no owner's budget.
func (s Store) PublishMore(budgets []Budget) error {
	old, _ := s.published() // What cannot be read is replaced.
	old = slices.DeleteFunc(old, func(b Budget) bool {
		return slices.ContainsFunc(budgets, func(declared Budget) bool { return declared.Owner == b.Owner })
	})
	return s.Publish(slices.Concat(budgets, old))
}

func (s Store) published() (budgets []Budget, err error) {
	data, err := s.bus.FS.ReadFile(s.budgets, fileBytes)
	if err == nil {
		err = json.Unmarshal(data, &budgets)
	}
	return budgets, fsys.IgnoreMissing(err)
}

// Tally adds up budgets' use. It parses each record once, and is safe for concurrent use.
type Tally struct {
	store Store
	mu    sync.Mutex
	sums  map[part]sum
}

// part is a file's records from some time on, and sum their tokens up to an offset.
type (
	part struct {
		path string
		from bus.Millis
	}
	sum struct{ offset, tokens int64 }
)

// Tally returns one that has read nothing yet.
func (s Store) Tally() *Tally { return &Tally{store: s} }

// Over returns the use of the published budgets that cover an agent.
func (t *Tally) Over(agent spec.AgentID) []messages.BudgetUse {
	budgets, err := t.store.published()
	if err != nil {
		return []messages.BudgetUse{{Err: fmt.Sprintf("cannot read %s: %v", t.store.budgets, err)}}
	}
	return t.Count(slices.DeleteFunc(budgets, func(b Budget) bool { return !slices.Contains(b.Covers, agent) || b.Per <= 0 }))
}

// Count returns the use of each budget.
func (t *Tally) Count(budgets []Budget) (uses []messages.BudgetUse) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, before := t.store.bus.Now(), t.sums
	t.sums = map[part]sum{}
	for _, b := range budgets {
		from, until := b.period(now)
		use := messages.BudgetUse{Owner: b.Owner, Covers: b.Covers, Tokens: b.Tokens, Until: until}
		covered := make(map[string]bool, len(b.Covers))
		for _, agent := range b.Covers {
			covered[fileOf(agent)] = true
		}
		paths, err := t.store.Files(from)
		for _, path := range paths {
			if p := (part{path, bus.Millis(from.UnixMilli())}); covered[filepath.Base(path)] && err == nil {
				t.sums[p], err = t.extend(p, before[p], until)
				use.Used += t.sums[p].tokens
			}
		}
		if err != nil {
			use.Err = "cannot read the usage: " + err.Error()
		}
		uses = append(uses, use)
	}
	return uses
}

// extend leaves out what is dated after the period, as it is once the clock has stepped back.
func (t *Tally) extend(p part, s sum, until time.Time) (sum, error) {
	info, err := t.store.bus.FS.Stat(p.path)
	if err != nil || info.Size == s.offset {
		return s, fsys.IgnoreMissing(err)
	}
	data, err := t.store.bus.FS.ReadFile(p.path, fileBytes)
	if data = data[:bytes.LastIndexByte(data, '\n')+1]; int64(len(data)) < s.offset {
		s = sum{}
	}
	for _, r := range parse(data[s.offset:]) {
		if r.Time >= p.from && r.Time.Time().Before(until) {
			s.tokens += r.Total()
		}
	}
	s.offset = int64(len(data))
	return s, err
}
