package ops

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/st2/st2/catalog/archive"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/usage"
	"github.com/st2/st2/internal/fleet"
	"github.com/st2/st2/internal/sys/fanout"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// Grouping is what each row of a UsageReport stands for.
type Grouping string

// The groupings. Days and hours are this machine's.
const (
	ByAgent Grouping = "agent"
	ByDay   Grouping = "day"
	ByHour  Grouping = "hour"
	ByModel Grouping = "model"
	ByJob   Grouping = "job"
)

// UsageRequest asks what has been used on this machine since a time.
type UsageRequest struct {
	Since time.Time
	By    Grouping
}

// Tokens is a sum of replies.
type Tokens struct {
	Input  int64 `json:"input"`
	Cached int64 `json:"cached"`
	Output int64 `json:"output"`
	Total  int64 `json:"total"`
	// Cost is null if no harness gave any. With CostPartial, only some did.
	Cost        *float64 `json:"cost"`
	CostPartial bool     `json:"costPartial,omitempty"`
	// Partial means that a harness is left out whose use is not known.
	Partial bool `json:"partial,omitempty"`
}

// UsageRow is one agent, day, hour, model or job.
type UsageRow struct {
	// Name is empty for replies of no known model, or outside any job.
	Name  string       `json:"name"`
	Agent spec.AgentID `json:"agent,omitempty"`
	Title string       `json:"title,omitempty"`
	// Start is that of a day or an hour.
	Start time.Time `json:"start,omitzero"`
	// Tokens is null if they are not known.
	Tokens *Tokens `json:"tokens"`
	// Depth places an agent in the supervisor tree, and Team adds all below it.
	Depth  int                 `json:"depth,omitempty"`
	Team   *Tokens             `json:"team,omitempty"`
	Budget *messages.BudgetUse `json:"budget,omitempty"`
}

// UsageReport is the answer.
type UsageReport struct {
	Since time.Time  `json:"since"`
	By    Grouping   `json:"by"`
	Rows  []UsageRow `json:"rows"`
	Total Tokens     `json:"total"`
}

// sum is Tokens being added up.
type sum struct {
	usage.Tokens
	unpriced, partial bool
}

func (s sum) plus(t sum) sum {
	return sum{s.Plus(t.Tokens), s.unpriced || t.unpriced, s.partial || t.partial}
}

func (s sum) tokens() *Tokens {
	t := &Tokens{Input: s.Input, Cached: s.Cached, Output: s.Output, Total: s.Total(), Partial: s.partial}
	if s.Cost > 0 {
		t.Cost, t.CostPartial = &s.Cost, s.unpriced
	}
	return t
}

// Usage adds up the tokens that the harnesses have reported.
func Usage(s scope.Scope, r UsageRequest) (UsageReport, error) {
	snapshot := fleet.Read(s, fleet.Query{})
	if snapshot.Catalog == nil {
		return UsageReport{}, errors.New(snapshot.Errors[0])
	}
	group, label := r.By.grouper(snapshot)
	store := usage.Open(bus.Real(), s)
	sums, err := addUp(store, r.Since, group)
	report := UsageReport{Since: r.Since, By: r.By, Rows: []UsageRow{}}
	var total sum
	for _, each := range sums {
		total = total.plus(each)
	}
	counted := store.Counted()
	total.partial = slices.ContainsFunc(snapshot.Agents, func(a *fleet.Agent) bool { return a.Spec.Driver != "" && !counted(a.ID) })
	if report.Total = *total.tokens(); r.By == ByAgent {
		report.Rows = agentRows(snapshot, sums, counted)
	}
	for _, key := range slices.Sorted(maps.Keys(sums)) {
		row := label(key)
		row.Tokens = sums[key].tokens()
		report.Rows = append(report.Rows, row)
	}
	return report, err
}

// grouper returns a record's key, and the row that a key stands for.
func (g Grouping) grouper(s *fleet.Snapshot) (key func(usage.Record) string, row func(string) UsageRow) {
	switch g {
	case ByDay, ByHour:
		layout := map[Grouping]string{ByDay: time.DateOnly, ByHour: "2006-01-02 15:00"}[g]
		return func(r usage.Record) string { return r.Time.Time().Local().Format(layout) }, func(key string) UsageRow {
			start, _ := time.ParseInLocation(layout, key, time.Local)
			return UsageRow{Name: key, Start: start}
		}
	case ByModel:
		return func(r usage.Record) string { return r.Model }, func(key string) UsageRow { return UsageRow{Name: key} }
	case ByJob:
		return jobGrouper(s.Scope)
	}
	archived := sync.OnceValue(func() map[spec.AgentID]string {
		names := map[spec.AgentID]string{}
		for _, stone := range archive.Read(fsys.OS{}, s.Scope.Catalog).Entries {
			names[stone.AgentID()] = string(stone.Slot())
		}
		return names
	})
	return func(r usage.Record) string { return string(r.Agent) }, func(key string) UsageRow {
		id := spec.AgentID(key)
		return UsageRow{Name: cmp.Or(archived()[id], key), Agent: id, Title: "no longer declared"}
	}
}

func addUp(store usage.Store, since time.Time, key func(usage.Record) string) (map[string]sum, error) {
	paths, err := store.Files(since)
	sums := map[string]sum{}
	var mu sync.Mutex
	fanout.Each(len(paths), func(i int) {
		records, readErr := store.Read(paths[i])
		mu.Lock()
		defer mu.Unlock()
		err = cmp.Or(err, readErr)
		for _, r := range records {
			if r.Total() > 0 && !r.Time.Time().Before(since) {
				k := key(r)
				sums[k] = sums[k].plus(sum{Tokens: r.Tokens, unpriced: r.Cost == 0})
			}
		}
	})
	return sums, err
}

// agentRows takes the declared agents out of sums, in the order of the tree.
func agentRows(s *fleet.Snapshot, sums map[string]sum, counted func(spec.AgentID) bool) []UsageRow {
	tree := s.Tree()
	rows := make([]UsageRow, len(tree))
	// Going backwards, below[d] holds the teams at depth d that await their supervisor.
	below := map[int]sum{}
	for i, b := range slices.Backward(tree) {
		a, own := b.Agent, sums[string(b.ID)]
		delete(sums, string(a.ID))
		rows[i] = UsageRow{Name: a.Label(), Agent: a.ID, Depth: b.Depth, Budget: a.Budget}
		if counted(a.ID) {
			rows[i].Tokens = own.tokens()
		} else {
			own.partial = a.Spec.Driver != ""
		}
		if team, leads := below[b.Depth+1]; leads {
			own = own.plus(team)
			rows[i].Team = own.tokens()
			delete(below, b.Depth+1)
		}
		below[b.Depth] = below[b.Depth].plus(own)
	}
	return rows
}
