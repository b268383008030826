package effects

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/messages"
)

// workScans lets the looks that come during one scan share the next, since a
// whole fleet can fall asleep at once and each scan lists every process.
type workScans struct {
	scanning sync.Mutex

	mu   sync.Mutex
	next *workScan
}

type workScan struct {
	at     []messages.Subject
	result func() (map[spec.RuntimeID]string, error)
}

// findWork describes, for each subject, a process that it has started for its
// work. The scan that answers begins after the call.
func (p *Performer) findWork(at []messages.Subject) (map[spec.RuntimeID]string, error) {
	s := &p.workScans
	s.mu.Lock()
	if s.next == nil {
		s.next = &workScan{result: sync.OnceValues(p.scanNext)}
	}
	scan := s.next
	scan.at = append(scan.at, at...)
	s.mu.Unlock()
	return scan.result()
}

func (p *Performer) scanNext() (map[spec.RuntimeID]string, error) {
	s := &p.workScans
	s.scanning.Lock()
	defer s.scanning.Unlock()
	s.mu.Lock()
	at := s.next.at
	s.next = nil
	s.mu.Unlock()
	return p.scanWork(at)
}

// scanWork passes over the sessions of all other tasks.
func (p *Performer) scanWork(at []messages.Subject) (map[spec.RuntimeID]string, error) {
	owners := launchIndex{sessions: map[int]int{}, marks: map[string]int{}, units: map[string]int{}}
	work := map[spec.RuntimeID]string{}
	launches := make([]memory, len(at))
	for i, s := range at {
		launches[i] = p.recall(s.ID)
		if owners.add(i, launches[i]); launches[i].group.Leader.PID == 0 {
			work[s.ID] = "a program that its terminal does not name"
		}
	}
	members, err := p.members(slices.Collect(maps.Keys(owners.sessions))...)
	if err != nil {
		return nil, err
	}
	byPID := make(map[int]Member, len(members))
	for _, m := range members {
		byPID[m.PID] = m
	}
	for _, m := range members {
		i, owned := owners.find(m)
		if !owned || work[at[i].ID] != "" {
			continue
		}
		leader, a := launches[i].group.Leader.PID, at[i].Agent
		if m.PID != leader && (a.Harness == nil && a.Deliver == "" || !a.Driver.HasDaemon(m.Name) && !partOfHarness(m, leader, byPID)) {
			work[at[i].ID] = fmt.Sprintf("%s (PID %d)", m.Name, m.PID)
		}
	}
	return work, nil
}

// launchIndex finds the launch that a process comes from.
type launchIndex struct {
	sessions     map[int]int
	marks, units map[string]int
}

func (x launchIndex) add(i int, m memory) {
	x.sessions[m.group.Leader.PID], x.marks[m.record.Mark], x.marks[m.session.Token], x.units[m.group.Unit] = i, i, i, i
	delete(x.sessions, 0)
	delete(x.marks, "")
	delete(x.marks, proc.NoLaunch)
	delete(x.units, "")
}

func (x launchIndex) find(m Member) (int, bool) {
	if i, found := x.sessions[m.Session]; found {
		return i, true
	}
	for _, mark := range []string{m.Mark.Launch, m.Mark.Generation} {
		if i, found := x.marks[mark]; found {
			return i, true
		}
	}
	i, found := x.units[m.Unit]
	return i, found && m.Mark == proc.Mark{}
}

// partOfHarness reports a process that a driver has started, or a helper of such
// a one: a wrapped program, an MCP or language server, a hook. A harness gives
// each command of the model's a session or a group of its own, so that it can
// end it whole, and what a command leaves behind loses its parent. Both are work.
func partOfHarness(m Member, driver int, byPID map[int]Member) bool {
	for range len(byPID) { // A reused number could make a cycle.
		if m.Parent == driver {
			return true
		}
		parent, lives := byPID[m.Parent]
		if !lives || !m.Hook && (m.Session != parent.Session || m.Group != parent.Group && !m.Piped) {
			return false
		}
		m = parent
	}
	return false
}
