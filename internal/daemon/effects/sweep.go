package effects

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/messages"
)

// sweeper ends what launches leave outside their process group. It finds that
// by a scan of all processes, so no relaunch waits for it.
type sweeper struct {
	// scans counts those that have begun, and launches the marks given out.
	scans, launches atomic.Uint64

	// Mutex allows one scan at a time, and guards the rest.
	sync.Mutex
	// found is the result of scan number foundBy.
	found   map[spec.RuntimeID][]Process
	foundBy uint64
	// asked holds the processes that have had SIGTERM, and since when each task has had any.
	asked map[Process]spec.RuntimeID
	since map[spec.RuntimeID]messages.Instant
}

// endedLaunch is a launch whose group is empty, and whose rest has not been seen to be.
type endedLaunch struct {
	task spec.RuntimeID
	// leader names its session, but only if we saw it alive: the number may have been reused.
	leader Process
	unit   string
	stamp  proc.Stamp
	// scans is how many had begun by its end.
	scans uint64
}

// newMark names a launch of an exec task, for its environment.
func (p *Performer) newMark(id spec.RuntimeID) string {
	return fmt.Sprintf("%s/%d-%d-%d/%s", p.markPrefix, p.Self.PID, p.Self.Start, p.sweeper.launches.Add(1), id)
}

// markedTask returns the exec task of this scope that a mark names.
func (p *Performer) markedTask(mark proc.Mark) (spec.RuntimeID, bool) {
	rest, ours := strings.CutPrefix(mark.Launch, p.markPrefix+"/")
	_, id, whole := strings.Cut(rest, "/")
	return spec.RuntimeID(id), ours && whole
}

// emptied notes that a generation's group has been seen to be gone.
func (p *Performer) emptied(gen messages.Generation) memory {
	m, _ := p.amend(gen, func(m *memory) {
		if m.emptied {
			return
		}
		m.emptied, m.scans = true, p.sweeper.scans.Load()
		ended := endedLaunch{task: gen.Task, stamp: proc.StampFor(m.record.Mark), scans: m.scans}
		if m.witnessed || m.group.Leader.Boot == p.Self.Boot { // Each boot has the same names again.
			ended.unit = m.group.Unit
		}
		if m.witnessed {
			ended.leader = m.group.Leader
		}
		if !m.foreign && !m.leavesDaemons {
			p.ended = append(p.ended, ended)
		}
	})
	return m
}

// unswept returns the tasks that may still have leftovers.
func (p *Performer) unswept() map[spec.RuntimeID]bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	tasks := map[spec.RuntimeID]bool{}
	for _, e := range p.ended {
		tasks[e.task] = true
	}
	return tasks
}

// members lists the processes outside the sessions of live tasks and their holders.
// It also passes over the leaders that have just ended, a whole fleet of which may be zombies.
// The sessions that are wanted it lists all the same.
func (p *Performer) members(wanted ...int) ([]Member, error) {
	live, dead := map[int]bool{}, map[int]bool{}
	p.mu.Lock()
	for _, e := range p.ended {
		dead[e.leader.PID] = true
	}
	for _, m := range p.tasks {
		if m.witnessed && !m.emptied {
			live[m.group.Leader.PID], live[m.session.Holder.PID] = true, true
		}
	}
	p.mu.Unlock()
	for _, session := range wanted {
		delete(live, session)
	}
	delete(live, 0) // That is the session of a process from outside the container.
	return p.Kernel.Members(func(pid, session int) bool { return live[session] || dead[pid] && pid == session })
}

// scan finds the leftovers of each task. With all, an exec task that no record
// speaks for counts as ended. The caller holds the sweeper.
func (p *Performer) scan(all bool) error {
	s := &p.sweeper
	p.mu.Lock()
	number, ended := s.scans.Add(1), slices.Clone(p.ended)
	p.mu.Unlock()
	members, err := p.members()
	if err != nil {
		return err
	}
	sessions, units, stamps := map[int]endedLaunch{}, map[string]spec.RuntimeID{}, map[proc.Stamp]spec.RuntimeID{}
	for _, e := range ended {
		sessions[e.leader.PID], units[e.unit], stamps[e.stamp] = e, e.task, e.task
	}
	delete(sessions, 0)
	delete(units, "")
	delete(stamps, 0)
	maps.DeleteFunc(units, func(unit string, id spec.RuntimeID) bool {
		m := p.recall(id)
		return !m.emptied && m.group.Unit == unit // Two supervisors with one PID give the same names.
	})
	s.found, s.foundBy = map[spec.RuntimeID][]Process{}, number
	for _, m := range members {
		id := cmp.Or(s.asked[m.Process], p.endedOwner(m.Mark, all), stamps[m.Stamp])
		if around := cmp.Or(p.sessionOwner(sessions[m.Session]), units[m.Unit]); id == "" && (m.Mark == proc.Mark{} || m.Mark.Session == string(around)) {
			id = around
		}
		if id != "" && !p.declaresDaemons(id) {
			s.found[id] = append(s.found[id], m.Process)
		}
	}
	p.forgetSwept()
	return nil
}

// sessionOwner returns the task whose session still has members, unless a stranger leads it by now.
func (p *Performer) sessionOwner(e endedLaunch) spec.RuntimeID {
	if e.task == "" {
		return ""
	}
	if presence, err := p.Kernel.Probe(e.leader); presence != Gone || err != nil {
		return ""
	}
	return e.task
}

// endedOwner returns the task whose ended launch a mark names, or "". It is
// asked after the scan, and a launch is known before its program runs.
func (p *Performer) endedOwner(mark proc.Mark, all bool) spec.RuntimeID {
	if id, ours := p.markedTask(mark); ours {
		m := p.recall(id)
		succeeded := m.generation.Kind == spec.PTY || m.record.Mark != "" && m.record.Mark != mark.Launch
		if known := m.generation.Exists() && !m.foreign; known && (m.emptied || succeeded) || !known && (all || p.cleared(id) && !p.mayBeRecorded(id, mark)) {
			return id
		}
		return ""
	}
	v, id := p.current(), spec.RuntimeID(mark.Session)
	m := p.recall(id)
	if mark.Catalog != p.Scope.Catalog || mark.Root != v.context.PTYRoot || !m.generation.Exists() && !p.cleared(id) {
		return ""
	}
	if m.emptied && m.session.Token == mark.Generation {
		return id
	}
	// A session's record gives way to another only after its holder has ended.
	now, found := v.terminals.Get(id)
	over := m.emptied || !m.generation.Exists() || m.generation.Kind == spec.Exec && !m.foreign
	if found && now.Token != "" && now.Token != mark.Generation || !found && v.terminals.Direct() && over {
		return id
	}
	return ""
}

func (p *Performer) cleared(id spec.RuntimeID) bool {
	cleared, _ := p.Records.Cleared(id) // Unknown means wait.
	return cleared
}

// mayBeRecorded spares the launch that followed a clearing, in a run that has not observed its task.
func (p *Performer) mayBeRecorded(id spec.RuntimeID, mark proc.Mark) bool {
	record, found, err := p.Records.Exec(id)
	return err != nil || found && record.Mark == mark.Launch
}

// declaresDaemons spares the daemons of launches from before the declaration said so, too.
func (p *Performer) declaresDaemons(id spec.RuntimeID) bool {
	return slices.ContainsFunc(p.current().fleet.WithRuntimeID(id), func(ref spec.TaskRef) bool { return ref.Task.LeaveDaemons })
}

func (p *Performer) forgetSwept() {
	s := &p.sweeper
	maps.DeleteFunc(s.asked, func(_ Process, id spec.RuntimeID) bool { return s.found[id] == nil })
	maps.DeleteFunc(s.since, func(id spec.RuntimeID, _ messages.Instant) bool { return s.found[id] == nil })
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended = slices.DeleteFunc(p.ended, func(e endedLaunch) bool { return e.scans < s.foundBy && s.found[e.task] == nil })
}

// signalLeftovers asks each of a task's leftovers to end, once, or kills them.
func (p *Performer) signalLeftovers(id spec.RuntimeID, kill bool) {
	s := &p.sweeper
	for _, process := range s.found[id] {
		if (kill || s.asked[process] == "") && p.Kernel.SignalOne(process, kill) == nil {
			s.asked[process] = id
		}
	}
}

func (p *Performer) sweep(e messages.Sweep) (result messages.Swept) {
	s := &p.sweeper
	s.Lock()
	defer s.Unlock()
	cleared, _ := p.Records.ClearedIDs() // The next sweep tries again.
	if err := p.scan(e.All); err != nil {
		return messages.Swept{Left: []string{err.Error()}}
	}
	for _, id := range slices.Sorted(maps.Keys(s.found)) {
		if _, known := s.since[id]; !known {
			s.since[id] = e.Now
		}
		p.signalLeftovers(id, e.Now.Sub(s.since[id]) >= e.Grace)
		result.Left = append(result.Left, fmt.Sprintf("%s has left PID %d behind", id, s.found[id][0].PID))
	}
	for _, id := range cleared {
		if s.found[id] == nil {
			_ = p.Records.UnmarkCleared(id) // As above.
		}
	}
	return result
}

// sweptAway is the end of a stop. The stops that come while one scans share the next scan.
func (p *Performer) sweptAway(m memory, kill bool) bool {
	s, id := &p.sweeper, m.generation.Task
	if !s.TryLock() {
		return false
	}
	defer s.Unlock()
	if s.foundBy <= m.scans && p.scan(false) != nil {
		return false
	}
	if s.found[id] == nil {
		return true
	}
	p.signalLeftovers(id, kill)
	p.amend(m.generation, func(m *memory) { m.scans = s.foundBy })
	return false
}
