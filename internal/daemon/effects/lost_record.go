package effects

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/fsys"
	"github.com/st2/st2/internal/sys/proc"
	"github.com/st2/st2/messages"
)

// logWriters searches the processes at most once, and only if it is asked.
type logWriters func() (map[string][]LogWriter, error)

func (p *Performer) findLogWriters() logWriters {
	return sync.OnceValues(func() (map[string][]LogWriter, error) {
		all, err := p.Kernel.LogWriters(filepath.Join(p.Scope.Catalog, catalog.LogsDir))
		byLog := map[string][]LogWriter{}
		for _, w := range all {
			byLog[w.Log] = append(byLog[w.Log], w)
		}
		return byLog, err
	})
}

// lostRecord puts back the record of an exec task that may still run, after
// somebody has deleted it.
func (s survey) lostRecord(t messages.Target) (r records.Exec, found bool, err error) {
	if m := s.recall(t.ID); m.generation.Kind == spec.Exec && m.witnessed && !m.emptied && !m.cleared {
		r, found = m.record, true
	} else if t.Agent != nil {
		if r, found, err = s.recordFromLog(t); !found && err == nil && !m.generation.Exists() {
			r, found, err = s.recordFromMark(t)
		}
	}
	if found && !s.ReadOnly {
		_ = s.Records.WriteExec(t.ID, r) // Our memory serves until this works.
	}
	return r, found, err
}

// recordFromLog knows a task by its output and its environment. A relaunch
// sets the old log aside, so what earlier generations left behind is not found.
func (s survey) recordFromLog(t messages.Target) (r records.Exec, found bool, err error) {
	log := LogPath(s.Scope.Catalog, t.ID)
	if _, err := s.fs.Lstat(log); fsys.IsAbsent(err) {
		return r, false, nil
	}
	// The agent's other tasks carry its marks too, and may write to any file.
	marks := append(s.marks(t, memory{}), spec.EnvExecTask+"="+string(t.ID))
	writers, err := s.writers()
	for _, w := range writers[filepath.Base(log)] {
		if environ.Holds(w.Env, marks) {
			return records.Exec{
				PID: w.Leader.PID, Start: w.Leader.Start, Boot: w.Leader.Boot, Catalog: s.Scope.Catalog,
				CreatedAt: w.Started.UTC().Format(records.TimeLayout), Origin: records.Origin{Agent: t.Agent.ID},
				Mark: proc.MarkIn(w.Env).Launch,
			}, true, nil
		}
	}
	return r, false, err
}

// unrecorded is the scope's marked processes as one scan found them. That serves
// for a whole run, which remembers all that is launched after it.
type unrecorded struct {
	sync.Mutex
	// byTask holds those of exec tasks, and held the children of holders.
	byTask, held map[spec.RuntimeID][]Member
}

func (p *Performer) marked() (*unrecorded, error) {
	u := &p.unrecorded
	u.Lock()
	defer u.Unlock()
	if u.byTask == nil {
		members, err := p.members()
		if err != nil {
			return nil, err
		}
		slices.SortStableFunc(members, func(a, b Member) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.PID, b.PID)) })
		u.byTask, u.held = map[spec.RuntimeID][]Member{}, map[spec.RuntimeID][]Member{}
		for _, m := range members {
			if task, ours := p.markedTask(m.Mark); ours {
				u.byTask[task] = append(u.byTask[task], m)
			} else if id := spec.RuntimeID(m.Mark.Session); m.Holder != 0 && m.Mark.Catalog == p.Scope.Catalog {
				u.held[id] = append(u.held[id], m)
			}
		}
	}
	return u, nil
}

// worthAScan spares a short command the scan for a task that is expected to be absent.
func (s survey) worthAScan(t messages.Target) bool {
	return s.WatchLaunches || t.Agent.Desired.State == spec.Running && t.Task.Lifecycle != spec.AdoptOnly
}

// recordFromMark knows a task by its environment alone, wherever its output goes.
// It is the session of the oldest process of its latest launch.
func (s survey) recordFromMark(t messages.Target) (r records.Exec, found bool, err error) {
	if t.Task.Kind != spec.Exec || !s.worthAScan(t) {
		return r, false, nil
	}
	if cleared, err := s.Records.Cleared(t.ID); cleared || err != nil {
		return r, false, err
	}
	marked, err := s.marked()
	if err != nil || len(marked.byTask[t.ID]) == 0 {
		return r, false, err
	}
	var first Member
	launches := map[proc.Mark]bool{}
	for _, m := range marked.byTask[t.ID] {
		if !launches[m.Mark] {
			first, launches[m.Mark] = m, true
		}
	}
	if presence, err := s.Kernel.Probe(first.Process); presence != Present {
		return r, false, err
	}
	leader, started, found, err := s.Kernel.Identify(first.Session)
	if !found {
		leader, started = Process{Boot: first.Boot, PID: first.Session}, s.Bus.Now()
	}
	return records.Exec{
		PID: leader.PID, Start: leader.Start, Boot: leader.Boot, Catalog: s.Scope.Catalog, Mark: first.Mark.Launch,
		CreatedAt: started.UTC().Format(records.TimeLayout), Origin: records.Origin{Agent: t.Agent.ID},
	}, err == nil, err
}

// holderFromMark finds the holder of a terminal whose record and note are both gone.
func (s survey) holderFromMark(t messages.Target) (pid int, runs bool) {
	if t.Task == nil || t.Task.Kind != spec.PTY || !s.terminals.Direct() || !s.worthAScan(t) {
		return 0, false
	}
	marked, err := s.marked()
	if err != nil {
		return 0, false // Nearly every terminal without a note has simply never run.
	}
	for _, m := range marked.held[t.ID] {
		if presence, _ := s.Kernel.Probe(m.Process); presence == Present && m.Mark.Root == s.context.PTYRoot {
			return m.Holder, true
		}
	}
	return 0, false
}
