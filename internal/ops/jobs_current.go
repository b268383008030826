package ops

import (
	"errors"
	"slices"

	"github.com/st2/st2/internal/daemon/store/history"
	"github.com/st2/st2/messages"
	"github.com/st2/st2/messages/bus"
)

// eventsOfAJob is what a job usually adds to the history, from being added to its end.
const eventsOfAJob = 4

// Current returns the open jobs, oldest first, and then up to so many that have
// ended lately, the latest first. Its cost does not grow with the jobs of the past.
func (q Jobs) Current(ended int) ([]Job, error) {
	open, err := q.store.List(false)
	var ids []messages.JobID
	for _, e := range history.Open(bus.Real(), q.scope).Read(history.Query{Kinds: []messages.EventKind{messages.JobEvent}, Limit: eventsOfAJob * ended}) {
		var id messages.JobID
		if messages.JobState(e.State).Ended() && id.UnmarshalText([]byte(e.Ref)) == nil {
			ids = append(ids, id)
		}
	}
	past, pastErr := q.store.Read(ids)
	past = slices.DeleteFunc(past, func(j messages.Job) bool {
		return !j.State.Ended() || slices.ContainsFunc(open, func(o messages.Job) bool { return o.ID == j.ID })
	})
	slices.SortFunc(past, func(a, b messages.Job) int { return b.Ended.Compare(a.Ended) })
	return q.describe(append(open, past[:min(len(past), ended)]...)...), errors.Join(err, pastErr)
}
