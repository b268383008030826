package ops

import (
	"slices"
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/jobs"
	"github.com/st2/st2/internal/daemon/store/usage"
	"github.com/st2/st2/internal/sys/scope"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// jobGrouper gives a reply to the job that its agent held at the time.
func jobGrouper(s scope.Scope) (key func(usage.Record) string, row func(string) UsageRow) {
	type hold struct {
		messages.JobHold
		job string
	}
	stored, _ := jobs.Open(bus.Real(), s).List(true) // The replies of a job that cannot be read are in no job.
	holds, titles := map[spec.AgentID][]hold{}, map[string]string{}
	for _, j := range stored {
		titles[j.ID.String()] = j.Title
		for _, h := range j.Holds {
			holds[h.Agent] = append(holds[h.Agent], hold{h, j.ID.String()})
		}
	}
	for _, list := range holds {
		slices.SortFunc(list, func(a, b hold) int { return a.From.Compare(b.From) })
	}
	key = func(r usage.Record) string {
		list, at := holds[r.Agent], r.Time.Time()
		after, _ := slices.BinarySearchFunc(list, at, func(h hold, at time.Time) int { return h.From.Compare(at) })
		if after == 0 || !list[after-1].Until.IsZero() && at.After(list[after-1].Until) {
			return ""
		}
		return list[after-1].job
	}
	return key, func(id string) UsageRow { return UsageRow{Name: id, Title: titles[id]} }
}
