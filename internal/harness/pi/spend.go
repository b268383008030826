package pi

import "github.com/st2/st2/internal/daemon/store/usage"

// replyUsage is what one reply, a subagent's or a compaction's too, came to.
type replyUsage struct {
	Input, Output, CacheRead, CacheWrite float64
	Cost                                 struct{ Total float64 }
}

func (d *driver) count(e event) {
	u := e.Usage
	d.Spends(usage.Reading{
		Model:  e.Model,
		Tokens: usage.Tokens{Input: int64(u.Input + u.CacheWrite), Cached: int64(u.CacheRead), Output: int64(u.Output), Cost: u.Cost.Total},
	})
}
