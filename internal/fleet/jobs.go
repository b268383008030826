package fleet

import (
	"time"

	"github.com/st2/st2/catalog/spec"
	"github.com/st2/st2/internal/daemon/store/jobs"
	"github.com/st2/st2/messages"
)

// Job is one job. Its JSON is what `st2 job` prints.
type Job struct {
	ID    messages.JobID    `json:"id"`
	Title string            `json:"title"`
	State messages.JobState `json:"state"`
	// Each address is its agent's today, or the ID of one that is gone.
	Holder        *spec.AgentID    `json:"holder"`
	HolderAddress *string          `json:"holderAddress"`
	Role          *string          `json:"role"`
	To            *spec.AgentID    `json:"to"`
	ToAddress     *string          `json:"toAddress"`
	After         []messages.JobID `json:"after"`
	// BlockedBy lists the failed or cancelled jobs that hold it, directly or through others.
	BlockedBy []messages.JobID `json:"blockedBy"`
	Check     *string          `json:"check"`
	// AddedBy is nil for the operator.
	AddedBy        *spec.AgentID      `json:"addedBy"`
	AddedByAddress *string            `json:"addedByAddress"`
	Added          time.Time          `json:"added"`
	Ended          *time.Time         `json:"ended"`
	Holds          []messages.JobHold `json:"holds"`
	Body           string             `json:"body"`
	Result         *string            `json:"result"`
	FailedChecks   int                `json:"failedChecks"`
	CheckOutput    *string            `json:"checkOutput"`
	Parks          int                `json:"parks"`
}

// HeldJob is the job in an agent's hands.
type HeldJob struct {
	ID    messages.JobID    `json:"id"`
	Title string            `json:"title"`
	State messages.JobState `json:"state"`
}

// DescribeJobs joins stored jobs with the names in a fleet, and with what holds them.
func DescribeJobs(store jobs.Store, stored []messages.Job, fleet *spec.Fleet) []Job {
	address := func(id spec.AgentID) *string {
		if found := fleet.WithID(id); len(found) == 1 {
			return new(string(found[0].Address))
		}
		return OrNull(string(id))
	}
	rows, blockers := make([]Job, len(stored)), store.Blockers()
	for i, j := range stored {
		rows[i] = Job{
			ID: j.ID, Title: j.Title, State: j.State, Holder: OrNull(j.Holder), HolderAddress: address(j.Holder),
			Role: OrNull(j.Role), To: OrNull(j.To), ToAddress: address(j.To), Check: OrNull(j.Check),
			After: append([]messages.JobID{}, j.After...), BlockedBy: append([]messages.JobID{}, blockers.Of(j)...),
			AddedBy: OrNull(j.AddedBy), AddedByAddress: address(j.AddedBy), Added: j.Added, Ended: OrNull(j.Ended),
			Holds: append([]messages.JobHold{}, j.Holds...), Body: j.Body, Result: OrNull(j.Result),
			FailedChecks: j.FailedChecks, CheckOutput: OrNull(j.CheckOutput), Parks: j.Parks,
		}
	}
	return rows
}

func (r *reading) addJobs() {
	store := jobs.Open(r.bus, r.Scope)
	var stored []messages.Job
	if r.query.Jobs {
		stored, r.JobsErr = store.List(false)
		r.Jobs = DescribeJobs(store, stored, r.Names.Fleet)
	} else {
		stored, r.JobsErr = store.Held()
	}
	for _, j := range stored {
		for _, declared := range r.Names.Fleet.WithID(j.Holder) {
			if a := r.bySpec[declared]; a != nil && j.State.Held() {
				a.Job = &HeldJob{j.ID, j.Title, j.State}
			}
		}
	}
}
