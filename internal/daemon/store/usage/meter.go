package usage

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
)

const (
	// overlap is how long before its last record a reply may have gone uncounted.
	overlap = 10 * time.Minute
	// keptKeys is more replies than come within the overlap, or are announced again.
	keptKeys = 10_000
)

// Reading is a harness's count of one reply, or of one conversation so far.
type Reading struct {
	// Key names what is counted. Only a higher reading of the same key adds
	// anything. Without a key, the reading is given once.
	Key   string
	Model string
	// At, if known, is when the reply was made.
	At time.Time
	Tokens
	// Step, if set, is what counts when the key is new, or its count has begun
	// again. The rest was used before st2 was there.
	Step *Tokens
}

// Meter counts one agent's tokens, each once, however often its harness is
// restarted or repeats itself. The records are its only memory.
type Meter struct {
	store Store
	agent spec.AgentID
	// Replies from before floor are counted already, or were never st2's.
	floor       time.Time
	read, older map[string]Tokens
}

// Meter goes on from the agent's latest records.
func (s Store) Meter(agent spec.AgentID) (*Meter, error) {
	m := &Meter{store: s, agent: agent, floor: s.bus.Now(), read: map[string]Tokens{}}
	days, err := s.days(time.Time{})
	var last []Record
	for _, d := range slices.Backward(days) {
		records, _ := s.Read(filepath.Join(s.dir, d, fileOf(agent))) // The floor then covers them.
		if last = append(records, last...); len(last) > keptKeys {
			break
		}
	}
	for _, r := range last {
		if r.Key != "" {
			m.remember(r.Key, cmp.Or(r.Reading, r.Tokens))
		}
	}
	if len(last) > 0 {
		m.floor = last[len(last)-1].Time.Time().Add(-overlap)
	}
	return m, cmp.Or(err, s.add(Record{Agent: agent}))
}

func (m *Meter) remember(key string, t Tokens) {
	if len(m.read) >= keptKeys {
		m.read, m.older = map[string]Tokens{}, m.read
	}
	m.read[key] = t
}

// Add records what a reading adds, and reports whether that was anything.
func (m *Meter) Add(r Reading) (added bool, err error) {
	last, known := m.read[r.Key]
	if !known {
		last, known = m.older[r.Key]
	}
	record := Record{Agent: m.agent, Model: r.Model, Tokens: r.beyond(last), Key: r.Key}
	switch {
	case !r.At.IsZero() && r.At.Before(m.floor):
		return false, nil
	case r.Step != nil && (!known || r.Total() < last.Total()):
		record.Tokens = *r.Step
	case record.Total() == 0:
		return false, nil
	}
	if record.Tokens != r.Tokens {
		record.Reading = r.Tokens
	}
	if err = m.store.add(record); err == nil && r.Key != "" {
		m.remember(r.Key, r.Tokens)
	}
	return err == nil, err
}
