package opencode

import (
	"fmt"
	"time"

	"github.com/st2/st2/internal/daemon/store/usage"
)

// count reports a finished reply of any session, a subagent's too. A fork copies
// replies under new IDs, so they are known by their times and their size.
func (w *watcher) count(m message) {
	t := m.Tokens
	if m.Time.Completed == 0 {
		return
	}
	w.Spends(usage.Reading{
		Key: fmt.Sprint(m.Time.Created, "-", m.Time.Completed, "-", int64(t.Input)), Model: m.ModelID, At: time.UnixMilli(m.Time.Completed),
		Tokens: usage.Tokens{Input: int64(t.Input + t.Cache.Write), Cached: int64(t.Cache.Read), Output: int64(t.Output + t.Reasoning), Cost: m.Cost},
	})
}
