package catalog

import (
	"github.com/st2/st2/catalog/single"
	"github.com/st2/st2/internal/sys/fsys"
)

// AsRun returns what `st2 up` would run here. That is the snapshot itself, unless the
// folder holds a single-file spec, whose agents and tasks have other IDs.
func (s *Snapshot) AsRun(f fsys.FS) *Snapshot {
	file, _ := single.Detect(f, s.Root) // A folder that holds no spec is a catalog.
	if file == nil || len(file.Agents) == 0 {
		return s
	}
	run := emptySnapshot(s.Root, s.Host)
	run.Fleet, run.Spec = single.Fleet(file.Agents, s.Root, s.Host), true
	return run
}
