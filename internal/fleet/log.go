package fleet

import (
	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/effects"
	"github.com/st2/st2/internal/sys/proc"
)

// MovedLog finds the output of a running exec task whose log was renamed or deleted.
func (t *Task) MovedLog(root string) (proc.MovedLog, bool) {
	if t.Runtime.State != Alive || t.Seen.Generation.Kind != spec.Exec {
		return proc.MovedLog{}, false
	}
	return proc.FindMovedLog(effects.LogPath(root, t.RuntimeID), proc.ID(t.Evidence.Process))
}
