package messages

import (
	"fmt"
	"strconv"
	"time"

	"github.com/st2/st2/catalog/spec"
)

// JobID numbers a queue's jobs from 1, oldest first. In JSON it is a string.
type JobID uint64

func (id JobID) String() string { return strconv.FormatUint(uint64(id), 10) }

// MarshalText implements encoding.TextMarshaler.
func (id JobID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *JobID) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 10, 63)
	if err != nil || n == 0 {
		return fmt.Errorf("%q is not a job's number: `st2 job ls` lists them", text)
	}
	*id = JobID(n)
	return nil
}

// JobState is where a job stands.
type JobState string

// A queued job is stored as waiting, and read as ready once all before it are done.
const (
	JobWaiting   JobState = "waiting"
	JobReady     JobState = "ready"
	JobAssigned  JobState = "assigned"
	JobChecking  JobState = "checking"
	JobDone      JobState = "done"
	JobFailed    JobState = "failed"
	JobCancelled JobState = "cancelled"
)

// Queued reports a job that has yet to get a holder.
func (s JobState) Queued() bool { return s == JobWaiting || s == JobReady }

// Held reports a job that occupies its holder.
func (s JobState) Held() bool { return s == JobAssigned || s == JobChecking }

// Ended reports a job that only a retry could move.
func (s JobState) Ended() bool { return s == JobDone || s == JobFailed || s == JobCancelled }

// JobOrder is what was asked for. It never changes.
type JobOrder struct {
	Title string `json:"title"`
	Body  string `json:"body,omitempty"`
	// Exactly one of Role and To is set.
	Role  string       `json:"role,omitempty"`
	To    spec.AgentID `json:"to,omitempty"`
	After []JobID      `json:"after,omitempty"`
	Check string       `json:"check,omitempty"`
	// AddedBy is empty for the operator.
	AddedBy spec.AgentID `json:"addedBy,omitempty"`
	Key     string       `json:"idempotencyKey,omitempty"`
}

// Job is one piece of work, as its file holds it.
type Job struct {
	ID JobID `json:"id"`
	JobOrder
	State JobState `json:"state"`
	// Revision counts its changes, so that a decision made on an earlier one is refused.
	Revision int       `json:"revision"`
	Added    time.Time `json:"added"`
	Ended    time.Time `json:"ended,omitzero"`
	// Holder stays on a job that has ended in its hands.
	Holder spec.AgentID `json:"holder,omitempty"`
	// HolderTask is the one that did the holder's work when it was given the job.
	HolderTask spec.RuntimeID `json:"holderTask,omitempty"`
	Holds      []JobHold      `json:"holds,omitempty"`
	// TakenFrom is the agent under which it was cancelled before its retry, until it has a holder again.
	TakenFrom spec.AgentID `json:"takenFrom,omitempty"`
	// Result is the holder's word, or why the job failed.
	Result string `json:"result,omitempty"`
	// Parks and FailedChecks count since it was added or retried.
	Parks        int    `json:"parks,omitempty"`
	FailedChecks int    `json:"failedChecks,omitempty"`
	CheckOutput  string `json:"checkOutput,omitempty"`
	// Stalled means that its holder has gone idle again after the reminder.
	Stalled bool `json:"stalled,omitempty"`
	// Notice is the latest message for a holder, and Ending the one for whoever added it.
	Notice JobLetter `json:"notice,omitzero"`
	Ending JobLetter `json:"ending,omitzero"`
}

// JobHold is the time that one agent has held a job.
type JobHold struct {
	Agent spec.AgentID `json:"agent"`
	From  time.Time    `json:"from"`
	Until time.Time    `json:"until,omitzero"`
}

// JobLetter is a message that is named before it is written, so that any
// process can deliver it and none can repeat it.
type JobLetter struct {
	Kind LetterKind   `json:"kind"`
	To   spec.AgentID `json:"to,omitempty"`
	Name string       `json:"name"`
	At   time.Time    `json:"at"`
}

// LetterKind is the tag of a message about a job.
type LetterKind string

// The letters.
const (
	AssignedLetter    LetterKind = "job-assigned"
	CheckFailedLetter LetterKind = "job-check-failed"
	ReminderLetter    LetterKind = "job-reminder"
	WithdrawnLetter   LetterKind = "job-withdrawn"
	EndedLetter       LetterKind = "job-ended"
)

// JobStep is a way in which a job can change.
type JobStep string

// Commands take the first four steps, and the supervisor the rest.
const (
	FinishJob  JobStep = "finish"
	FailJob    JobStep = "fail"
	CancelJob  JobStep = "cancel"
	RetryJob   JobStep = "retry"
	AssignJob  JobStep = "assign"
	ReleaseJob JobStep = "release"
	// ParkJob is ReleaseJob from a holder that is parked.
	ParkJob   JobStep = "park"
	PassCheck JobStep = "pass"
	FailCheck JobStep = "reject"
	// AbortCheck fails a job whose check is not declared.
	AbortCheck JobStep = "abort"
	RemindJob  JobStep = "remind"
	StallJob   JobStep = "stall"
)

// JobStrikes is how many failed checks, or parked holders, fail a job.
const JobStrikes = 3

// JobMove is one change of one job.
type JobMove struct {
	Job  JobID
	Step JobStep
	// Agent is who speaks, or who is given the job.
	Agent spec.AgentID
	Task  spec.RuntimeID
	// Text is a result, a reason or a check's output.
	Text string
	// Revision, if set, is the only one to which it applies.
	Revision int
}

// JobRefusal says why a job cannot take a step. Nothing has changed.
type JobRefusal string

func (r JobRefusal) Error() string { return string(r) }

func (j Job) refuse(m JobMove) error {
	spoken := m.Step == FinishJob || m.Step == FailJob
	var fits bool
	switch m.Step {
	case FinishJob, RemindJob, StallJob:
		fits = j.State == JobAssigned
	case FailJob, ReleaseJob, ParkJob:
		fits = j.State.Held()
	case CancelJob:
		fits = !j.State.Ended()
	case RetryJob:
		fits = j.State == JobFailed || j.State == JobCancelled
	case AssignJob:
		fits = j.State == JobReady
	case PassCheck, FailCheck, AbortCheck:
		fits = j.State == JobChecking
	}
	switch {
	case m.Revision != 0 && m.Revision != j.Revision:
		return JobRefusal(fmt.Sprintf("cannot %s job %s: it has changed", m.Step, j.ID))
	case spoken && m.Agent != j.Holder && !j.State.Ended():
		return JobRefusal(fmt.Sprintf("cannot %s job %s: it is %s, and you are not its holder", m.Step, j.ID, j.State))
	case !fits:
		return JobRefusal(fmt.Sprintf("cannot %s job %s: it is %s", m.Step, j.ID, j.State))
	}
	return nil
}

// Moved returns the job after a move. Its new letters have yet to be named.
func (j Job) Moved(m JobMove, now time.Time) (Job, error) {
	if err := j.refuse(m); err != nil {
		return j, err
	}
	j.Revision, j.Stalled = j.Revision+1, m.Step == StallJob
	notice := func(kind LetterKind) { j.Notice = JobLetter{Kind: kind, To: j.Holder, At: now} }
	switch m.Step {
	case AssignJob:
		j.State, j.Holder, j.HolderTask, j.TakenFrom = JobAssigned, m.Agent, m.Task, ""
		j.Holds = append(j.Holds[:len(j.Holds):len(j.Holds)], JobHold{Agent: m.Agent, From: now})
		notice(AssignedLetter)
	case FinishJob:
		if j.State, j.Result, j.Notice = JobChecking, m.Text, (JobLetter{}); j.Check == "" {
			j.end(JobDone, m.Text, now)
		}
	case FailJob, AbortCheck:
		j.Notice = JobLetter{}
		j.end(JobFailed, m.Text, now)
	case CancelJob:
		if j.State.Held() {
			notice(WithdrawnLetter)
		}
		j.end(JobCancelled, "", now)
	case RetryJob:
		if j.State == JobCancelled {
			j.TakenFrom = j.Holder
		}
		j = Job{ID: j.ID, JobOrder: j.JobOrder, State: JobWaiting, Revision: j.Revision, Added: j.Added, Holds: j.Holds, TakenFrom: j.TakenFrom}
	case ReleaseJob, ParkJob:
		notice(WithdrawnLetter)
		j.release(m.Step == ParkJob, now)
	case PassCheck:
		j.CheckOutput = ""
		j.end(JobDone, j.Result, now)
	case FailCheck:
		j.State, j.Result, j.CheckOutput, j.FailedChecks = JobAssigned, "", m.Text, j.FailedChecks+1
		if notice(CheckFailedLetter); j.FailedChecks >= JobStrikes {
			notice(WithdrawnLetter)
			j.end(JobFailed, fmt.Sprintf("the check %q failed %d times", j.Check, JobStrikes), now)
		}
	case RemindJob:
		notice(ReminderLetter)
	}
	return j, nil
}

func (j *Job) release(parked bool, now time.Time) {
	if parked {
		j.Parks++
	}
	if j.Parks >= JobStrikes {
		j.end(JobFailed, fmt.Sprintf("%d holders were parked under it", JobStrikes), now)
		return
	}
	j.closeHold(now)
	j.State, j.Holder, j.HolderTask, j.Result = JobWaiting, "", "", ""
}

func (j *Job) end(state JobState, result string, now time.Time) {
	j.closeHold(now)
	j.State, j.Result, j.Ended = state, result, now
	j.Ending = JobLetter{Kind: EndedLetter, To: j.AddedBy, At: now}
}

func (j *Job) closeHold(now time.Time) {
	if last := len(j.Holds) - 1; last >= 0 && j.Holds[last].Until.IsZero() {
		hold := j.Holds[last]
		hold.Until = now
		j.Holds = append(j.Holds[:last:last], hold)
	}
}
