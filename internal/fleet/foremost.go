package fleet

import (
	"slices"

	"github.com/st2/st2/catalog/spec"
)

// Foremost is the task whose output is shown: the main one, else a terminal, else the first, else nil.
func (a *Agent) Foremost() *Task {
	if main := a.Main(); main != nil || len(a.Tasks) == 0 {
		return main
	}
	return a.Tasks[max(slices.IndexFunc(a.Tasks, func(t *Task) bool { return t.Kind == spec.PTY }), 0)]
}
