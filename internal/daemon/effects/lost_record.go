package effects

import (
	"path/filepath"
	"sync"

	"github.com/st2/st2/catalog"
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/records"
	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/fsys"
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
		r, found, err = s.recordFromLog(t)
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
			}, true, nil
		}
	}
	return r, false, err
}
